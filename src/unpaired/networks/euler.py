"""The Euler scheme of appendix A.1, and the two ways back."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

FIXED_POINT_ITERATIONS = 25
NEWTON_ITERATIONS = 30
NEWTON_ENTRIES = 2**23  # Jacobian entries held at once.
TOLERANCE = 2e-6  # Of one step's residual, relative to the row's size.
ACCEPTED = 1e-4


def integrate(field: nn.Module, x: Tensor, steps: int) -> tuple[list[Tensor], list[Tensor]]:
    """φₖ₊₁ = φₖ + Δt vₖ(φₖ). Returns K + 1 positions and K velocities, each (n, d) as `x` is."""
    positions, velocities = [x], []
    for k in range(steps):
        velocities.append(field(positions[-1], k))
        positions.append(torch.add(positions[-1], velocities[-1], alpha=1 / steps))
    return positions, velocities


def explicit_reverse(field: nn.Module, y: Tensor, steps: int) -> list[Tensor]:
    """Appendix A.3: yₖ = yₖ₊₁ − Δt vₖ(yₖ₊₁), from y onwards. It is only approximate."""
    positions = [y]
    for k in reversed(range(steps)):
        positions.append(positions[-1] - field(positions[-1], k) / steps)
    return positions


def exact_inverse(field: nn.Module, y: Tensor, steps: int) -> tuple[list[Tensor], Tensor]:
    """Solve each step for its start. Returns the positions from y onwards, and which converged."""
    positions, converged = [y], y.new_ones(len(y), dtype=torch.bool)
    for k in reversed(range(steps)):
        x, error = _EulerStep(field, k, 1 / steps).invert(positions[-1])
        positions.append(x)
        converged &= error < ACCEPTED
    return positions, converged


@dataclass(frozen=True)
class _EulerStep:
    field: nn.Module
    k: int
    dt: float

    def __call__(self, x: Tensor) -> Tensor:
        return x + self.dt * self.field(x, self.k)

    def invert(self, y: Tensor) -> tuple[Tensor, Tensor]:
        """Fixed-point iteration, then Newton's method on the rows where that did not contract."""
        x, error = self._iterate(y.clone(), y, FIXED_POINT_ITERATIONS, newton=False)
        hard = (error > 10 * TOLERANCE).nonzero()[:, 0]
        for rows in hard.split(max(1, NEWTON_ENTRIES // y.shape[1] ** 2)):
            x[rows], error[rows] = self._iterate(x[rows], y[rows], NEWTON_ITERATIONS, newton=True)
        return x, error

    def _iterate(self, x: Tensor, y: Tensor, count: int, *, newton: bool) -> tuple[Tensor, Tensor]:
        """Damped steps: a row moves only if that lowers its residual."""
        size = y.norm(dim=1) + 1
        residual, damping = self(x) - y, torch.ones_like(size)
        for _ in range(count):
            (rows,) = (residual.norm(dim=1) > TOLERANCE * size).nonzero(as_tuple=True)
            if len(rows) == 0:
                break
            direction = residual[rows]
            if newton:
                jacobian = torch.vmap(torch.func.jacrev(lambda row: self(row[None])[0]))(x[rows])
                direction = torch.linalg.solve_ex(jacobian, direction).result
            trial = x[rows] - damping[rows, None] * direction
            after = self(trial) - y[rows]
            better = after.norm(dim=1) < residual[rows].norm(dim=1)
            x[rows[better]], residual[rows[better]] = trial[better], after[better]
            damping[rows] = torch.where(better, (2 * damping[rows]).clamp(max=1), damping[rows] / 2)
        return x, residual.norm(dim=1) / size
