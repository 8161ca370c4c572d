"""Gradient steps, their schedule, and the running average of the weights."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw
from torch.optim.swa_utils import AveragedModel


class Descent(nn.ModuleList):
    """AdamW with a short warm-up and a cosine decay to zero at step `steps`.

    `rate` is the peak learning rate, and `decay` the weight decay. It holds the moments itself,
    since torch's optimisers import its compiler, which takes over a second.
    """

    def __init__(
        self,
        weights: Iterable[nn.Parameter],
        rate: float,
        steps: int,
        *,
        betas: tuple[float, float] = (0.9, 0.99),
        decay: float = 0.0,
    ) -> None:
        given = list(weights)
        super().__init__(map(_Moments, given))
        self.weights, self.rate, self.steps = given, rate, steps
        self.betas, self.decay = betas, decay

    def descend(self, loss: Tensor, i: int) -> None:
        """Take step `i` on `loss`. No other network's gradient is computed."""
        warm_up = min(1.0, (i + 1) / min(50, 0.1 * self.steps))
        for weight in self.weights:
            weight.grad = None
        loss.backward(inputs=self.weights)
        reached: list[Any] = [pair for pair in zip(self.weights, self) if pair[0].grad is not None]
        with torch.no_grad():
            adamw(
                [weight for weight, _ in reached],
                [weight.grad for weight, _ in reached],
                [moments.exp_avg for _, moments in reached],
                [moments.exp_avg_sq for _, moments in reached],
                [],
                [moments.step for _, moments in reached],
                fused=True,
                amsgrad=False,
                beta1=self.betas[0],
                beta2=self.betas[1],
                lr=self.rate * warm_up * (1 + math.cos(math.pi * i / self.steps)) / 2,
                weight_decay=self.decay,
                eps=1e-8,
                maximize=False,
            )


class _Moments(nn.Module):
    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.register_buffer("step", torch.zeros((), dtype=torch.float32, device=weight.device))
        self.register_buffer("exp_avg", torch.zeros_like(weight))
        self.register_buffer("exp_avg_sq", torch.zeros_like(weight))


def averaged(network: nn.Module) -> AveragedModel:
    """A copy of a network whose weights follow about the last tenth of its training."""

    def blend(averages: Any, weights: Any, _: Any) -> None:
        # The copy's own counter stays on the CPU, so reading it does not wait for a GPU.
        torch._foreach_lerp_(averages, weights, 10 / (int(average.n_averaged) + 10))

    average = AveragedModel(network, multi_avg_fn=torch.no_grad()(blend))
    return average
