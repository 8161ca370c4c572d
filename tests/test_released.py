"""Whatever a release documented or stored still works. Nothing here is ever removed."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import samples
import torch
from safetensors import safe_open

import unpaired as library
from unpaired.formats import vectors

STORED = Path(__file__).parent / "released"
METHODS = (
    "adversarial cyclegan flow gromov_wasserstein icp identity linear matching mean_shift "
    "potential procrustes supervised"
)
SHARED = {"standardise": True, "components": 2, "steps": 2, "batch_size": 8, "width": 4}
EULER = SHARED | {"layers": 2, "gain": 0.1, "inverse": "explicit", "p": 3, "weights": [1, 2]}
SETTINGS = {
    "Potential": SHARED | {"smoothing": 0.01},
    "Matching": EULER
    | {"coupling": "entropic", "regularisation": 0.1, "coupling_size": 9, "couplings": 1}
    | {"noise": 0.1, "cost": "euclidean"},
    "Flow": EULER
    | {"slope": 2, "field": "blocks", "discrepancy": "sinkhorn", "regularisation": 0.2}
    | {"lambda_start": 1, "lambda_end": 0, "lambda_share": 1, "margin": 0.1, "kinetic": 0.1}
    | {"cost": "probe"},
    "CycleGAN": SHARED | {"layers": 2, "gain": 0.1, "slope": 2, "cycle": 1, "batch_norm": True},
    "Procrustes": {"rows": 40, "attempts": 5, "components": 3, "whitening": 0.1, "steps": 2}
    | {"starts": ["convex", "profiles", "clusters", "consensus", "random"], "epochs": 1}
    | {"convex_rows": 20, "convex_steps": 2, "matching": "exact", "regularisation": 0.1}
    | {"batch_size": 9, "refinements": 1, "refine_rows": 20, "schedule": "slides", "snapshots": 1},
}


@pytest.mark.parametrize("name", [*METHODS.split(), "images"])
def test_stored_models_give_their_stored_results_and_survive_being_saved_again(name):
    library.load(STORED / f"{name}.safetensors", device="cpu").save("again")
    stored = np.load(STORED / "results.npz")
    data, tolerance = (stored["pictures"], 2) if name == "images" else (stored["rows"], 1e-3)
    for model in map(library.load, (STORED / f"{name}.safetensors", "again")):
        for way, move in (("forward", model.transform), ("reverse", model.inverse_transform)):
            assert np.allclose(move(data), stored[f"{name} {way}"].astype(float), atol=tolerance)


@pytest.mark.parametrize("name", ["unbalanced", "barycentric", "stretched", "pixels", "domains"])
def test_stored_models_of_format_2_give_their_stored_results(name):
    folder = STORED / "format-2"
    library.load(folder / f"{name}.safetensors", device="cpu").save("again")
    stored, rows = np.load(folder / "results.npz"), pd.read_csv(folder / "rows.csv")
    data, tolerance = (stored["pictures"], 2) if name == "pixels" else (rows[["x", "y"]], 1e-3)
    names = {"source": "a", "to": "c"} if name == "domains" else {}
    for model in map(library.load, (folder / f"{name}.safetensors", "again")):
        for way, move in (("forward", model.transform), ("reverse", model.inverse_transform)):
            expected = stored[f"{name} {way}"].astype(float)
            assert np.allclose(move(np.asarray(data), **names), expected, atol=tolerance)


def test_stored_models_keep_their_class_their_verdict_and_their_coders():
    model = library.load(STORED / "procrustes.safetensors")
    assert isinstance(model, library.Procrustes) and model.reliable is False
    assert library.load(STORED / "words.safetensors").reliable is True
    coders = {"encoder": lambda t: t.flatten(1), "decoder": lambda t: t.view(-1, 2, 2)}
    model = library.load(STORED / "coded.safetensors", **coders)
    moved = model.transform(np.eye(4, dtype="f4").reshape(-1, 2, 2))
    assert np.allclose(moved, np.load(STORED / "coded.out.npy"), atol=1e-4)


def test_stored_models_give_the_same_files(unpaired):
    model = STORED / "table.safetensors"
    unpaired("apply", model, STORED / "a.csv", "-o", "out.csv")  # It fitted the column `id`.
    expected = pd.read_csv(STORED / "table.out.csv")
    pd.testing.assert_frame_equal(pd.read_csv("out.csv"), expected, check_dtype=False, atol=1e-5)
    assert isinstance(library.load(model).transform(expected[["id", "x", "y"]]), np.ndarray)

    model, a, b = (STORED / name for name in ("words.safetensors", "a.vec", "b.vec"))
    unpaired("apply", model, a, "-o", "out.vec")
    ours, theirs = map(vectors.read, (Path("out.vec"), STORED / "words.out.vec"))
    assert ours.words == theirs.words and np.allclose(ours.rows, theirs.rows, atol=1e-6)
    Path("out.tsv").write_text(unpaired("lexicon", model, a, b, "--top", 2).stdout)
    ours, theirs = (pd.read_table(p, header=None) for p in ("out.tsv", STORED / "words.out.tsv"))
    pd.testing.assert_frame_equal(ours, theirs, atol=2e-4)


@pytest.mark.parametrize("name", SETTINGS)
def test_every_class_takes_every_documented_keyword(name):
    x, y = samples.embeddings(rows=60, dimensions=4)
    common = {"seed": 3, "device": "cpu", "checkpoints": "kept", "learning_rate": 0.01}
    coders = {"encoder": (torch.neg, torch.neg), "decoder": torch.neg}
    model = getattr(library, name)(**SETTINGS[name], **common, **coders)
    assert model.fit(source=x, target=torch.tensor(y)) is model
    assert isinstance(model.transform(source=x, time=1), np.ndarray)
    assert isinstance(model.inverse_transform(target=torch.tensor(y), time=1), torch.Tensor)
    model.save(path="model")
    with safe_open("model", "pt") as file:
        record = json.loads(file.metadata()["unpaired"])
    keys = "format_version method settings seed columns encoders autoencoders notes checksum"
    assert set(keys.split()) <= set(record) and record["columns"] == [4, 4]
    assert record["settings"].items() >= SETTINGS[name].items()
    loaded = library.load(path="model", device="cpu", **coders)
    assert type(loaded) is type(model) and np.array_equal(loaded.transform(x), model.transform(x))


def test_the_other_names_and_the_argument_pairs():
    assert issubclass(library.InputError, ValueError) and issubclass(library.RunError, RuntimeError)
    assert issubclass(library.ConvergenceWarning, Warning)
    x, y = samples.embeddings(rows=300)
    assert library.Procrustes().fit(x, y, pairs=[(i, i) for i in range(30)]).reliable is True


def test_every_flag_and_key_of_the_command(unpaired):
    for name in ("a.csv", "b.csv", "a.vec", "b.vec"):
        shutil.copy(STORED / name, name)
    Path("released_cost.py").write_text("import torch\nf = torch.cdist\n")
    Path("rows.txt").write_text("0 0\n1 1\n")
    Path("words.txt").write_text("".join(f"a{i} b{i}\n" for i in range(20)))
    samples.write_discs("red", "red", count=8)
    tiny = "--set steps=2 --set couplings=1"
    for command in (
        f"fit a.csv b.csv -o m --method matching --cost released_cost:f {tiny} --set ignore=id "
        "--set max_rows=20 --seed 1 --device cpu",
        "apply m b.csv -o out.csv --reverse --time 0.5",
        f"fit red red --output p {tiny} --set image_size=16 --set autoencoder.steps=2",
        "apply p red -o out --detail",
        "fit a.vec b.vec -o w --pairs words.txt",
    ):
        unpaired(*command.split())
    assert Path("out.csv").exists() and Path("out/00.png").exists()
    assert unpaired(*"lexicon w a.vec b.vec b7 --top 1 --reverse".split()).stdout[:6] == "b7\ta7\t"
    scores = json.loads(unpaired(*"evaluate m a.csv b.csv --pairs rows.txt --json".split()).stdout)
    keys = (
        "transport_cost monge_gap discrepancy variance_ratio round_trip_error p_at_1 p_at_5 p_at_10"
    )
    assert set(scores["map"]) == set(scores["identity"]) == set(keys.split())
    assert scores["reliable"] is False and scores["coverage"] == 100 and scores["discrepancy_noise"]
