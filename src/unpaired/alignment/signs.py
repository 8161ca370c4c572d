"""Signs, which need no dictionary, that a search has found the true alignment and may stop."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from unpaired.alignment import starts
from unpaired.alignment.orthogonal import procrustes, project, rotated
from unpaired.alignment.reduction import Reduction
from unpaired.alignment.stochastic import Stochastic
from unpaired.training.loop import Run
from unpaired.transport.index import Index
from unpaired.transport.mixing import MOST_ROWS, separation
from unpaired.transport.neighbours import mutual_neighbours, search

LEAST_CLOSENESS = 0.33
LEAST_AGREEMENT = 0.25
TWIN_CLOSENESS = 1.5  # Partners this much nearer than neighbours need no second opinion.
LEAST_DETAIL = 12  # In fewer dimensions an outline fixes everything, so agreement proves nothing.
MIXED_CLOSENESS, MIXED_SEPARATION = 0.85, 0.3  # As between two samples of one distribution.
MUTUAL, MUTUAL_DOCUMENTS = (
    0.55,
    0.85,
)  # The share of rows that are the nearest to their own nearest.
SAME_ANGLES = 0.95
PAIRED_ROWS = 6000
PROBES = 1000


@dataclass(frozen=True)
class Signs:
    closeness: float
    agreement: float
    mixed: bool

    @property
    def convincing(self) -> bool:
        confirmed = self.agreement >= LEAST_AGREEMENT or self.closeness >= TWIN_CLOSENESS
        return self.closeness >= LEAST_CLOSENESS and (confirmed or self.mixed)


def read(x: Tensor, y: Tensor, q: Tensor, run: Run) -> Signs:
    """The signs for `q` between two clouds of unit rows.

    Its pairs are refitted in few enough dimensions that wrong pairs cannot be learnt by heart.
    """
    sources, targets = mutual_neighbours(rotated(x[:PAIRED_ROWS], q), y[:PAIRED_ROWS])
    components = min(128, x.shape[1], y.shape[1], max(2, min(len(x), len(y)) // 16))
    a, b = (Reduction.fit(rows, components, 0.5)(rows) for rows in (x, y))
    reduced = procrustes(a[sources], b[targets])
    near = closeness(a, b, reduced, run)
    agreed = agreement(a, b, reduced, run) if components >= LEAST_DETAIL else 0.0
    return Signs(near, agreed, near >= MIXED_CLOSENESS and indistinguishable(x, y, q))


def have_partners(x: Tensor, y: Tensor, q: Tensor, *, documents: bool) -> bool:
    """Whether the smaller side's rows stand for items that the other holds too.

    Two vocabularies share most of their words. Two sets of `documents` must share nearly all,
    since a search can make half of any such rows each other's nearest.
    """
    a, b = sorted((rotated(x, q), y), key=len)
    probes = torch.arange(0, len(a), len(a) // PROBES + 1, device=a.device)
    returned = search(b[search(a[probes], b, 1)[1][:, 0]], a, 1)[1][:, 0]
    return float((returned == probes).float().mean()) >= (MUTUAL_DOCUMENTS if documents else MUTUAL)


def indistinguishable(x: Tensor, y: Tensor, q: Tensor) -> bool:
    """Whether the rotated cloud mixes with the other as a second sample of it would."""
    random = torch.Generator().manual_seed(0)
    a, b = (rows[torch.randperm(len(rows), generator=random)[:MOST_ROWS]] for rows in (x, y))
    return separation(a @ q, b)[0] <= MIXED_SEPARATION


def same_angles(x: Tensor, y: Tensor) -> bool:
    """Whether known partners lie at the same angles to each other on both sides."""
    first, second = (rows[:PROBES] @ rows[:PROBES].T for rows in (x, y))
    first, second = (cosines.fill_diagonal_(0).flatten() for cosines in (first, second))
    return float(functional.cosine_similarity(first, second, dim=0)) >= SAME_ANGLES


def closeness(x: Tensor, y: Tensor, q: Tensor, run: Run) -> float:
    """How near rows come to the other cloud: 0 as under a random Q, 1 as near as to their own."""
    a, b, chance = run.subset(x, PROBES), run.subset(y, PROBES), starts.random(x, y, run)
    sources, targets = Index(x), Index(y)

    def across(matrix: Tensor) -> Tensor:
        return (_cosine(a @ matrix, targets, 1) + _cosine(b @ matrix.T, sources, 1)) / 2

    floor, within = across(chance), (_cosine(a, sources, 2) + _cosine(b, targets, 2)) / 2
    # In a cloud with no structure, its own rows are no nearer than chance.
    span = torch.maximum(within - floor, 0.4 * (1 - floor)).clamp(min=1e-6)
    return float((across(q) - floor) / span)


def agreement(x: Tensor, y: Tensor, q: Tensor, run: Run) -> float:
    """The share of nearest neighbours that a restart from the mere outline of `q` finds again.

    The detail of a true alignment lies in the data and comes back. That of a false one does not.
    """
    outline = starts.centres(x, max(1, min(50, x.shape[1] // 3)), run, iterations=4)
    restart = project(outline.T @ outline @ q + 0.01 * starts.random(x, y, run))
    probes, targets = run.subset(x, PROBES), Index(y)
    first = targets.best(probes @ q, 1)[1]
    for steps in (25, 75):
        restart = Stochastic(700).descend(x, y, restart, steps, run)
        share = float((first == targets.best(probes @ restart, 1)[1]).float().mean())
        if share >= 2 * LEAST_AGREEMENT:
            break
    return share


def _cosine(queries: Tensor, rows: Index, rank: int) -> Tensor:
    return rows.best(functional.normalize(queries), rank)[0][:, -1].mean()
