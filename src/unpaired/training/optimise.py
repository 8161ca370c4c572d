"""Gradient steps, their schedule, and the running average of the weights."""

import copy
import math
from collections.abc import Iterable
from typing import Generic, TypeVar

import torch
from torch import Tensor, nn

Network = TypeVar("Network", bound=nn.Module)


class Descent(torch.optim.AdamW):
    """Adam with a short warm-up and a cosine decay to zero at step `steps`."""

    def __init__(
        self,
        weights: Iterable[nn.Parameter],
        rate: float,
        steps: int,
        *,
        betas: tuple[float, float] = (0.9, 0.99),
        decay: float = 0.0,
    ) -> None:
        super().__init__(weights, rate, betas=betas, weight_decay=decay, fused=True)
        self.rate, self.steps = rate, steps

    def descend(self, loss: Tensor, i: int) -> None:
        """Take step `i` on `loss`. No other network's gradient is computed."""
        (group,) = self.param_groups
        warm_up = min(1.0, (i + 1) / min(50, 0.1 * self.steps))
        group["lr"] = self.rate * warm_up * (1 + math.cos(math.pi * i / self.steps)) / 2
        self.zero_grad()
        loss.backward(inputs=group["params"])
        self.step()


class Average(Generic[Network]):
    """A copy of a network whose weights follow about the last tenth of its training."""

    def __init__(self, network: Network) -> None:
        self.network = copy.deepcopy(network)
        self._followed = network
        self._pairs = list(self.network.parameters()), list(network.parameters())

    @torch.no_grad()
    def update(self, i: int) -> None:
        torch._foreach_lerp_(*self._pairs, 10 / (i + 10))  # type: ignore[arg-type]

    @torch.no_grad()
    def adopt(self) -> None:
        """Give the followed network the averaged weights. It keeps its own buffers."""
        for average, weight in zip(*self._pairs):
            weight.copy_(average)
