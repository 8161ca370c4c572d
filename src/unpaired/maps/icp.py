"""Iterative closest point with cycles (Hoshen and Wolf, 2018), a baseline of the slides."""

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional

from unpaired.alignment.reduction import Reduction
from unpaired.alignment.wasserstein_procrustes import procrustes
from unpaired.maps._aligner import Aligner, AlignerSettings
from unpaired.training.loop import Run

BATCH_SIZE = 128
BETAS = 0.5, 0.999
CACHED_ENTRIES = 2**18
SKEWED_RESTARTS = 8


class ICPSettings(AlignerSettings):
    words: PositiveInt = 5000
    """How many leading rows of each side are searched."""
    components: PositiveInt = 50
    """How many principal axes the search runs in."""
    restarts: PositiveInt = 500
    steps: PositiveInt = 100
    """Rounds of matching and descent in each restart."""
    step_rows: PositiveInt | None = None
    """How many random rows of each side a round matches. By default, all the `words`."""
    learning_rate: PositiveFloat = 0.01
    cycle: NonNegativeFloat = 0.1
    """Weight of the error of a round trip through both maps."""


class ICP(Aligner[ICPSettings]):
    """Starts from the identity between principal axes, whose signs and sample vary by restart.

    The restart that ends closest gives its mutual neighbours to Procrustes in the full spaces.
    Inside, the two sides' points and the two maps are stacked, the source's first.
    """

    name = "icp"
    settings_class = ICPSettings

    def _align(self, x: Tensor, y: Tensor, known: tuple[Tensor, Tensor] | None, run: Run) -> Tensor:
        s = self.settings
        words = min(s.words, len(x), len(y))
        components = min(s.components, x.shape[1], y.shape[1])
        # Each restart finds its axes within this wider set, which is quicker than within all.
        centred = (rows[:words] - rows[:words].mean(0) for rows in (x, y))
        sides = [rows @ Reduction(rows, 4 * components, 0).axes for rows in centred]
        lowest, best = x.new_tensor(torch.inf), x.new_zeros(x.shape[1], y.shape[1])

        def restart(i: int) -> dict[str, Tensor]:
            starts = (_random_start(rows, components, i < SKEWED_RESTARTS, run) for rows in sides)
            points = torch.stack(list(starts))
            mapped = points @ self._iterate(points, run)
            forward, back = partners = _partners(points, mapped)
            loss = (points - _across(mapped, partners)).square().sum(2).mean(1).min()
            if loss < lowest:
                (mutual,) = torch.where(back[forward] == torch.arange(words).to(back))
                best.copy_(procrustes(x[mutual], y[forward[mutual]]))
                lowest.copy_(loss)
            return {"loss": loss}

        run.loop("icp", s.restarts, restart, {"lowest": lowest, "best": best})
        return self._refine(x, y, best, run)

    def _iterate(self, points: Tensor, run: Run) -> Tensor:
        """The maps of one restart. The pairs that each map finds train the other one."""
        s = self.settings
        maps = torch.eye(points.shape[2]).to(points).repeat(2, 1, 1)
        for _ in range(s.steps):
            rows = torch.stack([run.subset(side, s.step_rows or len(side)) for side in points])
            goals = _across(points, _partners(rows, points @ maps))
            # Adam starts afresh in each round. Its large first steps shake off poor matchings.
            mean, square = torch.zeros_like(maps), torch.zeros_like(maps)
            for t, batch in enumerate(zip(rows.split(BATCH_SIZE, 1), goals.split(BATCH_SIZE, 1))):
                gradient = _gradient(maps, *batch, s.cycle)
                mean.lerp_(gradient, 1 - BETAS[0])
                square.lerp_(gradient.square(), 1 - BETAS[1])
                spread = (square / (1 - BETAS[1] ** (t + 1))).sqrt_().add_(1e-8)
                maps.addcdiv_(mean, spread, value=-s.learning_rate / (1 - BETAS[0] ** (t + 1)))
        return maps


def _random_start(rows: Tensor, components: int, by_skew: bool, run: Run) -> Tensor:
    """The rows along the principal axes of a sample of them, with a mean square of one."""
    points = rows @ Reduction(run.batch(rows, len(rows)), components, 0).axes
    # An axis has no sign of its own. Skew finds the right one quickly between near copies, but
    # two languages can be skewed in opposite ways, and then only chance does.
    standard = functional.normalize(points, dim=0) * len(points) ** 0.5
    signs = (by_skew * standard.pow(3).mean(0) + 0.1 * run.normal(components)).sign()
    return points * signs / points.square().mean().sqrt().clamp(min=1e-12)


def _gradient(maps: Tensor, rows: Tensor, goals: Tensor, cycle: float) -> Tensor:
    """Of the mean of ½|xT − goal|² + ½ cycle |xTT′ − x|², summed over both sides."""
    others, moved = maps.flip(0), rows @ maps
    missed = cycle * (moved @ others - rows)
    as_first, as_second = rows.mT @ (moved - goals + missed @ others.mT), moved.mT @ missed
    return (as_first + as_second.flip(0)) / rows.shape[1]


def _partners(rows: Tensor, mapped: Tensor) -> Tensor:
    """For each side's rows, the row of the other side that is mapped closest to it."""
    return torch.stack([_nearest(rows[side], mapped[1 - side]) for side in (0, 1)])


def _across(points: Tensor, partners: Tensor) -> Tensor:
    return torch.stack([points[1 - side][partners[side]] for side in (0, 1)])


def _nearest(queries: Tensor, rows: Tensor) -> Tensor:
    # The largest x·y − |y|²/2 is the least |x − y|.
    queries = functional.pad(queries, (0, 1), value=1.0)
    columns = torch.cat([rows.T, -rows.square().sum(1)[None] / 2])
    if not queries.is_cpu:
        return (queries @ columns).argmax(1)
    # This is most of the method's time, and with NumPy's argmax it takes half as long.
    parts = queries.split(CACHED_ENTRIES // len(rows) + 1)
    return torch.cat([torch.from_numpy((part @ columns).numpy().argmax(1)) for part in parts])
