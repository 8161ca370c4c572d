"""A strongly convex function, its gradient and its conjugate."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from unpaired.networks.folded import Folded, softplus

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
        return self.folded().value(x)

    def folded(self) -> Folded:
        """f at its present weights, with all that does not depend on x worked out once."""
        reach, width = self.reach[:, None], len(self.out)
        between = softplus(POSITIVE_RATE * self.between)
        out = functional.softplus(POSITIVE_RATE * self.out) * (len(reach) / width)
        # The first layer's outputs are lowered by a half.
        lowered = functional.pad(between.sum(0), (width, 0))
        stretch = reach * self.quadratic
        curvature = 1 - self.trust * self.reach**2 * (1 - LEAST_CURVATURE)
        diagonal = curvature * torch.eye(len(reach), device=reach.device)  # ONNX has no `diag`.
        return Folded(
            reach * torch.cat([-SHARPNESS * self.affine, SHARPNESS**0.5 * self.squared], dim=1),
            -SHARPNESS * (self.bias - lowered / 2),
            between,
            -self.trust / SHARPNESS * out,
            (diagonal + self.trust * stretch @ stretch.T) / 2,
            self.trust * self.reach * self.linear,
        )


@dataclass(frozen=True)
class Conjugate:
    """f*(y) = max ⟨x, y⟩ − f(x), the x that attains it, and |∇f(x) − y|² per dimension."""

    value: Tensor
    x: Tensor
    error: Tensor


@torch.no_grad()
def conjugate(
    f: ConvexPotential | Folded,
    y: Tensor,
    start: Tensor,
    tolerance: float,
    iterations: int,
    *,
    stragglers: int = 0,
) -> Conjugate:
    """Solve ∇f(x) = y for each of the (n, d) rows, by Barzilai-Borwein steps from `start` (n, d).

    It ends after `iterations`, or when no more than `stragglers` rows miss the `tolerance`.
    """
    evaluate = (f if isinstance(f, Folded) else f.folded()).value_and_gradient
    x, step = start.clone(), y.new_full((len(y), 1), 0.5)
    value, gradient = evaluate(x)
    value, gradient = (value - (x * y).sum(1))[:, None], gradient - y
    found = Conjugate(-value[:, 0], x, gradient.square().mean(1))
    rows, error = torch.arange(len(y), device=y.device), found.error
    for _ in range(iterations):
        (going,) = torch.where(error > tolerance)
        if len(going) <= stragglers:
            break
        rows, x, y, step, value, gradient = (
            part.index_select(0, going) for part in (rows, x, y, step, value, gradient)
        )
        move = -step * gradient
        trial = x + move
        new_value, new_gradient = evaluate(trial)
        new_value, new_gradient = (new_value - (trial * y).sum(1))[:, None], new_gradient - y
        change = new_gradient - gradient
        secant = ((move * change).sum(1) / change.square().sum(1).clamp(min=1e-30))[:, None]
        better = new_value <= value + 1e-5 * (1 + value.abs())
        step = secant.where(better, secant.minimum(step / 2)).clamp(1e-4, 1 / LEAST_CURVATURE)
        x, value = trial.where(better, x), new_value.where(better, value)
        gradient = new_gradient.where(better, gradient)
        error = gradient.square().mean(1)
        for whole, part in ((found.value, -value[:, 0]), (found.x, x), (found.error, error)):
            whole.index_copy_(0, rows, part)
    return found
