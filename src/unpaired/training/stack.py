"""Several runs as one, so that tiny networks share the fixed cost of each operation.

Tensors get a leading axis of runs. A single run has no such axis, and pays nothing for it.
"""

import copy
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from unpaired.training.loop import Run


def stacked(networks: Sequence[nn.Module]) -> nn.Module:
    """One network for several of one shape, whose layers with weights are those of this module."""
    if len(networks) == 1:
        return networks[0]
    whole = copy.deepcopy(networks[0])
    for own, *layers in zip(whole.modules(), *(network.modules() for network in networks)):
        for name, part in [*own.named_parameters("", False), *own.named_buffers("", False)]:
            values = torch.stack([getattr(layer, name).detach() for layer in layers])
            setattr(own, name, nn.Parameter(values) if isinstance(part, nn.Parameter) else values)
    return whole


def unstack(whole: nn.Module, networks: Sequence[nn.Module]) -> None:
    """Give each of the networks that were `stacked` its weights from `whole`."""
    state, alone = whole.state_dict(), len(networks) == 1
    for number, network in enumerate(networks):
        network.load_state_dict(state if alone else {k: v[number] for k, v in state.items()})


def linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """In a stack, each feature's rows lie side by side in memory, which suits narrow layers."""
    if weight.ndim == 2:
        return functional.linear(x, weight, bias)
    outputs = torch.baddbmm(bias[..., None], weight, x.mT.contiguous())
    if outputs.requires_grad:
        outputs.register_hook(Tensor.contiguous)
    return outputs.mT


class Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias)


class BatchNorm(nn.BatchNorm1d):
    def forward(self, x: Tensor) -> Tensor:
        if self.weight.ndim == 1:
            return super().forward(x)
        parts = (getattr(self, name) for name in ("running_mean", "running_var", "weight", "bias"))
        mean, variance, weight, bias = (part.view(-1) for part in parts)
        features = x.mT.reshape(1, len(mean), -1)
        normal = functional.batch_norm(features, mean, variance, weight, bias, self.training)
        return normal.view(x.mT.shape).mT


class Runs(Run):
    """Each of the `members` draws what it would draw alone, and gets its own history."""

    def __init__(self, members: Sequence[Run], folder: Path | None) -> None:
        super().__init__(0, members[0].device, folder)
        self.members = list(members)

    def batch(self, rows: Tensor, count: int) -> Tensor:
        return torch.stack([run.batch(rows, count).T for run in self.members]).mT

    def noise_like(self, rows: Tensor) -> Tensor:
        return torch.stack([run.noise_like(own) for run, own in zip(self.members, rows)])
