import numpy as np
import pytest
import samples
import scipy.linalg
import torch
from sklearn.preprocessing import normalize

from unpaired import InputError, Procrustes
from unpaired.alignment.landmarks import landmarks
from unpaired.alignment.search import SAME_LANDMARKS
from unpaired.alignment.wasserstein_procrustes import procrustes


def accuracy(model, x, y):
    return np.mean(
        (model.transform(x) @ (y / np.linalg.norm(y, axis=1)[:, None]).T).argmax(1)
        == np.arange(len(x))
    )


def test_procrustes_agrees_with_scipy(random):
    x, y = random.normal(size=(2, 30, 5))
    assert np.allclose(
        procrustes(torch.tensor(x), torch.tensor(y)), scipy.linalg.orthogonal_procrustes(x, y)[0]
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"starts": ["convex"], "attempts": 1},
        {"starts": ["profiles"], "attempts": 1},
        {"starts": ["clusters"], "attempts": 1},
        {"starts": ["consensus"], "attempts": 1},
        {"matching": "exact", "batch_size": 200, "attempts": 1},
        {"schedule": "slides", "steps": 64, "epochs": 2, "batch_size": 200, "convex_steps": 20},
    ],
    ids=["convex", "profiles", "clusters", "consensus", "exact", "slides"],
)
def test_recovers_a_hidden_rotation_whatever_the_order(settings, random):
    x, y = samples.embeddings()
    model = Procrustes(**settings).fit(x, random.permutation(y))
    assert accuracy(model, x, y) > 0.95 and model.reliable


def test_axes_that_the_convex_start_mirrors_are_turned_back():
    """The columns are alike, so a search may also swap two of them. It must then doubt itself."""
    exact = []
    for random in map(np.random.default_rng, range(1, 8)):
        x = random.exponential(size=(400, 12)) - 1
        y = x @ np.linalg.qr(random.normal(size=(12, 12))).Q
        fitted = Procrustes().fit(x, random.permutation(y))
        exact.append(accuracy(fitted, x, y) == 1)
        assert exact[-1] or not fitted.reliable
    assert sum(exact) >= 5


def test_sides_may_differ_in_dimension_and_outputs_are_in_the_targets_coordinates(random):
    x, y = samples.embeddings(target_dimensions=24)
    model = Procrustes().fit(x, random.permutation(y))
    unit = y / np.linalg.norm(y, axis=1)[:, None]
    assert (model.transform(x) * unit).sum(1).mean() > 0.99
    assert np.allclose(np.linalg.norm(model.inverse_transform(y), axis=1), 1, atol=1e-5)
    assert not model.transform(np.zeros((1, 16))).any()


def test_a_few_pairs_are_enough_to_start_from():
    x, y = samples.embeddings()
    model = Procrustes().fit(x, y[::-1], pairs=[(i, 599 - i) for i in range(12)])
    assert accuracy(model, x, y) > 0.95 and model.findings["start"] == "pairs"
    with pytest.raises(InputError, match="below 600"):
        model.fit(x, y, pairs=[(0, 600)])


def test_wide_spaces_are_polished_on_more_rows_than_the_refinement_saw(monkeypatch):
    x, y = samples.embeddings(rows=1500, dimensions=48, noise=0.2)
    pairs = np.arange(len(x)).repeat(2).reshape(-1, 2)
    best = samples.baseline("supervised", x, y, pairs).transform(x)

    def error():
        model = Procrustes(refine_rows=300).fit(x, y, pairs[:100])
        return np.square(model.transform(x) - best).mean()

    polished = error()
    monkeypatch.setattr("unpaired.alignment.search.POLISH_ROWS", 0)
    assert polished < error() / 2


def test_a_failed_start_is_followed_by_the_next():
    x, y = samples.embeddings()
    model = Procrustes(starts=["random", "profiles"], epochs=1, steps=5).fit(x, y)
    assert model.findings["attempts"] == 2 and accuracy(model, x, y) > 0.95


@pytest.mark.parametrize("shape", [(40, 64), (300, 100), (1000, 3), (1000, 16)])
@pytest.mark.parametrize("lumpy", [True, False])
def test_spaces_with_nothing_in_common_are_not_reliable(shape, lumpy, random):
    x, y = (samples.embeddings(*shape, seed=seed)[0] for seed in (1, 2))
    if not lumpy:
        x, y = random.normal(size=(2, *shape)) * np.geomspace(1, 0.2, shape[1])
    assert not Procrustes(attempts=2, epochs=2).fit(x, y).reliable


def topics(count, seed, rows=1200, dimensions=32):
    """Two draws from clear clusters, the second one turned; the first's clusters; their centres."""
    random = np.random.default_rng(seed)
    centres = random.normal(size=(count, dimensions))
    members = random.integers(count, size=(2, rows))
    x, y = centres[members] + 0.4 * random.normal(size=(2, rows, dimensions))
    turn = np.linalg.qr(random.normal(size=(dimensions, dimensions))).Q
    return x, y @ turn, members[0], normalize(centres @ turn)


@pytest.mark.parametrize(("count", "dimensions"), [(10, 32), (40, 32), (200, 32), (40, 96)])
def test_clear_clusters_are_matched_by_the_first_start(count, dimensions):
    x, y, members, centres = topics(count, seed=count, dimensions=dimensions)
    model = samples.baseline("procrustes", x, y, orthogonal=False, attempts=1)
    assert model.findings["start"] == "landmarks" and model.settings.orthogonal
    assert np.mean((model.transform(x) @ centres.T).argmax(1) == members) > 0.98


def test_unrelated_clusters_are_not_taken_for_a_match_and_a_haze_has_none(random):
    x, y = (torch.tensor(normalize(topics(12, seed)[0])).float() for seed in (1, 2))
    assert landmarks(x, x.flip(0, 1))[1] > SAME_LANDMARKS > landmarks(x, y)[1]
    haze = normalize(random.normal(size=(500, 8)))
    assert landmarks(x, torch.tensor(haze).float()) is None
    with pytest.raises(InputError, match="needs clear clusters"):
        Procrustes(starts=["landmarks"]).fit(haze, haze)


def test_a_failing_search_tries_each_start_once_and_leaves_it_when_stuck(random, monkeypatch):
    monkeypatch.setattr("unpaired.alignment.search.SETTLED", 2)
    x, y = random.normal(size=(2, 300, 16))
    model = samples.baseline("procrustes", x, y, starts=["convex", "profiles"])
    epochs = sum(p["phase"] == "stochastic" and p["step"] == 50 for p in model.history)
    assert model.findings["attempts"] == 2 and epochs < model.settings.epochs


def test_a_rotation_from_paired_rows_alone_is_procrustes_whatever_else_the_target_holds():
    x, y = samples.embeddings(noise=0.3)
    pairs = np.arange(40).repeat(2).reshape(-1, 2)
    ours, plain = (samples.baseline(m, x[:40], y, pairs) for m in ("procrustes", "supervised"))
    assert np.allclose(ours.transform(x), plain.transform(x), atol=1e-4)
