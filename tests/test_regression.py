"""Known pairs of measurements give outputs in the target's units."""

import numpy as np
import pandas as pd
import pytest
import samples
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

import unpaired as library

pytestmark = pytest.mark.filterwarnings("ignore:the verdict")
NAMES = ["area", "weight", "height", "share", "dose", "age", "mass", "pulse", "depth"]


def instruments(random, rows=200):
    x = random.normal(1, 0.2, (rows, len(NAMES))) * np.logspace(3, -1, len(NAMES))
    return x, x * 1.1 + 0.01 * x.std(0) * random.normal(size=x.shape) + x.std(0)


@pytest.mark.parametrize("form", ["named", "shuffled", "other names", "array", "fewer columns"])
def test_outputs_are_in_the_targets_units(form, random):
    x, y = instruments(random)
    a, b = (pd.DataFrame(rows, columns=NAMES) for rows in (x, y))
    a, b = {
        "named": (a, b),
        "shuffled": (a, b[NAMES[::-1]]),
        "other names": (a, b.add_prefix("new ")),
        "array": (x, y),
        "fewer columns": (x, y[:, :4]),
    }[form]
    model = library.fit(a[:150], b[:150], paired=True)
    assert model.method == "regression" and model.reliable
    truth = y[150:, : b.shape[1]]
    assert np.abs(np.asarray(model.transform(a[150:])) - truth).max() < 0.06 * y.std(0).max()
    assert np.allclose(np.asarray(model.transform(a[150:])), truth, rtol=0.02)


def test_few_noisy_pairs_give_little_more_than_a_shift(random):
    x, new = random.normal(size=(2, 20, 100))
    model = library.fit(x, x + 2 + 0.3 * random.normal(size=x.shape), paired=True)
    assert model.method == "regression"
    assert np.mean(np.square(model.transform(new) - new - 2)) < 0.02


@given(st.integers(0, 100), st.integers(2, 12))
def test_it_is_as_good_as_the_best_ridge_regression(seed, width):
    random = np.random.default_rng(seed)
    x, matrix = random.normal(size=(600, width)), random.normal(size=(width, width))
    y = x @ matrix + 0.5 * random.normal(size=x.shape)

    def error(outputs):
        return np.mean(np.square(outputs - y[100:]))

    ridges = (Ridge(alpha).fit(x[:100], y[:100]) for alpha in (0.01, 1, 10))
    ours = library.fit(x[:100], y[:100], "regression", paired=True).transform(x[100:])
    assert error(ours) < 1.1 * min(error(ridge.predict(x[100:])) for ridge in ridges)


def test_pairs_that_do_not_match_are_doubtful(random):
    x, y = (pd.DataFrame(rows, columns=NAMES) for rows in instruments(random))
    assert library.fit(x, y.to_numpy()[::-1], paired=True).verdict == "doubtful"


def test_ids_in_another_order_are_not_paired_by_position(random):
    ids = [f"s{number}" for number in range(200)]
    x, y = (pd.DataFrame(rows, columns=NAMES).assign(tube=ids) for rows in instruments(random))
    with pytest.raises(library.InputError, match="'tube' in another order"):
        library.fit(x, y[::-1], paired=True)
    assert library.fit(x, y[::-1], pair_on="tube").reliable


def test_embeddings_are_still_aligned():
    x, y = samples.embeddings(rows=200)
    unit = [rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (x, y)]
    assert library.fit(*unit, paired=True).method == "procrustes"


@pytest.mark.parametrize("named", [True, False])
def test_outputs_far_outside_the_targets_range_are_never_reliable(named, random):
    x = random.normal(1000, 100, (300, len(NAMES)))
    a = pd.DataFrame(x, columns=NAMES) if named else x
    model = library.fit(a, a + 50, "procrustes", paired=True)
    assert "range" in [check.name for check in model.checks if check.answer == "fail"]
    assert library.evaluate(model, a, a + 50, paired=True)["verdict"] == "doubtful"


def test_it_is_saved_exported_and_reversed(unpaired, random):
    x, y = instruments(random)
    np.save("a.npy", x)
    np.save("b.npy", y)
    unpaired("fit", "a.npy", "b.npy", "-o", "m", "--paired", "--strict")
    unpaired("export", "m", "-o", "map.npz")
    model, exported = library.load("m"), np.load("map.npz")
    assert np.allclose(x @ exported["matrix"] + exported["offset"], model.transform(x))
    assert np.allclose(model.inverse_transform(y), x, rtol=0.03)
