"""Gradient steps, their schedule, and the running average of the weights."""

import copy
import itertools
import math
from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw


class Descent(nn.Module):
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
        super().__init__()
        self.weights, self.rate, self.steps = list(weights), rate, steps
        self.betas, self.decay = betas, decay
        self.moments = [  # Adam's two, and the count of steps.
            (torch.zeros_like(w), torch.zeros_like(w), w.new_zeros((), dtype=torch.float32))
            for w in self.weights
        ]
        for number, part in enumerate(itertools.chain(*self.moments)):
            self.register_buffer(str(number), part)

    def descend(self, loss: Tensor, i: int) -> None:
        """Take step `i` on `loss`, or on each run's. No other network's gradient is computed."""
        warm_up = min(1.0, (i + 1) / min(50, 0.1 * self.steps))
        for weight in self.weights:
            weight.grad = None
        loss.backward(torch.ones_like(loss), inputs=self.weights)
        each = zip(self.weights, self.moments)
        reached = [(weight, weight.grad, *own) for weight, own in each if weight.grad is not None]
        weights, gradients, means, squares, counts = map(list, zip(*reached))
        with torch.no_grad():
            adamw(
                weights,
                gradients,
                means,
                squares,
                [],
                counts,
                fused=True,
                amsgrad=False,
                beta1=self.betas[0],
                beta2=self.betas[1],
                lr=self.rate * warm_up * (1 + math.cos(math.pi * i / self.steps)) / 2,
                weight_decay=self.decay,
                eps=1e-8,
                maximize=False,
            )


class Average(nn.Module):
    """`module` is a copy of a network, whose weights follow about the last tenth of training."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.module = copy.deepcopy(network)
        self._weights = list(self.module.parameters()), list(network.parameters())
        self._buffers_of = list(zip(self.module.buffers(), network.buffers()))

    @torch.no_grad()
    def update(self, i: int) -> None:
        """After step `i`."""
        torch._foreach_lerp_(*self._weights, 10 / (i + 10))  # type: ignore[arg-type]
        for own, theirs in self._buffers_of:
            own.copy_(theirs)
