"""Iterative closest point with cycles (Hoshen and Wolf, 2018), a baseline of the slides."""

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor

from unpaired.alignment.orthogonal import procrustes
from unpaired.alignment.reduction import Reduction
from unpaired.maps._aligner import Aligner, AlignerSettings
from unpaired.training.loop import Run
from unpaired.transport.costs import squared_distances


class ICPSettings(AlignerSettings):
    words: PositiveInt = 5000
    components: PositiveInt = 50
    restarts: PositiveInt = 500
    steps: PositiveInt = 100
    cycle: NonNegativeFloat = 0.1


class ICP(Aligner[ICPSettings]):
    """Starts from the identity between principal axes, whose signs and sample vary by restart.

    The restart that ends closest gives its mutual neighbours to Procrustes in the full spaces.
    """

    name = "icp"
    settings_class = ICPSettings

    def _align(self, x: Tensor, y: Tensor, known: tuple[Tensor, Tensor] | None, run: Run) -> Tensor:
        s = self.settings
        components = min(s.components, x.shape[1], y.shape[1])
        lowest, best = x.new_tensor(torch.inf), x.new_zeros(x.shape[1], y.shape[1])

        def project(rows: Tensor) -> Tensor:
            sample = run.batch(rows[: s.words], s.words)
            points = rows[: s.words] @ Reduction.fit(sample, components, 0).axes
            # An axis has no sign of its own. Skew suggests one, and where it is faint, chance does.
            skew = (points / points.std(0)).pow(3).mean(0) + 0.1 * run.normal(components)
            return points * skew.sign()

        def restart(i: int) -> dict[str, Tensor]:
            loss, forward, back = self._iterate(project(x), project(y))
            if loss < lowest:
                (mutual,) = torch.where(back[forward] == torch.arange(len(forward)).to(back))
                best.copy_(procrustes(x[mutual], y[forward[mutual]]))
                lowest.copy_(loss)
            return {"loss": loss}

        run.loop("icp", s.restarts, restart, {"lowest": lowest, "best": best})
        return self._refine(x, y, best, run)

    def _iterate(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Alternate closest points with least squares for both maps. Returns loss and partners."""
        there, home = torch.eye(x.shape[1]).to(x), torch.eye(x.shape[1]).to(x)
        for _ in range(self.settings.steps):
            to_x, to_y = (
                squared_distances(x, y @ home).min(1),
                squared_distances(y, x @ there).min(1),
            )
            there = self._solve(x[to_y.indices], y, home)
            home = self._solve(y[to_x.indices], x, there)
        return to_x.values.mean() + to_y.values.mean(), to_x.indices, to_y.indices

    def _solve(self, partners: Tensor, points: Tensor, other: Tensor) -> Tensor:
        """The T that minimises |partners T − points|² + cycle |points other T − points|²."""
        round_trip, cycle = points @ other, self.settings.cycle
        gram = partners.T @ partners + cycle * round_trip.T @ round_trip
        return torch.linalg.pinv(gram, hermitian=True) @ (partners + cycle * round_trip).T @ points
