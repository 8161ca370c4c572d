import numpy as np
import pytest
import samples
import torch

import unpaired
from unpaired import CycleGAN, Flow, InputError, Matching, Potential, RunError
from unpaired.autoencoder.model import Autoencoder, AutoencoderSettings
from unpaired.autoencoder.networks import SelfAttention
from unpaired.evaluation.metrics import l2_uvp, straightness
from unpaired.experiments.known import synthetic
from unpaired.maps.flow import FlowSettings, multiplier
from unpaired.networks import euler
from unpaired.networks.convex import ConvexPotential
from unpaired.training import optimise
from unpaired.training.loop import Run

SMALL = {"width": 32, "layers": 5, "learning_rate": 0.02}


@pytest.fixture
def gaussians(random):
    return tuple(map(torch.tensor, synthetic.gaussians(2, random).draw(5000).values()))


@pytest.mark.parametrize(
    ("model", "bound"),
    [
        (Flow(**SMALL, steps=700, gain=1.5, lambda_end=0.2), 2),
        (Flow(**SMALL, steps=300, discrepancy="mmd", lambda_end=0.5), 7),
        (Flow(**SMALL, steps=300, discrepancy="sinkhorn", batch_size=128), 8),
        (Matching(width=32, steps=800, couplings=4), 2),
        (Matching(width=32, steps=800, couplings=4, coupling="entropic", coupling_size=300), 3),
        (Potential(width=16, steps=200), 1),
    ],
    ids=["adversarial", "mmd", "sinkhorn", "exact", "entropic", "potential"],
)
def test_finds_the_closed_form_map_and_inverts_it(model, bound, gaussians):
    x, y, test, truth = gaussians
    mapped = model.fit(x, y).transform(test)
    assert l2_uvp(mapped, truth) < bound
    assert np.allclose(model.inverse_transform(mapped), test, atol=2e-3)
    assert torch.equal(model.transform(test, time=0), test)
    assert l2_uvp(model.transform(test, time=0.5), (test + truth) / 2) < 2 * bound + 5


def test_the_potential_beats_the_best_linear_map_on_a_curved_one(random):
    x, y, test, truth = map(torch.tensor, synthetic.convex_gradient(4, random).draw(3000).values())
    linear = samples.baseline("linear", x, y)
    model = Potential(width=32, steps=400).fit(x, y)
    assert l2_uvp(model.transform(test), truth) < l2_uvp(linear.transform(test), truth) / 2


def defined(f, x):
    """The potential as its docstring gives it, for autograd to differentiate."""
    softplus, seen = torch.nn.functional.softplus, x * f.reach
    first, second = (seen @ f.affine + f.bias + (seen @ f.squared).square()).chunk(2, dim=1)
    second = second + (softplus(first, 3) - 0.5) @ softplus(4 * f.between)
    network = softplus(second, 3) @ softplus(4 * f.out) * x.shape[1] / len(f.out) + seen @ f.linear
    network = network + (seen @ f.quadratic).square().sum(1) / 2
    return x.square() @ (1 - f.trust * f.reach**2 * 0.98) / 2 + f.trust * network


def test_the_written_gradients_of_the_potential_are_autograds(random):
    f, x = ConvexPotential(5, 7).double(), torch.tensor(random.normal(0, 4, (9, 5)))
    f.reach.copy_(torch.linspace(0.1, 1, 5))
    f.trust.fill_(0.5)
    inputs, shares = (x.requires_grad_(), *f.parameters()), torch.linspace(-1, 2, 9).double()
    ours, theirs = (torch.autograd.grad(v @ shares, inputs) for v in (f(x), defined(f, x)))
    assert all(map(torch.allclose, ours, theirs))
    with torch.no_grad():
        value, gradient = f.folded().value_and_gradient(x)
    assert torch.allclose(f.folded().gradient(x), gradient)
    assert torch.allclose(value, defined(f, x)) and torch.allclose(gradient.T * shares, theirs[0].T)
    hessian = torch.autograd.functional.hessian(lambda row: defined(f, row[None])[0], x[0])
    assert torch.linalg.eigvalsh(hessian).min() > 0


def test_cyclegan_is_coherent_and_has_no_path(gaussians):
    x, y, test, _ = gaussians
    model = CycleGAN(width=32, steps=400, learning_rate=0.005).fit(x, y)
    mapped = model.transform(test)
    assert np.allclose(mapped.mean(0), y.mean(0), atol=0.3)
    assert l2_uvp(model.inverse_transform(mapped), test) < 5
    with pytest.raises(InputError, match="no path"):
        model.transform(test, time=0.5)


def test_a_users_cost_steers_the_map_in_the_users_units(random):
    x, y = 100 + 5 * random.normal(size=(2, 1000, 1))
    model = Matching(
        cost=lambda a, b: (a + b.T - 200) ** 2,
        width=32,
        steps=600,
        couplings=2,
        layers=1,
        noise=0.05,
    )
    assert np.allclose(
        model.fit(x, y).transform(np.array([[95.0], [105.0]])), [[105], [95]], atol=1.5
    )
    with pytest.raises(InputError, match="one number a pair"):
        Matching(cost=lambda a, b: (a - b).sum(1)).fit(x, y)


def test_a_margin_stretches_the_target_away_from_the_boundary(random):
    x, y = random.normal(size=(2, 4000, 2)) + np.array([[[0, 0]], [[4, 0]]])
    mapped = Flow(**SMALL, steps=300, discrepancy="mmd", margin=0.5).fit(x, y).transform(x)
    assert np.allclose(mapped.mean(0), [5, 0], atol=0.15)
    assert np.allclose(mapped.std(0), [1.5, 1], atol=0.15)


def test_the_documented_optimiser_steps_as_torchs_adamw_does():
    ours, theirs = (torch.nn.Parameter(torch.tensor([1.0, -2.0])) for _ in range(2))
    reference = torch.optim.AdamW([theirs], betas=(0.9, 0.99), weight_decay=0.1)
    optimiser = optimise.Descent([ours], 0.1, 10, decay=0.1)
    for i in range(10):
        optimiser.descend(ours.pow(4).sum(), i)
        reference.param_groups[0]["lr"] = 0.05 * (1 + np.cos(np.pi * i / 10))
        theirs.grad = 4 * theirs.detach() ** 3
        reference.step()
    assert torch.allclose(ours, theirs)


def test_lambda_falls_linearly_to_its_end():
    settings = FlowSettings(steps=11, lambda_start=1, lambda_end=0, lambda_share=1)
    assert [multiplier(i, settings) for i in (0, 5, 10)] == [1, 0.5, 0]


def test_the_papers_blocks_train_and_their_explicit_reverse_is_only_approximate(gaussians):
    x, y, test, _ = gaussians
    model = Flow(field="blocks", width=16, steps=30, learning_rate=0.001).fit(x, y)
    assert sum(isinstance(m, torch.nn.BatchNorm1d) for m in model.map.network.modules()) == 9
    mapped = model.transform(test)
    exact = l2_uvp(model.inverse_transform(mapped), test)
    assert (
        exact
        < 1e-4
        < l2_uvp(model.map.with_explicit_reverse().move(mapped, reverse=True), test)
        < 50
    )


TINY_FLOW = {"steps": 200, "width": 16, "layers": 3, "batch_size": 64}


def test_noise_lets_the_explicit_reverse_undo_a_flow_between_thin_sheets(random):
    x, y = random.normal(size=(2, 400, 2)) * [[[1, 0.01]], [[0.01, 1]]]
    flows = (Flow(**TINY_FLOW, inverse="explicit", noise=noise).fit(x, y) for noise in (0, 1))
    without, noisy = (np.abs(f.inverse_transform(f.transform(x)) - x).mean() for f in flows)
    assert noisy < 0.7 * without


def test_straightening_holds_the_paths_where_the_cost_leaves_them_free(random):
    x, y = torch.tensor(random.normal([[[0, 0]], [[5, 0]]], size=(2, 400, 2))).float()
    flows = (Flow(**TINY_FLOW, weights=[0, 1], straightening=w).fit(x, y).map for w in (0, 3))
    paths = (torch.stack([flow.move(x, time=k / 3) for k in range(4)]) for flow in flows)
    free, held = map(straightness, paths)
    assert free < 0.95 and held > 0.99


@pytest.mark.parametrize(
    ("path", "expected"),
    [([0, 1, 2], 1), ([0, 2, 2], 0.5), ([0, 1, 1 + 1j], 0.5), ([0, 1, 0], 0)],
    ids=["straight", "uneven", "bent", "there-and-back"],
)
def test_straightness(path, expected):
    positions = torch.view_as_real(torch.tensor(path, dtype=torch.complex64))
    assert straightness(positions[:, None]) == pytest.approx(expected)


def test_newton_inverts_a_step_that_is_no_contraction():
    y = torch.tensor([[1.0, 2.0]])
    path, converged = euler.exact_inverse(lambda x, k: -3 * x, y, 1)
    assert converged.all() and np.allclose(path[-1], -y / 2)


def test_an_inverse_that_does_not_exist_is_reported(gaussians, monkeypatch):
    model = Flow(layers=1, steps=1).fit(*gaussians[:2])
    monkeypatch.setattr(model.map.network, "forward", lambda x, k: -x)
    with pytest.warns(unpaired.ConvergenceWarning, match="3 of 3 rows"):
        model.inverse_transform(gaussians[1][:3])


def test_a_loss_of_nan_stops_the_fit(gaussians):
    model = CycleGAN(steps=50, learning_rate=1e20)
    with pytest.raises(RunError, match="no model was saved"):
        model.fit(*gaussians[:2])
    with pytest.raises(InputError, match="not fitted"):
        model.save("model")


def test_constant_columns_offsets_and_scales_survive(random):
    def side(shift):
        rows = random.normal(shift, size=(300, 4)) * [1e5, 1e-3, 0, 1]
        return rows + np.array([0, 0, 7, 1.7e9])

    x, y = side(0), side(3)
    mapped = Potential(width=8, steps=50).fit(x, y).transform(x)
    assert mapped.dtype == np.float64 and (mapped[:, 2] == 7).all()
    assert (abs(mapped.mean(0) - y.mean(0)) <= 0.3 * y.std(0)).all()
    assert np.allclose(mapped.std(0), y.std(0), rtol=0.3)


def test_wide_data_is_fitted_in_components_and_keeps_its_remainder(random):
    x, y = random.normal(size=(2, 40, 2000))
    model = Potential(width=8, steps=20).fit(x, y + 1)
    moved = model.transform(x) - x
    assert model.settings.components == 10 and np.linalg.matrix_rank(moved, tol=1e-2) <= 10
    assert moved.mean() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (np.ones((3, 2)), "at least 8"),
        (np.ones(20), "rows, columns"),
        (np.ones((20, 3)), "procrustes"),
        (np.full((20, 2), np.nan), r"\[0, 0\]"),
        (np.full((20, 2), "a"), "real numbers"),
    ],
)
def test_bad_arrays_are_refused(source, message):
    with pytest.raises(InputError, match=message):
        Potential().fit(source, np.ones((20, 2)))


def test_a_misspelt_setting_gets_the_allowed_ones():
    with pytest.raises(InputError, match=r"Did you mean 'steps'\? Allowed: batch_size"):
        Flow(stepz=3)


def test_fitting_leaves_torchs_random_stream_alone(gaussians):
    before = torch.get_rng_state()
    Flow(steps=2).fit(*gaussians[:2]).save("model")
    unpaired.load("model")
    assert torch.equal(before, torch.get_rng_state())


def test_the_papers_autoencoder_trains(random):
    images = random.integers(0, 80, (4, 1, 1, 3), np.uint8).repeat(128, 1).repeat(128, 2)
    settings = AutoencoderSettings(
        width=64, latent=128, attention=True, steps=4, batch_size=2, learning_rate=2e-4
    )
    run = Run()
    model = Autoencoder.fit(images, settings, run)
    for half in (model.encoder, model.decoder):
        assert sum(isinstance(layer, SelfAttention) for layer in half) == 2
    assert run.history[-1]["loss"] < run.history[0]["loss"]
    assert model.encode(images).shape == (4, 128)
    assert model.decode(model.encode(images)).shape == images.shape


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("kind", [Flow, Matching, CycleGAN, Potential, unpaired.Procrustes])
def test_a_model_from_a_gpu_works_on_a_cpu(kind, gaussians):
    x, y = (rows[:300] for rows in gaussians[:2])
    model = kind(device="cuda", steps=10).fit(x, y)
    model.save("model")
    assert np.allclose(
        unpaired.load("model", device="cpu").transform(x), model.transform(x), atol=1e-2
    )
