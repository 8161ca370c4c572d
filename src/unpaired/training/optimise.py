"""Gradient steps, their schedule, and the running average of the weights."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel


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


def averaged(network: nn.Module) -> AveragedModel:
    """A copy of a network whose weights follow about the last tenth of its training."""

    def blend(averages: Any, weights: Any, _: Any) -> None:
        # The copy's own counter stays on the CPU, so reading it does not wait for a GPU.
        torch._foreach_lerp_(averages, weights, 10 / (int(average.n_averaged) + 10))

    average = AveragedModel(network, multi_avg_fn=torch.no_grad()(blend))
    return average
