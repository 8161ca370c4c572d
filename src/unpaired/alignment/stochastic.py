"""Algorithm 1 of the slides: stochastic optimisation of Wasserstein Procrustes."""

from dataclasses import dataclass

import torch
from torch import Tensor

from unpaired.alignment.orthogonal import project
from unpaired.training.loop import Run
from unpaired.transport import couplings
from unpaired.transport.products import LEAST_DIMENSIONS, rough

MOST_CONDITION = 30.0


@dataclass(frozen=True)
class Stochastic:
    """`regularisation` is Sinkhorn's; None matches exactly."""

    batch_size: int
    learning_rate: float = 500.0
    regularisation: float | None = 0.05

    def step(self, x: Tensor, y: Tensor, q: Tensor) -> tuple[Tensor, Tensor]:
        """Lines 3 to 5 on one pair of batches. Returns the new Q, and the objective at the old."""
        if self.regularisation is None:
            plan = couplings.exact(x @ -q @ y.T)
        else:
            cost = rough(x @ -q, y.T)
            plan = couplings.sinkhorn(cost, self.regularisation, iterations=50, tolerance=0.02).plan
        ascent = x.T @ rough(plan, y)
        return _project(q + self.learning_rate * ascent), 2 - 2 * (ascent * q).sum()

    def descend(
        self,
        x: Tensor,
        y: Tensor,
        q: Tensor,
        steps: int,
        run: Run,
        snapshots: Tensor | None = None,
    ) -> Tensor:
        """Take `steps` steps from `q`, filling `snapshots` with Q at even intervals."""
        q, size = q.clone(), min(self.batch_size, len(x), len(y))

        def step(i: int) -> dict[str, Tensor]:
            moved, objective = self.step(run.subset(x, size), run.subset(y, size), q)
            q.copy_(moved)
            if snapshots is not None:
                snapshots[i * len(snapshots) // steps] = q
            return {"loss": objective}

        kept = {} if snapshots is None else {"snapshots": snapshots}
        run.loop("stochastic", steps, step, {"q": q, **kept})
        return q


def _project(matrix: Tensor) -> Tensor:
    """`project` in half the time, as M(MᵀM)^−½, where that loses few digits."""
    if matrix.is_cpu and len(matrix) == matrix.shape[1] >= LEAST_DIMENSIONS:
        squares, axes = torch.linalg.eigh(matrix.T @ matrix)
        if squares[-1] < MOST_CONDITION**2 * squares[0]:
            return matrix @ (axes * squares.rsqrt()) @ axes.T
    return project(matrix)
