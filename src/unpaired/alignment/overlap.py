"""How well a rotation lays two clouds over each other, measured with no dictionary."""

from functools import cached_property

from torch import Tensor

from unpaired.alignment import starts
from unpaired.alignment.reduction import Reduction
from unpaired.alignment.wasserstein_procrustes import procrustes, project, rotated
from unpaired.alignment.wasserstein_procrustes import stochastic_optimisation as optimise
from unpaired.training.loop import Run
from unpaired.transport.discrepancies import separation
from unpaired.transport.neighbours import mutual_neighbours, search
from unpaired.transport.sampling import subsample

LEAST_CLOSENESS = 0.33
PROMISING = 0.8 * LEAST_CLOSENESS  # Before the refinement.
LEAST_AGREEMENT = 0.25
TWIN_CLOSENESS = 1.5  # Partners this much nearer than neighbours need no second opinion.
LEAST_DETAIL = 12  # In fewer dimensions an outline fixes everything, so agreement proves nothing.
MIXED_CLOSENESS, MIXED_SEPARATION = 0.85, 0.3  # As between two samples of one distribution.
PAIRED_ROWS, PROBES = 6000, 600

Pair = tuple[Tensor, Tensor]


class Overlap:
    """X (n, d) and Y (m, d) under Q (d, d), as seen from `probes`: by default, random rows of each.

    Attributes:
        across, within: each side's probes' best cosines with the other side, and with their own.
    """

    def __init__(self, x: Tensor, y: Tensor, q: Tensor, run: Run, probes: Pair | None = None):
        self.x, self.y, self.q, self.run = x, y, q, run
        self.probes = probes or (run.subset(x, PROBES), run.subset(y, PROBES))
        self.across = self._best_cosines(q)
        self.within = [search(own, rows, 2)[0][:, -1] for own, rows in zip(self.probes, (x, y))]
        self._chance = _mean(self._best_cosines(starts.random(x, y, run)))

    @cached_property
    def closeness(self) -> float:
        """How near probes come to the other cloud: 0 as under a random Q, 1 as to their own."""
        return self._scaled(self.across)

    def closeness_under(self, q: Tensor) -> float:
        return self._scaled(self._best_cosines(q))

    def agreement_after(self, *stages: int) -> float:
        """The share of nearest neighbours that a restart from the mere outline of Q finds again.

        The detail of a true alignment lies in the data and comes back. That of a false one does
        not. The restart takes `stages` of steps of algorithm 1, until half of them are found.
        """
        x, y, q, run, probes = self.x, self.y, self.q, self.run, self.probes[0]
        outline = starts.centres(x, max(1, min(50, len(q) // 3)), run, iterations=4)
        restart = project(outline.T @ outline @ q + 0.01 * starts.random(x, y, run))
        first = search(probes @ q, y, 1)[1]
        for steps in stages:
            restart = optimise(x, y, restart, run, steps=steps, batch_size=700)
            if (share := float((first == search(probes @ restart, y, 1)[1]).float().mean())) >= 0.5:
                break
        return share

    def _best_cosines(self, q: Tensor) -> list[Tensor]:
        sides = (self.probes[0] @ q, self.y), (self.probes[1] @ q.T, self.x)
        return [search(probes, rows, 1)[0][:, 0] for probes, rows in sides]

    def _scaled(self, cosines: list[Tensor]) -> float:
        # In a cloud with no structure, its own rows are no nearer than chance.
        span = max(_mean(self.within) - self._chance, 0.4 * (1 - self._chance), 1e-6)
        return (_mean(cosines) - self._chance) / span


def is_solved(x: Tensor, y: Tensor, q: Tensor, run: Run) -> bool:
    """Whether Q (d, e) seems the true alignment of X (n, d) and Y (m, e), so a search may stop.

    Its pairs are refitted in few enough dimensions that wrong pairs cannot be learnt by heart.
    """
    sources, targets = mutual_neighbours(rotated(x[:PAIRED_ROWS], q), y[:PAIRED_ROWS])
    components = min(128, x.shape[1], y.shape[1], max(2, min(len(x), len(y)) // 16))
    a, b = (Reduction(rows, components, 0.5)(rows) for rows in (x, y))
    overlap = Overlap(a, b, procrustes(a[sources], b[targets]), run)
    return overlap.closeness >= LEAST_CLOSENESS and (
        overlap.closeness >= TWIN_CLOSENESS
        or (overlap.closeness >= MIXED_CLOSENESS and indistinguishable(x, y, q))
        or (components >= LEAST_DETAIL and overlap.agreement_after(25, 75) >= LEAST_AGREEMENT)
    )


def indistinguishable(x: Tensor, y: Tensor, q: Tensor) -> bool:
    """Whether XQ mixes with Y as a second sample of it would."""
    a, b = subsample((x, y))
    return separation(a @ q, b)[0] <= MIXED_SEPARATION


def _mean(sides: list[Tensor]) -> float:
    return float(sides[0].mean() + sides[1].mean()) / 2
