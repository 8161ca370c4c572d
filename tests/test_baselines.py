"""The slides' baselines, on clouds whose rotation is known."""

import numpy as np
import ot
import pytest
import samples
import torch
from scipy.stats import ortho_group
from torch.utils.flop_counter import FlopCounterMode

from unpaired import ConvergenceWarning
from unpaired.alignment.wasserstein_procrustes import procrustes, project
from unpaired.maps import adversarial, gromov_wasserstein, icp

ADVERSARIAL = {"width": 64, "epochs": 3, "steps": 400, "critic_steps": 2, "learning_rate": 0.4}
ICP = {"restarts": 8, "steps": 40, "learning_rate": 0.02}


def accuracy(model, x, y):
    unit = y / np.linalg.norm(y, axis=1)[:, None]
    return np.mean((model.transform(x) @ unit.T).argmax(1) == np.arange(len(x)))


def turned(dimensions, degrees, seed=0):
    """A cloud, and a noisy copy after a rotation that moves every row by that angle."""
    x, random = samples.embeddings(dimensions=dimensions, seed=seed)[0], np.random.default_rng(seed)
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    planes = ortho_group.rvs(dimensions, random_state=random)
    turn = planes @ np.kron(np.eye(dimensions // 2), [[cos, sin], [-sin, cos]]) @ planes.T
    return x, ((x + 0.03 * random.normal(size=x.shape)) @ turn).astype("f4")


@pytest.mark.parametrize(
    ("name", "degrees", "settings"),
    [
        ("adversarial", 75, ADVERSARIAL),
        ("icp", 90, ICP),
        ("icp", 90, ICP | {"step_rows": 256}),
        ("gromov_wasserstein", 90, {"regularisation": 0.005}),
    ],
    ids=["adversarial", "icp", "icp-step-rows", "gromov_wasserstein"],
)
def test_recovers_a_large_rotation_without_refinement(name, degrees, settings, random):
    x, y = turned(16, degrees)
    model = samples.baseline(name, x, random.permutation(y), refinements=0, **settings)
    assert accuracy(model, x, y) > 0.9


@pytest.mark.filterwarnings("ignore::unpaired.ConvergenceWarning")
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("adversarial", {"width": 4}),
        ("adversarial", {"width": 4, "components": 20}),
        ("icp", {"restarts": 2}),
        ("gromov_wasserstein", {}),
    ],
)
def test_sides_may_differ_in_rows_and_dimensions(name, settings):
    x, y = samples.embeddings(rows=60, target_dimensions=24)
    for source, target in ((x[:40], y), (y, x[:40])):
        q = samples.baseline(name, source, target, steps=2, **settings).map.matrix
        assert np.allclose(torch.linalg.svdvals(q), 1, atol=1e-4)


def test_the_adversarial_baseline_keeps_the_epoch_that_its_criterion_likes_best(monkeypatch):
    seen, scores = [], iter([0.1, 0.3, 0.2])

    def criterion(x, y, q):
        seen.append(project(q))
        return next(scores)

    monkeypatch.setattr(adversarial, "_mean_cosine", criterion)
    settings = ADVERSARIAL | {"steps": 10, "refinements": 0}
    kept = samples.baseline("adversarial", *turned(6, 90), **settings).map.matrix
    assert [torch.allclose(kept, q) for q in seen] == [False, True, False]


def test_a_rotation_between_principal_components_is_carried_to_the_full_spaces(monkeypatch):
    def train(self, x, y, run):
        assert x.shape[1] == y.shape[1] == 8
        return procrustes(x, y)

    monkeypatch.setattr(adversarial.Adversarial, "_train", train)
    x, y = turned(16, 90)
    assert accuracy(samples.baseline("adversarial", x, y, components=8, refinements=0), x, y) > 0.9


def test_icp_tries_both_signs_of_an_axis_however_skewed_it_is(random, monkeypatch):
    same_way = []

    def iterate(self, points, run):
        same_way.append(bool(points[:, :, 0].pow(3).mean(1).prod() > 0))
        return torch.eye(points.shape[2]).repeat(2, 1, 1)

    monkeypatch.setattr(icp.ICP, "_iterate", iterate)
    x = random.normal(size=(500, 6)) + np.outer(4 * (random.random(500) < 0.15), np.ones(6))
    samples.baseline("icp", x, x, restarts=24, refinements=0)
    assert all(same_way[: icp.SKEWED_RESTARTS]) and not all(same_way)


def test_icp_descends_the_gradient_of_its_objective(random):
    maps = torch.tensor(random.normal(size=(2, 3, 3)), requires_grad=True)
    rows, goals = torch.tensor(random.normal(size=(2, 2, 7, 3)))
    loss = sum(
        (rows[i] @ maps[i] - goals[i]).square().sum()
        + 0.3 * (rows[i] @ maps[i] @ maps[1 - i] - rows[i]).square().sum()
        for i in (0, 1)
    )
    expected = torch.autograd.grad(loss / 2 / 7, maps)[0]
    assert torch.allclose(icp._gradient(maps, rows, goals, 0.3), expected)


@pytest.mark.filterwarnings("ignore::unpaired.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore:Sinkhorn did not converge")  # To POT's tolerance of 1e-9.
@pytest.mark.parametrize("steps", [3, 15])
def test_gromov_wasserstein_agrees_with_pot(steps):
    x, y = map(torch.tensor, samples.embeddings(rows=200, dimensions=6, target_dimensions=8))
    settings = {"words": 50, "steps": steps, "regularisation": 0.03, "refinements": 0}
    model = samples.baseline("gromov_wasserstein", x, y[10:55], **settings)
    a, b = model.map.sphere(0)(x[:50]).double(), model.map.sphere(1)(y[10:55]).double()
    within = [(distances := 1 - rows @ rows.T) / distances.mean() for rows in (a, b)]
    plan, log = ot.gromov.entropic_gromov_wasserstein(
        *within, epsilon=0.03, max_iter=steps, log=True
    )
    assert model.history[-1]["loss"] == pytest.approx(float(log["gw_dist"]), rel=0.01)
    assert np.allclose(model.map.matrix, project(a.T @ plan @ b), atol=0.02)


@pytest.mark.filterwarnings("ignore::unpaired.ConvergenceWarning")
def test_the_work_of_gromov_wasserstein_grows_as_the_square_of_the_words():
    def work(words):
        x, y = samples.embeddings(rows=words)
        with FlopCounterMode(display=False) as counter:
            samples.baseline("gromov_wasserstein", x, y, steps=1, refinements=0)
        return counter.get_total_flops()

    assert 3 < work(400) / work(200) < 4.5


def test_gromov_wasserstein_reports_each_cap_that_it_reaches(monkeypatch, recwarn):
    x, y = samples.embeddings(rows=200)
    samples.baseline("gromov_wasserstein", x, y, regularisation=0.01)
    assert not recwarn.list
    with pytest.warns(ConvergenceWarning, match="still changing after 2 steps"):
        samples.baseline("gromov_wasserstein", x, y, regularisation=0.01, steps=2)
    monkeypatch.setattr(gromov_wasserstein, "SINKHORN_ITERATIONS", 2)
    with pytest.warns(ConvergenceWarning, match="reached its cap of 2 iterations"):
        samples.baseline("gromov_wasserstein", x, y, regularisation=0.01)
