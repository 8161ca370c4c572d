"""Unequal groups, and labels."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.neighbors import KNeighborsClassifier

import unpaired as library
from unpaired import InputError
from unpaired.transport import proportions
from unpaired.transport.groups import SURE_DIP, find_groups, has_groups
from unpaired.transport.overlay import Overlay
from unpaired.transport.sampling import generator

CENTRES = np.array([[0, 0, 0], [9, 0, 0], [0, 9, 0], [9, 9, 9.0]])
SHIFT = np.array([1.5, -1, 2])
QUICK = {"steps": 150, "width": 32}

pytestmark = pytest.mark.filterwarnings("ignore:the verdict")


def cells(sizes, shift=0, seed=0, centres=CENTRES):
    random = np.random.default_rng([seed, *sizes])
    groups = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    return centres[groups] + random.normal(size=(len(groups), centres.shape[1])) + shift, groups


def group_of(rows, shift=SHIFT):
    return np.linalg.norm(rows[:, None] - shift - CENTRES, axis=2).argmin(1)


def table(rows, groups):
    return pd.DataFrame(rows, columns=["area", "mass", "hue"]).assign(kind=groups)


@pytest.mark.parametrize("dimensions", [1, 2, 10])
def test_a_cloud_with_no_gap_is_one_group(dimensions, random):
    for rows in (random.normal, random.uniform, random.exponential):
        cloud = torch.tensor(rows(size=(900, dimensions))).float()
        assert find_groups(cloud).max() == 0 and not has_groups(cloud, SURE_DIP)
        cloud[::20] += 8 * cloud.std() / dimensions**0.5
        assert has_groups(cloud, SURE_DIP)


def test_groups_are_found_largest_first():
    rows, groups = cells([400, 200, 90, 25])
    assert np.mean(find_groups(torch.tensor(rows).float()).numpy() == groups) > 0.995


@pytest.mark.parametrize("shift", [SHIFT, 30 * SHIFT])
def test_weights_make_the_proportions_equal(shift):
    (x, s), (y, t) = cells([300, 300, 100]), cells([60, 300, 240], shift)
    overlay = Overlay.of([torch.tensor(rows).float() for rows in (x, y)], 1, generator())
    first, second = proportions.of_cells(*map(overlay.cells, overlay.outputs))
    shares = [np.bincount(g, side.weights) / len(g) for g, side in ((s, first), (t, second))]
    assert np.allclose(*shares, atol=0.01)
    assert np.allclose(np.bincount(s, first.demand) / len(s), [0.1, 0.5, 0.4], atol=0.02)


def test_unequal_groups_are_doubted_unless_a_flag_settles_it(unpaired):
    (x, s), (y, t) = cells([250, 250]), cells([100, 400], SHIFT)
    table(x, s).to_csv("a.csv", index=False), table(y, t).to_csv("b.csv", index=False)
    fit = "fit a.csv b.csv -o m --method potential --set ignore=kind --set steps=150 --set width=32"
    silent = unpaired(*fit.split(), "--strict", status=3)
    assert "--unbalanced" in silent.stderr and "--balanced" in silent.stderr
    assert "proportions " not in unpaired(*fit.split(), "--balanced").stdout.split("Not cov")[0]
    torn = json.loads(unpaired(*"evaluate m a.csv b.csv --labels kind --json".split()).stdout)
    assert 60 < torn["map"]["class_kept"] < 80 and torn["verdict"] == "doubtful"

    assert "50.0%  20.0%" in unpaired(*fit.split(), "--unbalanced", "--strict").stdout
    scores = json.loads(unpaired(*"evaluate m a.csv b.csv --labels kind --json".split()).stdout)
    assert scores["map"]["class_kept"] == scores["map"]["label_accuracy"] == 100
    assert scores["verdict"] == "reliable"
    assert "not both" in unpaired(*fit.split(), "--balanced", "--unbalanced", status=2).stderr


def test_equal_groups_raise_no_doubt_even_if_they_spread_out():
    x, y = cells([200, 200, 200])[0], 3 * cells([200, 200, 200], seed=1)[0]
    assert library.fit(x, y, "linear").verdict == "reliable"


@pytest.mark.parametrize("method", ["potential", "matching", "linear", "mean_shift"])
def test_a_group_that_one_side_lacks_stays_apart_both_ways(method):
    (x, s), (y, t) = cells([200, 150, 100]), cells([100, 250, 0, 100], SHIFT)
    settings = {"potential": QUICK, "matching": {"steps": 400, "couplings": 2, "width": 32}}
    model = library.fit(x, y, method, unbalanced=True, **settings.get(method, {}))
    assert np.mean(group_of(model.transform(x)) == s) > 0.98
    assert np.mean(group_of(model.inverse_transform(y), 0) == t) > 0.98
    assert np.abs((model.transform(x) - x).mean(0) - SHIFT).max() < 0.4
    model.save("m")
    found = library.load("m").proportions
    assert found["source"]["no_counterpart"] == np.flatnonzero(s == 2).tolist()
    assert found["target"]["no_counterpart"] == np.flatnonzero(t == 3).tolist()


def test_labels_on_a_few_rows_overrule_the_cheapest_map():
    (x, s), (y, t) = cells([150, 150, 150]), cells([80, 150, 220], SHIFT)
    names, few = np.array(["B", "NK", "T", "Unknown"]), np.arange(450) < 60
    labels = names[np.where(few, s, 3)], names[np.where(few, (t + 1) % 3, 3)]
    model = library.fit(x, y, labels=labels, steps=600, couplings=2, width=64)
    assert model.method == "matching"
    assert np.mean(group_of(model.transform(x)) == (s - 1) % 3) > 0.9
    # No gradient of a convex function turns the groups round, and the verdict says so.
    stiff = library.fit(x, y, "linear", labels=labels)
    assert "labels" in [check.name for check in stiff.assessment.objections]


def test_a_column_of_labels_is_not_fitted_and_may_be_on_one_side(unpaired):
    (x, s), (y, t) = cells([150, 150]), cells([150, 150], SHIFT)
    table(x, np.where(np.arange(300) % 3, s, np.nan)).to_csv("a.csv", index=False)
    table(y, t).drop(columns="kind").to_parquet("b.parquet")
    fit = "fit a.csv b.parquet -o m --set steps=20".split()
    said = unpaired(*fit, "--labels", "Kind", "--set", "couplings=1").stdout
    assert "Fitted columns: area, mass, hue\n" in said
    assert "2 classes, for 200 of the source's rows and 0 of the target's" in said
    assert "Did you mean 'kind'" in unpaired(*fit, "--labels", "kin", status=2).stderr
    refused = unpaired(*fit, "--labels", "kind", "--method", "potential", status=2)
    assert "--method matching" in refused.stderr


def test_mean_partners_carry_labels_through_noise():
    centres = 0.2 * np.random.default_rng(1).normal(size=(4, 200))
    (x, s), (y, t) = (cells([50] * 4, shift, seed, centres) for shift, seed in ((0, 0), (0.5, 1)))
    model = library.fit(x, y, labels=(s, None))
    before, after = (KNeighborsClassifier(1).fit(z, s).score(y, t) for z in (x, model.transform(x)))
    assert (model.method, model.verdict) == ("barycentric", "unknown")
    assert before < 0.7 and after > 0.88
    scores = library.evaluate(model, x, y, labels=(s, t))
    assert scores["map"]["label_accuracy"] == pytest.approx(100 * after, abs=1)


def test_two_assays_with_unequal_groups_are_aligned():
    centres = np.array([[9, 0, 0, 0], [7, 5, 0, 0], [0, 2, 9, 0], [-6, 0, 4, 6.0]]) * 1.6
    turn = np.linalg.qr(np.random.default_rng(1).normal(size=(6, 4))).Q.T
    (x, s), (y, t) = (
        cells([240, 170, 110, 70], centres=centres),
        cells([50, 170, 110, 70], 0, 1, centres),
    )
    for options in ({"unbalanced": True}, {"labels": (s, np.where(np.arange(400) < 40, t, -1))}):
        model = library.fit(x, y @ turn, **options)
        judge = KNeighborsClassifier(5, metric="cosine").fit(y @ turn, t)
        assert model.method == "procrustes" and judge.score(model.transform(x), s) > 0.97


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ((np.zeros(200), None), "1 different values"),
        ((np.arange(50) % 2, None), "50 values for the 200 rows"),
        ((np.arange(200) % 2, np.arange(200) % 2 + 5), "no class in common"),
        ("kind", "has no columns"),
    ],
)
def test_unusable_labels_are_refused(labels, message):
    with pytest.raises(InputError, match=message):
        library.fit(cells([100, 100])[0], cells([100, 100], SHIFT)[0], labels=labels)


def test_the_probe_frees_the_attribute_that_it_is_given(random):
    x, y = random.normal(size=(2, 300, 3))
    y[:, 0] += 4
    quick = {"steps": 2, "couplings": 1}
    assert library.fit(x, y, cost="probe", **quick).settings.weights == [0, 1.5, 1.5]
    model = library.fit(x, y, probe=(x[:, 2] > 0, y[:, 2] > 0), **quick)
    assert model.settings.weights == [1.5, 1.5, 0]
