"""Velocity fields v(x, k) at (n, d) points x, for the k-th of K Euler steps."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from unpaired.training.stack import BatchNorm, Linear

Layers = Annotated[int, Field(gt=0, le=10_000)]


def initialise(network: nn.Module, gain: float) -> nn.Module:
    """Draw the weights of every linear layer with standard deviation gain / √inputs."""
    for layer in network.modules():
        if isinstance(layer, nn.Linear):
            nn.init.normal_(layer.weight, std=gain / layer.in_features**0.5)
            nn.init.zeros_(layer.bias)
    return network


class SmoothField(nn.Module):
    """One perceptron for all steps, told the time. It is smooth, so its steps can be inverted."""

    def __init__(self, dimensions: int, width: int, layers: int) -> None:
        super().__init__()
        self.layers = layers
        self.first = Linear(dimensions + 1, width)
        self.second = Linear(width, width)
        self.last = Linear(width, dimensions)
        self.skip = Linear(dimensions + 1, dimensions)

    def forward(self, x: Tensor, k: int | Tensor) -> Tensor:
        """`k` is one step for all rows, or a column with a step for each."""
        time = torch.zeros_like(x[..., :1]) + (4 * k / self.layers - 2)
        inputs = torch.cat([x, time], dim=-1)
        hidden = functional.silu(self.second(functional.silu(self.first(inputs))))
        return self.last(hidden) + self.skip(inputs)


class BlockField(nn.Module):
    """Appendix A.4: for each step a linear layer, batch norm, ReLU and a linear layer."""

    def __init__(self, dimensions: int, width: int, layers: int, *, norm: bool = True) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(
            nn.Sequential(
                Linear(dimensions, width),
                BatchNorm(width) if norm else nn.Identity(),
                nn.ReLU(),
                Linear(width, dimensions),
            )
            for _ in range(layers)
        )

    def forward(self, x: Tensor, k: int) -> Tensor:
        return self.blocks[k](x)
