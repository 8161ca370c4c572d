"""Gromov-Wasserstein alignment (Alvarez-Melis and Jaakkola, 2018), a baseline of the slides."""

import warnings

from pydantic import PositiveFloat, PositiveInt
from torch import Tensor

from unpaired.alignment.wasserstein_procrustes import project
from unpaired.core.errors import ConvergenceWarning
from unpaired.maps._aligner import Aligner, AlignerSettings
from unpaired.training.loop import Run
from unpaired.transport.couplings import sinkhorn

SINKHORN_ITERATIONS = 1000
SETTLED = 1e-3  # The relative change of XᵀPY in one step at which the search ends.


class GromovWassersteinSettings(AlignerSettings):
    words: PositiveInt = 20_000
    """How many leading rows of each side are coupled. Memory is 8 bytes for each pair of them."""
    steps: PositiveInt = 300
    """The most steps. The search ends sooner once the plan has settled."""
    regularisation: PositiveFloat = 5e-4
    """Weight of the plan's entropy."""


class GromovWasserstein(Aligner[GromovWassersteinSettings]):
    """An entropic plan P couples the two matrices of cosine distances; Procrustes follows.

    The distances, 1 − XXᵀ and 1 − YYᵀ over their means, are never formed. Their rank is that of
    the vectors, so a step needs only XᵀPY from the one before it, and costs n²d rather than n³.
    """

    name = "gromov_wasserstein"
    settings_class = GromovWassersteinSettings

    def _align(self, x: Tensor, y: Tensor, known: tuple[Tensor, Tensor] | None, run: Run) -> Tensor:
        s = self.settings
        a, b = x[: s.words], y[: s.words]
        moment = a.mean(0).outer(b.mean(0))  # XᵀPY of the uniform plan.
        potential = b.new_zeros(len(b))  # Of the last plan, from which the solver starts.
        change, capped = a.new_ones(()), a.new_zeros(())

        def step(i: int) -> dict[str, Tensor]:
            cost = _gradient(a, b, moment).sub_(potential)
            solved = sinkhorn(cost, s.regularisation, iterations=SINKHORN_ITERATIONS)
            potential.add_(solved.g - solved.g.mean())
            following = a.T @ solved.plan @ b
            change.copy_(following.dist(moment) / following.norm().clamp(min=1e-30))
            capped.add_(not solved.converged)
            moment.copy_(following)
            return {"loss": _distortion(a, b, moment)}

        state = {"moment": moment, "potential": potential, "change": change, "capped": capped}
        run.loop("gromov_wasserstein", s.steps, step, state, lambda: bool(change <= SETTLED))
        if capped:
            _warn(
                f"Sinkhorn's solver reached its cap of {SINKHORN_ITERATIONS} iterations in "
                f"{int(capped)} of the steps, so their plans are approximate. Raise regularisation."
            )
        if change > SETTLED:
            _warn(f"the plan was still changing after {s.steps} steps. Raise steps.")
        return self._refine(x, y, project(moment), run)


def _mean_distance(rows: Tensor) -> Tensor:
    return (1 - rows.mean(0).square().sum()).clamp(min=1e-6)


def _gradient(x: Tensor, y: Tensor, moment: Tensor) -> Tensor:
    """Of the distortion by P, less terms of one row or one column, which change no plan."""
    return x @ (moment * (-4 / _mean_distance(x) / _mean_distance(y))) @ y.T


def _distortion(x: Tensor, y: Tensor, moment: Tensor) -> Tensor:
    """Σ (Cᵢₖ − Dⱼₗ)² Pᵢⱼ Pₖₗ for the scaled distances C and D, from `moment` = XᵀPY."""
    u, v = _mean_distance(x), _mean_distance(y)
    within_x = (2 * u - 1 + (x.T @ x / len(x)).square().sum()) / u**2
    within_y = (2 * v - 1 + (y.T @ y / len(y)).square().sum()) / v**2
    return within_x + within_y - 2 * (u + v - 1 + moment.square().sum()) / (u * v)


def _warn(message: str) -> None:
    warnings.warn(f"gromov_wasserstein: {message}", ConvergenceWarning, stacklevel=2)
