"""Exported maps, run by NumPy or onnxruntime alone."""

import re
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from samples import embeddings
from test_search import corpus

import unpaired as library

GUIDE = (Path(__file__).parents[1] / "docs" / "export.md").read_text()
NETWORK = {"steps": 20, "width": 16}

pytestmark = pytest.mark.filterwarnings("ignore")


def by_the_guide(path, rows):
    names = {}
    exec(re.search(r"```python\n(import numpy.*?)```", GUIDE, re.S)[1], names)
    return names["apply"](np.load(path), rows)


def by_the_runtime(path, rows):
    return onnxruntime.InferenceSession(path).run(None, {"input": rows.astype("f4")})[0]


def measurements(dimensions=5):
    x, y = np.random.default_rng(0).exponential(size=(2, 200, dimensions)) * np.arange(
        1, dimensions + 1
    )
    x[:, 0] = y[:, 0] = 7
    return (x + 20).astype("f4"), (1.5 * y + 21).astype("f4")


def check(unpaired, model, sides, ways, *forms):
    model.save("m")
    for reverse in ways:
        rows = sides[reverse]
        expected = (model.inverse_transform if reverse else model.transform)(rows)
        for name in forms:
            unpaired("export", "m", "-o", name, *["--reverse"] * reverse)
            run = by_the_guide if name.endswith("npz") else by_the_runtime
            for count in (1, len(rows)):
                assert np.abs(run(name, rows[:count]) - expected[:count]).max() < 1e-4


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("mean_shift", {}),
        ("linear", {"standardise": True}),
        ("linear", {"components": 2}),
        ("barycentric", {}),
    ],
)
def test_an_affine_map_is_one_matrix(method, settings, unpaired):
    sides = measurements()
    check(unpaired, library.fit(*sides, method, **settings), sides, (0, 1), "m.npz", "m.onnx")


def test_an_alignment_takes_raw_rows(unpaired):
    sides = [5 * rows + 1 for rows in embeddings(300, 12, 16)]
    model = library.fit(*sides, "supervised", paired=True)
    check(unpaired, model, sides, (0, 1), "m.npz", "m.onnx")
    assert not by_the_runtime("m.onnx", np.zeros((2, 16))).any()
    new, queries, old = corpus()
    model = library.fit(new[:300], old[:300], paired=True, queries=queries)
    check(unpaired, model, (queries, old), (0, 1), "m.npz", "m.onnx")


@pytest.mark.parametrize(
    ("method", "settings", "ways"),
    [
        ("potential", {"components": 3}, [0]),
        ("matching", {"couplings": 1, "standardise": True}, [0]),
        ("flow", {"field": "blocks", "inverse": "explicit", "layers": 3}, [0, 1]),
        ("cyclegan", {"batch_norm": True}, [0, 1]),
    ],
)
def test_a_network_is_a_graph(method, settings, ways, unpaired, folder):
    sides = measurements()
    check(unpaired, library.fit(*sides, method, **NETWORK, **settings), sides, ways, "m.onnx")
    assert "End the output in .onnx" in unpaired(*"export m -o m.npz".split(), status=2).stderr
    if ways == [0]:
        assert "swapped" in unpaired(*"export m -o r.onnx --reverse".split(), status=2).stderr
    assert sorted(path.name for path in folder.iterdir()) == ["m", "m.onnx"]


def test_a_flow_on_pixels_takes_pictures_of_any_size(unpaired, random):
    dark, bright = (random.integers(top, size=(8, 64, 64, 3), dtype="u1") for top in (90, 250))
    model = library.fit(dark, bright, "pixels", steps=2, critic="none", width=8)
    model.save("m")
    unpaired(*"export m -o m.onnx".split())
    pictures = random.integers(90, size=(3, 37, 101, 3), dtype="u1")
    outputs = by_the_runtime("m.onnx", pictures.transpose(0, 3, 1, 2) / 255).transpose(0, 2, 3, 1)
    assert np.abs(255 * outputs.clip(0, 1) - model.transform(pictures)).max() < 0.5 + 255e-4


def test_a_route_between_two_of_many_domains(unpaired):
    x, y = measurements()
    tables = {n: pd.DataFrame(rows, columns=list("vwxyz")) for n, rows in zip("abc", (x, y, x + y))}
    (model := library.fit(tables, method="linear")).save("m")
    unpaired(*"export m -o m.npz --from a --to c".split())
    expected = model.transform(tables["a"], source="a", to="c")
    assert np.abs(by_the_guide("m.npz", x) - expected.to_numpy()).max() < 1e-4
    assert np.load("m.npz")["columns"].tolist() == list("vwxyz")
    assert "--from" in unpaired(*"export m -o m.npz".split(), status=2).stderr
