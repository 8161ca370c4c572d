import numpy as np
import ot
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from torch.nn.functional import normalize

from unpaired import RunError
from unpaired.alignment.wasserstein_procrustes import relaxation_gradient
from unpaired.evaluation import metrics
from unpaired.maps._exported import Alignment
from unpaired.transport import costs, couplings, gaussian, neighbours, wide
from unpaired.transport.discrepancies import energy_distance, sinkhorn_divergence
from unpaired.transport.normalisation import Balance, Sphere

seeds, sizes = st.integers(0, 1000), st.integers(3, 25)


def clouds(seed, n, m, d=3):
    random = np.random.default_rng(seed)
    return torch.tensor(random.normal(size=(n, d))), torch.tensor(random.normal(1, 2, size=(m, d)))


@given(seeds, sizes, sizes, st.booleans())
def test_exact_coupling_has_the_least_cost_and_uniform_marginals(seed, n, m, square):
    cost = costs.squared_distances(*clouds(seed, n, m := n if square else m))
    plan, copies = couplings.exact(cost), cost.repeat(m, n).numpy()
    assert float((plan * cost).sum()) == pytest.approx(copies[linear_sum_assignment(copies)].mean())
    assert np.allclose(plan.sum(1), 1 / n) and np.allclose(plan.sum(0), 1 / m)


def test_an_exact_solver_at_its_cap_is_an_error():
    with pytest.raises(RunError, match="exact solver failed"):
        couplings.exact(costs.squared_distances(*clouds(0, 40, 50)), iterations=3)


@given(seeds, sizes, sizes, st.floats(1, 10))
def test_sinkhorn_agrees_with_pot(seed, n, m, epsilon):
    cost = costs.squared_distances(*clouds(seed, n, m))
    ours = couplings.sinkhorn(cost, epsilon, tolerance=1e-9, iterations=20_000)
    theirs = ot.sinkhorn(ot.unif(n), ot.unif(m), cost.numpy(), epsilon, numItermax=20_000)
    assert ours.converged and np.allclose(ours.plan, theirs, atol=1e-6)
    assert np.allclose(
        ((ours.f[:, None] + ours.g - cost) / epsilon).exp() / (n * m), theirs, atol=1e-6
    )


@pytest.mark.parametrize("epsilon", [0.1, 0.01])
def test_sinkhorn_nears_the_exact_cost_at_small_regularisation(epsilon):
    cost = costs.squared_distances(*clouds(0, 20, 20)).float()
    solution = couplings.sinkhorn(cost, epsilon, iterations=50_000, tolerance=5e-3)
    assert solution.converged
    exact = ot.emd2([], [], cost.numpy())
    assert float((solution.plan * cost).sum()) == pytest.approx(exact, rel=0.02)


def test_sinkhorn_stays_finite_and_says_so_when_it_has_not_converged():
    cost = costs.squared_distances(*clouds(0, 20, 20)).float()
    solution = couplings.sinkhorn(cost, 1e-4, iterations=200)
    assert not solution.converged
    assert solution.plan.isfinite().all() and solution.plan.max() > 0.5 / 20


def test_sinkhorn_is_loud_when_it_overflows():
    with pytest.raises(RunError, match="overflowed"):
        couplings.sinkhorn(torch.tensor([[0.0, torch.nan], [1.0, 0.0]]), 1.0)


def test_sinkhorn_divergence_of_a_shift_is_its_square_and_has_its_gradient():
    x, shift = clouds(0, 30, 30)[0], torch.tensor([1.0, -2.0, 0.0], requires_grad=True)
    value = sinkhorn_divergence(x + shift, x, 2.0, iterations=2000)
    value.backward()
    assert value.item() == pytest.approx(5, rel=1e-2)
    assert np.allclose(shift.grad, [2, -4, 0], atol=0.02)


def test_a_collapsed_map_cannot_win_the_discrepancy(random):
    x, y = torch.tensor(random.normal(size=(2, 500, 100)))
    assert abs(energy_distance(x, y)) < 0.02 < 1 < energy_distance(y.mean(0).expand_as(x), y)


@given(seeds, st.integers(1, 6))
def test_gaussian_map_agrees_with_pot(seed, d):
    a, b = map(gaussian.covariance, clouds(seed, 30, 30, d))
    theirs, _ = ot.gaussian.bures_wasserstein_mapping(
        np.zeros(d), np.zeros(d), a.numpy(), b.numpy()
    )
    assert np.allclose(gaussian.monge_matrix(a, b), theirs, atol=1e-6)


@given(seeds)
def test_balance_makes_the_gaussian_map_the_identity(seed):
    (x, y), balance = clouds(seed, 50, 60), Balance(3)
    balance.fit(x, y)
    assert np.allclose(balance(x, 0).T.cov(), balance(y, 1).T.cov(), atol=1e-3)
    assert np.allclose(balance.restore(balance(y, 1), 1), y, atol=1e-4)


@given(seeds)
def test_centring_on_the_sphere_is_undone_exactly(seed):
    rows = clouds(seed, 5, 20)[1]
    centre = Sphere.fit(rows).centre
    assert np.allclose(
        Alignment(centre, torch.eye(3), centre)(rows.float()), normalize(rows), atol=1e-4
    )


@given(seeds, st.sampled_from([1.0, 2.0, 3.0]))
def test_a_norms_matrix_holds_the_costs_of_displacements(seed, p):
    (x, y), norm = clouds(seed, 4, 5), costs.Norm(p, torch.tensor([0.0, 1.0, 2.5]).double())
    assert np.allclose(norm.matrix(x, y), norm.of(x[:, None] - y))


def test_the_probe_switches_off_every_coordinate_that_holds_the_label(random):
    labels, codes = torch.arange(400) % 2, torch.tensor(random.normal(size=(400, 40)))
    codes[:, [3, 7]] += 6 * labels[:, None]
    weights = costs.probe_weights(codes, labels)
    assert weights[3] == weights[7] == 0 and weights.mean() == pytest.approx(1)


def test_row_spectra_ignore_shifts_but_not_content(random):
    images = torch.tensor(random.random((2, 1, 8, 8)))
    spectra = costs.row_spectra(images)
    assert np.allclose(spectra, costs.row_spectra(images.roll(3, dims=-1)))
    assert not np.allclose(spectra[0], spectra[1], atol=0.1)


def test_the_histogram_puts_black_nearer_to_brown_than_to_blond():
    colours = torch.tensor([[0.05, 0.05, 0.05], [0.35, 0.2, 0.1], [0.9, 0.8, 0.5]])
    histograms = costs.colour_histogram(colours[:, :, None, None].expand(3, 3, 16, 16))
    _, to_brown, to_blond = costs.squared_distances(histograms, histograms)[0]
    assert 0 < to_brown < to_blond


@given(seeds, st.integers(1, 4))
def test_blocked_csls_is_the_definition(seed, top):
    x, y = (rows / rows.norm(dim=1, keepdim=True) for rows in clouds(seed, 200, 150, 6))
    cosines = x @ y.T
    csls = cosines - cosines.topk(10, 0).values.mean(0) / 2  # Less r(x), which ranks nothing.
    queries = x[:5]
    for bound in (12, 5000):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(neighbours, "TILE_ROWS", 40)
            patch.setattr(neighbours, "MOST_QUERIES", 64)
            patch.setattr(neighbours, "BLOCK_ENTRIES", 500)
            patch.setattr(neighbours, "MANY_SOURCES", bound)
            scores, rows = neighbours.csls_search(x, queries, y, top)
        assert np.allclose(scores, csls[:5].topk(top).values)
        assert (rows == csls[:5].topk(top).indices).all()


@pytest.mark.parametrize(
    "form", ["plain", "penalised", "crowded", "one long row", "one large column", "opposite"]
)
def test_a_shortlist_in_int8_gives_the_exact_answers(form, random, monkeypatch):
    monkeypatch.setattr(neighbours, "_suits_int8", lambda x, y: True)
    queries, rows = (
        normalize(torch.tensor(random.normal(size=(n, 48))).float()) for n in (70, 2501)
    )
    penalty = torch.tensor(random.uniform(0, 0.3, 2501)).float() * (form == "penalised")
    if form == "crowded":
        rows = rows[:1] + 1e-3 * rows
    elif form == "one long row":
        rows[7] *= 300
    elif form == "one large column":
        rows[:, 0] += 20
    elif form == "opposite":
        queries, rows = -queries.abs(), rows.abs()
    scores, found = neighbours.search(queries, rows, 5, penalty)
    exact, tolerance = queries.double() @ rows.double().T - penalty, 2e-6 * rows.norm(dim=1)[found]
    assert ((exact.gather(1, found) - exact.topk(5).values).abs() <= tolerance).all()
    assert ((exact.gather(1, found) - scores).abs() <= tolerance).all()


@pytest.mark.parametrize("shape", [(30, 6), (6, 30)])
def test_principal_axes_are_the_right_singular_vectors(shape, random):
    _, values, vh = np.linalg.svd(rows := random.normal(size=shape))
    squares, axes = wide.principal_axes(torch.tensor(rows), 4)
    assert np.allclose(squares, values[:4] ** 2)
    assert np.allclose(abs(vh[:4] @ axes.numpy()), np.eye(4))


@given(seeds)
def test_the_low_rank_gradient_is_that_of_the_convex_relaxation(seed):
    (u, s, _), (v, t, _) = (torch.linalg.svd(c, full_matrices=False) for c in clouds(seed, 9, 9))
    a, b, plan = u * s.sqrt(), v * t.sqrt(), clouds(seed, 9, 1, 9)[0].requires_grad_()
    ((a @ a.T @ plan - plan @ b @ b.T).square().sum() / 2).backward()
    gradient = relaxation_gradient(a, s, b, t, plan.T @ a, plan @ b)
    assert np.allclose(gradient.detach(), plan.grad)


def test_the_monge_gap_is_zero_just_for_optimal_maps():
    x = clouds(0, 200, 1, 2)[0]
    assert metrics.monge_gap(x, x * torch.tensor([3.0, 0.5]) + 7) == pytest.approx(0, abs=1e-6)
    optimal = ot.emd2([], [], ot.dist(x.numpy(), -x.numpy()))
    assert metrics.monge_gap(x, -x) == pytest.approx(
        metrics.transport_cost(x, -x) - optimal, rel=1e-5
    )


def test_rate_interval():
    assert metrics.rate_interval(np.arange(100) < 90) == pytest.approx((82.56, 94.48), abs=0.01)


@pytest.mark.parametrize("epsilon", [1.0, 0.01])
def test_sinkhorn_with_no_tolerance_reaches_the_same_plan(epsilon):
    cost = 10 * torch.rand(12, 9, generator=torch.Generator().manual_seed(0))
    plans = [
        couplings.sinkhorn(cost, epsilon, iterations=3000, tolerance=tolerance).plan
        for tolerance in (1e-5, None)
    ]
    assert torch.allclose(*plans, atol=1e-3)
