"""A strongly convex function, its gradient and its conjugate."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

LEAST_CURVATURE = 0.02
SHARPNESS = 3.0  # Of the softplus, and of the spread of its inputs at the start.
POSITIVE_RATE = 4.0  # Lets the positive weights move faster than the rest under one learning rate.


class ConvexPotential(nn.Module):
    """f(x) = ½ Σ (1 − α rᵢ²) xᵢ² + α N(r ⊙ x), for an input-convex network N of two layers.

    Each layer sees x through an affine term plus a squared one. The `reach` r ≤ 1 keeps N from
    swamping axes along which the data hardly vary, and the `trust` α blends ∇f with the identity.
    """

    reach: Tensor
    trust: Tensor

    def __init__(self, dimensions: int, width: int) -> None:
        super().__init__()
        spread = dimensions**-0.5
        self.affine = nn.Parameter(torch.randn(dimensions, 2 * width) * SHARPNESS * spread)
        self.squared = nn.Parameter(torch.randn(dimensions, 2 * width) * 0.2 * spread)
        self.bias = nn.Parameter(torch.randn(2 * width) * SHARPNESS / 2)
        self.between = nn.Parameter(
            torch.randn(width, width) * 0.1 - math.log(width) / POSITIVE_RATE
        )
        self.out = nn.Parameter(torch.full((width,), -math.log(SHARPNESS**3 / 2) / POSITIVE_RATE))
        self.quadratic = nn.Parameter(0.7 * torch.eye(dimensions))
        self.linear = nn.Parameter(torch.zeros(dimensions))
        self.register_buffer("reach", torch.ones(dimensions))
        self.register_buffer("trust", torch.ones(()))

    def forward(self, x: Tensor) -> Tensor:
        return self._evaluate(x, with_gradient=False)[0]

    @torch.no_grad()
    def value_and_gradient(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Written out, because the conjugate calls it many times a step and autograd is slower."""
        return self._evaluate(x, with_gradient=True)

    def _evaluate(self, x: Tensor, *, with_gradient: bool) -> tuple[Tensor, Tensor]:
        between = functional.softplus(POSITIVE_RATE * self.between)
        out = functional.softplus(POSITIVE_RATE * self.out) * x.shape[1] / len(self.out)
        seen = x * self.reach
        root, stretched = seen @ self.squared, seen @ self.quadratic
        first, second = (
            torch.addmm(self.bias, seen, self.affine).addcmul(root, root).chunk(2, dim=1)
        )
        second = torch.addmm(second, functional.softplus(first, SHARPNESS) - 0.5, between)
        network = functional.softplus(second, SHARPNESS) @ out + seen @ self.linear
        network = network + stretched.square().sum(1) / 2
        curvature = 1 - self.trust * self.reach**2 * (1 - LEAST_CURVATURE)
        value = x.square() @ curvature / 2 + self.trust * network
        if not with_gradient:
            return value, x
        on_second = (SHARPNESS * second).sigmoid_().mul_(out)
        on_first = (SHARPNESS * first).sigmoid_().mul_(on_second @ between.T)
        on_layers = torch.cat([on_first, on_second], dim=1)
        on_seen = torch.addmm(self.linear, stretched, self.quadratic.T).addmm_(
            on_layers, self.affine.T
        )
        on_seen.addmm_(on_layers.mul_(root), self.squared.T, alpha=2)
        return value, x * curvature + self.trust * self.reach * on_seen


@dataclass(frozen=True)
class Conjugate:
    """f*(y) = max ⟨x, y⟩ − f(x), the x that attains it, and |∇f(x) − y|² per dimension."""

    value: Tensor
    x: Tensor
    error: Tensor


@torch.no_grad()
def conjugate(
    f: ConvexPotential, y: Tensor, start: Tensor, tolerance: float, iterations: int
) -> Conjugate:
    """Solve ∇f(x) = y by gradient descent with Barzilai-Borwein steps, row by row."""
    x, step = start.clone(), y.new_full((len(y), 1), 0.5)
    value, gradient = f.value_and_gradient(x)
    value, gradient = value - (x * y).sum(1), gradient - y
    for _ in range(iterations):
        (rows,) = torch.where(gradient.square().mean(1) > tolerance)
        if len(rows) == 0:
            break
        move = -step[rows] * gradient[rows]
        trial = x[rows] + move
        new_value, new_gradient = f.value_and_gradient(trial)
        new_value, new_gradient = new_value - (trial * y[rows]).sum(1), new_gradient - y[rows]
        change = new_gradient - gradient[rows]
        secant = (move * change).sum(1) / change.square().sum(1).clamp(min=1e-30)
        better = new_value <= value[rows] + 1e-5 * (1 + value[rows].abs())
        secant = torch.where(better, secant, secant.minimum(step[rows, 0] / 2))
        step[rows, 0] = secant.clamp(1e-4, 1 / LEAST_CURVATURE)
        moved = rows[better]
        x[moved], value[moved], gradient[moved] = (
            trial[better],
            new_value[better],
            new_gradient[better],
        )
    return Conjugate(-value, x, gradient.square().mean(1))
