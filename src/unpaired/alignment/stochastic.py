"""Algorithm 1 of the slides: stochastic optimisation of Wasserstein Procrustes."""

from dataclasses import dataclass

from torch import Tensor

from unpaired.alignment.orthogonal import project
from unpaired.training.loop import Run
from unpaired.transport import couplings


@dataclass(frozen=True)
class Stochastic:
    """`regularisation` is Sinkhorn's; None matches exactly."""

    batch_size: int
    learning_rate: float = 500.0
    regularisation: float | None = 0.05

    def step(self, x: Tensor, y: Tensor, q: Tensor) -> tuple[Tensor, Tensor]:
        """Lines 3 to 5 on one pair of batches. Returns the new Q, and the objective at the old."""
        cost = x @ -q @ y.T
        if self.regularisation is None:
            plan = couplings.exact(cost)
        else:
            plan = couplings.sinkhorn(cost, self.regularisation, iterations=50, tolerance=0.02).plan
        ascent = x.T @ (plan @ y)
        return project(q + self.learning_rate * ascent), 2 - 2 * (ascent * q).sum()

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
