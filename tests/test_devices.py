"""Every method, cost, coder and check, on a pretended GPU where a stray tensor is an error."""

import importlib
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from pretend_gpu import pretended, unread

from unpaired import maps
from unpaired.autoencoder.model import Autoencoder, AutoencoderSettings
from unpaired.experiments.judge import Judge, JudgeSettings
from unpaired.problem import Problem
from unpaired.training.loop import Run

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))
COMMAND = vars(importlib.import_module("gpu"))
ROWS, STEPS = 220, 2
CASES = COMMAND["cases"](ROWS, STEPS)

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize(
    "fault",
    [
        lambda there: there + torch.ones(3),
        lambda there: torch.ones(3)[there.long()],
        lambda there: there.numpy(),
        lambda there: torch.rand(3, device=there.device, generator=torch.Generator()),
        lambda there: torch.ones(3, device="cuda"),
        lambda there: torch.nn.Linear(3, 3)(there),
    ],
)
def test_the_pretended_gpu_refuses_what_a_real_one_does(fault):
    with pretended() as gpu:
        there = torch.ones(3, device=gpu) * torch.tensor(2.0)
        assert there[torch.arange(2)].device == gpu and there.cpu().numpy().sum() == 6
        with pytest.raises((RuntimeError, TypeError)):
            fault(there)


def test_the_cases_cover_every_method():
    assert {options.get("method") for _, options in CASES.values()} >= set(maps.method_names())


@pytest.mark.parametrize("name", CASES)
def test_a_fit_keeps_its_tensors_on_their_device(name, folder):
    with pretended() as gpu:
        COMMAND["check"](*CASES[name], gpu, folder)


@pytest.mark.parametrize("name", ["check_many", "check_coders"])
def test_many_domains_and_a_users_functions_get_theirs_too(name):
    with pretended() as gpu:
        COMMAND[name](ROWS, STEPS, gpu)


@pytest.mark.parametrize(
    "read", [bool, float, torch.Tensor.item, lambda x: x.to("cpu"), lambda x: x[x > 0]]
)
def test_the_pretended_gpu_notices_a_read(read):
    with pretended() as gpu:
        read(there := torch.ones(1, device=gpu))
        with unread(), pytest.raises(RuntimeError, match="reads from the GPU"):
            read(there)


@pytest.fixture
def watched(monkeypatch):
    """The pretended GPU, from which no training step may read."""
    loop, taken = Run.loop, []

    def watching(self, name, steps, step, state):
        def checked(i):
            taken.append(i)
            with unread():
                return step(i)

        loop(self, name, steps, checked, state)

    monkeypatch.setattr(Run, "loop", watching)
    with pretended() as gpu:
        yield gpu
    assert taken == [0, 1]


def test_the_autoencoders_steps_read_nothing_back(watched, random):
    losses = {"structure": 0.1, "isometry": 0.1, "mirror": True, "attention": True}
    settings = AutoencoderSettings(width=4, latent=4, steps=2, batch_size=4, **losses)
    Autoencoder.fit(
        random.integers(256, size=(8, 16, 16, 3), dtype="u1"), settings, Run(0, watched)
    )


def test_the_judges_steps_read_nothing_back(watched, random):
    images, labels = random.integers(256, size=(8, 16, 16, 3), dtype="u1"), np.eye(8) > 0
    Judge.fit(images, labels, JudgeSettings(steps=2, batch_size=4, mirror=True), Run(0, watched))


@pytest.mark.parametrize(
    ("method", "settings", "runs"),
    [
        ("cyclegan", {}, 1),
        ("cyclegan", {"batch_norm": True}, 3),
        ("flow", {"noise": 1, "straightening": 1, "margin": 0.5}, 1),
        ("flow", {"field": "blocks", "noise": 1, "weights": [1.0] * 256}, 3),
        *(("flow", {"discrepancy": name}, 1) for name in ("mmd", "sinkhorn")),
        *(("flow", {"cost": name}, 1) for name in ("histogram", "shift_invariant", "own:cost")),
    ],
)
def test_the_steps_of_the_flow_and_of_cyclegan_read_nothing_back(method, settings, runs, watched):
    x, y = torch.rand(2, 20, 256, device=watched)
    problem = Problem(
        x,
        y,
        view=lambda rows: rows.view(-1, 1, 16, 16),
        pictures=True,
        cost=lambda a, b: torch.cdist(a.flatten(1), b.flatten(1)),
    )
    batch = maps.Batch() if runs > 1 else None
    for seed in range(runs):
        mapping = maps.method(method)(steps=2, width=4, layers=2, batch_size=8, **settings)
        mapping.batch = batch
        mapping.fit(problem, Run(seed, watched))
    if batch:
        batch.train(Path("checkpoints"))
