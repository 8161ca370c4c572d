"""The library as people hold it: DataFrames, sparse matrices, odd types, and their own process."""

import doctest
import importlib
import inspect
import pickle
import pydoc
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import samples
import scipy.sparse
import torch

import unpaired as library
from unpaired import CycleGAN, Flow, InputError, Matching, Potential, Procrustes

pytestmark = pytest.mark.filterwarnings("ignore:the verdict")
CLASSES = [Potential, Matching, Flow, CycleGAN, Procrustes]
TINY = {"width": 4, "steps": 3}


@pytest.fixture
def frames(random):
    """Two tables whose columns move by 5 and by -50."""
    x, y = (pd.DataFrame(random.normal(size=(200, 2)), columns=["a", "b"]) for _ in "xy")
    return x, y + np.array([5, -50])


def test_fit_is_the_command(unpaired, frames):
    for name, frame in zip("xy", frames):
        frame.to_csv(f"{name}.csv", index=False)
    unpaired("fit", "x.csv", "y.csv", "-o", "theirs", "--set", "steps=3", "--set", "width=4")
    library.fit("x.csv", Path("y.csv"), **TINY).save("ours")
    assert Path("ours").read_bytes() == Path("theirs").read_bytes()
    assert library.__version__ in unpaired("--version").stdout


def test_a_dataframe_comes_back_with_its_index_and_its_other_columns(frames):
    x, y = (
        frame.astype({"a": "Float64"}).assign(name="text", flag=True).set_axis(range(900, 700, -1))
        for frame in frames
    )
    library.fit(x, y[["flag", "b", "name", "a"]], "mean_shift").save("model")
    moved = pickle.loads(pickle.dumps(library.load("model"))).transform(x)
    assert moved.index.equals(x.index) and moved.dtypes.equals(x.dtypes)
    assert moved[["name", "flag"]].equals(x[["name", "flag"]])
    assert np.allclose(moved[["a", "b"]].mean().astype(float), y[["a", "b"]].mean().astype(float))


@pytest.mark.parametrize("kind", CLASSES)
def test_the_classes_match_columns_by_name_and_return_arrays(kind, frames):
    x, y = frames
    settings = {"attempts": 1, "steps": 1} if kind is Procrustes else TINY
    settings = settings | ({"couplings": 1} if kind is Matching else {})
    expected = kind(**settings).fit(x.to_numpy(), y.to_numpy()).transform(x.to_numpy())
    model = kind(**settings).fit(x, y[["b", "a"]])
    assert np.array_equal(model.transform(x[["b", "a"]]), expected)
    with pytest.raises(InputError, match=r"lacks the fitted columns \['b'\]"):
        model.transform(x.rename(columns={"b": "c"}))


def test_columns_that_differ_are_not_fitted_by_position(frames):
    with pytest.raises(InputError, match=r"only the target has \['c'\]"):
        Potential().fit(frames[0], frames[1].rename(columns={"b": "c"}))


@pytest.mark.parametrize("fit", [Potential(**TINY).fit, lambda x, y: library.fit(x, y, **TINY)])
def test_sparse_matrices_and_single_rows(fit, frames):
    x, y = (frame.to_numpy() for frame in frames)
    expected = fit(x, y).transform(x)
    model = fit(scipy.sparse.csr_matrix(x), scipy.sparse.coo_array(y))
    assert np.allclose(model.transform(scipy.sparse.csc_array(x)), expected)
    assert model.transform(x[7]).shape == (2,) and np.allclose(model.transform(x[7]), expected[7])
    assert library.evaluate(model, frames[0], frames[1])["map"]["transport_cost"] > 2000


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_odd_types_of_settings_and_no_gradients(mode, frames):
    odd = {"steps": np.int64(3), "width": np.int32(4), "seed": np.int64(1)}
    odd |= {"device": torch.device("cpu"), "weights": np.ones(2)}
    with mode():
        x, y = (torch.tensor(frame.to_numpy()) for frame in frames)
        first, second = Flow(**odd).fit(x, y), library.fit(x, y, "flow", **odd)
    second.save("model")
    plain = Flow(**TINY, seed=1, weights=[1, 1]).fit(x, y).transform(x)
    assert torch.equal(first.transform(x), plain) and np.allclose(
        second.transform(x), plain, atol=1e-4
    )


def test_no_seed_gives_another_fit_each_time_and_is_recorded(frames):
    model = Flow(**TINY, seed=None)
    first = model.fit(*frames).transform(frames[0])
    again = Flow(**TINY, seed=model.seed).fit(*frames).transform(frames[0])
    assert np.array_equal(first, again)
    assert not np.array_equal(first, model.fit(*frames).transform(frames[0]))


@pytest.mark.parametrize("flush", [False, True])
def test_fitting_leaves_the_process_as_it_was(flush, frames):
    def state():
        flushed = float(torch.tensor(2e-38) / 4) == 0
        return flushed, torch.get_rng_state().tolist(), np.random.get_state()[2], list(sys.path)

    Path("process_cost.py").write_text("import torch\nf = torch.cdist\n")
    torch.set_flush_denormal(flush)
    try:
        before = state()
        library.fit(*frames, cost="process_cost:f", couplings=1, seed=None, **TINY)
        assert state() == before
    finally:
        torch.set_flush_denormal(False)


def test_a_second_fit_starts_afresh_even_after_loading(random):
    wide, narrow = random.normal(size=(2, 40, 100)), random.normal(size=(2, 300, 3))
    Potential(**TINY).fit(*wide).save("model")
    model = library.load("model")
    assert model.settings.components == 10
    expected = Potential(**TINY).fit(*narrow).transform(narrow[0])
    assert np.array_equal(model.fit(*narrow).transform(narrow[0]), expected)
    x, y = samples.embeddings(rows=200)
    model = Procrustes(attempts=1).fit(x, y, pairs=[(i, i) for i in range(20)])
    assert model.fit(x, y).findings["start"] == "landmarks"


@pytest.mark.parametrize("kind", CLASSES)
def test_every_setting_shows_with_its_default_and_its_meaning(kind):
    fields, shown = kind().map.settings_class.model_fields, inspect.signature(kind).parameters
    assert set(shown) == {*fields, "seed", "device", "encoder", "decoder", "checkpoints"}
    manual = pydoc.render_doc(kind, renderer=pydoc.plaintext)
    for name, field in fields.items():
        assert shown[name].default == field.default and len(field.description) > 10
        assert f"{name}: {field.description if name != 'cost' else ''}" in manual


def test_repr_shows_what_was_changed(frames):
    assert repr(Flow(steps=1500)) == "Flow()"
    assert repr(Potential(width=4, seed=2).fit(*frames)) == "Potential(width=4, seed=2)"


@pytest.mark.parametrize("module", ["methods", "api", "adapter"])
def test_the_docstrings_examples(module):
    failures, tried = doctest.testmod(importlib.import_module(f"unpaired.{module}"))
    assert tried and not failures


def test_a_doubtful_fit_warns(frames):
    with pytest.warns(UserWarning, match="the verdict is doubtful"):
        library.fit(frames[0], 9 * frames[1], "mean_shift")


def test_a_mistake_in_a_cost_or_a_setting_too_large_is_named(frames):
    with pytest.raises(InputError, match=r"<lambda> failed .* ZeroDivisionError"):
        Matching(cost=lambda a, b: 1 / 0).fit(*frames)
    with pytest.raises(InputError, match="not enough memory for width=10000000000000"):
        Matching(width=10**13).fit(*frames)


def test_the_callers_rows_are_never_changed(random):
    """Rows are held back by moving them, which must happen in a copy."""
    x = random.normal(size=(1200, 2))
    before, seen = x.copy(), []

    def cost(a, b):
        seen.append(np.array_equal(x, before))
        return torch.cdist(a, b)

    for rows in (x, torch.from_numpy(x), pd.DataFrame(x, copy=False)):
        library.fit(rows, rows, cost=cost, couplings=1, coupling_size=20, **TINY)
    assert seen and all(seen) and np.array_equal(x, before)
