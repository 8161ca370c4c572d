"""The flow, trained by regression on an optimal coupling."""

from typing import Literal

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from unpaired.core.errors import RunError
from unpaired.maps._euler_map import EulerMap, EulerSettings
from unpaired.maps._groups import classified
from unpaired.networks.fields import SmoothField, initialise
from unpaired.problem import Problem
from unpaired.training.loop import Run
from unpaired.training.optimise import Descent
from unpaired.transport import couplings
from unpaired.transport.copies import distinct, first_copies
from unpaired.transport.costs import Cost, FeatureDistance, Norm, squared_distances
from unpaired.transport.sampling import strided

MOST_NOISE = 0.3


class MatchingSettings(EulerSettings):
    coupling: Literal["exact", "entropic"] = "exact"
    """The solver that couples blocks of rows."""
    coupling_size: PositiveInt = 1000
    """Rows of each domain in a coupling."""
    couplings: PositiveInt = 20
    """How many couplings are computed."""
    regularisation: PositiveFloat = 0.01
    """The entropy's weight in an `entropic` coupling, relative to the costs' spread."""
    noise: NonNegativeFloat | None = None
    """Jitter around the paths, which keeps the field invertible. None: by the rows' spacing."""
    steps: PositiveInt = 3000
    """Training steps."""
    batch_size: PositiveInt = 256
    """Coupled pairs in a step."""
    learning_rate: PositiveFloat = 3e-3
    """Adam's rate at its peak."""


class MatchingMap(EulerMap[MatchingSettings]):
    """Minimises |vₖ(x + kΔt (y − x)) − (y − x)|² over pairs (x, y) drawn from optimal couplings.

    There is no adversary, and the cost needs no gradient.
    """

    name = "matching"
    settings_class = MatchingSettings
    couples_by_class = True

    def _network(self, dimensions: int) -> nn.Module:
        s = self.settings
        return initialise(SmoothField(dimensions, s.width, s.layers), s.gain)

    def _train(self, problem: Problem, run: Run) -> None:
        x, y = problem.domains
        pairs = self._couple(self._resolve_cost(problem), classified(problem), run)
        noise = self.settings.noise
        if noise is None:  # Codes of pictures lie on thin sheets, which their spacing understates.
            noise = MOST_NOISE if problem.pictures else _spacing(x)
        self.settings = self.settings.replace(noise=noise)
        s, field = self.settings, self.network
        descent = Descent(field.parameters(), s.learning_rate, s.steps)

        def step(i: int) -> dict[str, Tensor]:
            sources, targets = run.batch(pairs, s.batch_size).T
            start, velocity = x[sources], y[targets] - x[sources]
            k = run.indices(s.layers, s.batch_size)[:, None]
            on_path = start + velocity * k / s.layers + noise * run.normal(*start.shape)
            loss = (field(on_path, k) - velocity).square().mean()
            descent.descend(loss, i)
            return {"loss": loss}

        run.loop("matching", s.steps, step, {"field": field, "descent": descent})

    @torch.no_grad()
    def _couple(self, cost: Cost, problem: Problem, run: Run) -> Tensor:
        """Row numbers (source, target), drawn from the couplings of random blocks of rows."""
        x, y = problem.domains
        if isinstance(cost, FeatureDistance):
            x, y = (torch.cat([cost.features(part) for part in rows.split(128)]) for rows in (x, y))
            cost = Norm()
        s = self.settings
        count = min(s.coupling_size, len(x), len(y))
        pairs = torch.zeros(s.couplings, count, 2, dtype=torch.long, device=run.device)

        def step(i: int) -> dict[str, Tensor]:
            sources, targets = run.permutation(len(x))[:count], run.permutation(len(y))[:count]
            matrix = cost.matrix(x[sources], y[targets])
            if problem.labels is not None:
                differ = problem.labels[0][sources, None] != problem.labels[1][targets]
                matrix = matrix + (matrix.max() - matrix.min()) * differ
            plan = self._plan(matrix)
            partners = torch.multinomial(plan, 1, generator=run.generator)[:, 0]
            pairs[i] = torch.stack([sources, targets[partners]], dim=1)
            return {"cost": (plan * matrix).sum()}

        run.loop("coupling", s.couplings, step, {"pairs": pairs})
        return pairs.flatten(0, 1)

    def _plan(self, matrix: Tensor) -> Tensor:
        if self.settings.coupling == "exact":
            return couplings.exact(matrix)
        epsilon = self.settings.regularisation * max(float(matrix.std()), 1e-12)
        solution = couplings.sinkhorn(matrix, epsilon, iterations=10_000, tolerance=1e-2)
        if not solution.converged:
            raise RunError(
                "Sinkhorn did not converge. Raise regularisation, or use coupling=exact."
            )
        return solution.plan


def _spacing(rows: Tensor) -> float:
    """The distance for each dimension between near rows: the gaps that the field must bridge."""
    some = strided(rows)
    some = some[distinct(first_copies(some))]
    nearest = squared_distances(some, some).fill_diagonal_(torch.inf).amin(1)
    return min(MOST_NOISE, float(nearest.median() / rows.shape[1]) ** 0.5)
