"""Every method, cost, coder and check, on a pretended GPU where a stray tensor is an error."""

import importlib
import sys
from pathlib import Path

import pytest
import torch
from pretend_gpu import pretended

from unpaired import maps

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
