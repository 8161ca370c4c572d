"""Which group of one space is which group of another, where they share no coordinates."""

import itertools
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from unpaired.transport.classes import UNKNOWN
from unpaired.transport.groups import find_groups, nearest, reduced
from unpaired.transport.sampling import subsample

MOST_GROUPS = 7
SHAPE_NOISE = 0.07  # Of the logarithm of the distance between two groups, from space to space.
SIZE_NOISE, SIZE_CHANGE = 0.05, 1.0  # The same for a group's size, if it is kept and if not.
CHANGED = 0.2  # The share of groups that are expected to change their size.


@dataclass(frozen=True)
class Correspondence:
    """For each side, each row's number among the matched groups, or `UNKNOWN`.

    `lead` is the logarithm of how much likelier this matching is than the next one.
    """

    classes: tuple[Tensor, Tensor]
    lead: float


def match_groups(x: Tensor, y: Tensor) -> Correspondence | None:
    """The matching that best keeps the distances between groups and the sizes of most of them.

    There is none unless both sides fall into groups. Only the largest few are matched.
    """
    sides = [_Groups(rows) for rows in (x, y)]
    few, many = sorted(sides, key=lambda side: len(side.sizes))
    if (count := len(few.sizes)) < 2:
        return None
    orders = torch.tensor(list(itertools.permutations(range(len(many.sizes)), count)))
    i, j = torch.triu_indices(count, count, 1)
    shapes = many.distances[orders[:, i], orders[:, j]] - few.distances[i, j]
    misfit = ((shapes - shapes.mean(1, keepdim=True)) / SHAPE_NOISE).square().sum(1) / 2
    scores = _kept_sizes(few.sizes, many.sizes[orders]) - misfit
    best = scores.topk(2)
    numbers = torch.full((int(many.of_rows.max()) + 1,), UNKNOWN)
    numbers[orders[best.indices[0]]] = torch.arange(count)
    own = few.of_rows.where(few.of_rows < count, UNKNOWN)
    other = numbers.to(own)[many.of_rows]
    classes = (own, other) if few is sides[0] else (other, own)
    return Correspondence(classes, float(best.values[0] - best.values[1]))


class _Groups:
    """The groups of the rows' directions, with their sizes and log distances on the CPU."""

    def __init__(self, rows: Tensor) -> None:
        (points,) = reduced(functional.normalize(rows.float()))
        (some,) = subsample([points])
        centre = some.mean(0)
        # Groups stand out as an alignment sees them, but centring depends on their sizes.
        groups = find_groups(functional.normalize(some - centre))
        self.of_rows = groups[nearest(points, some, 1)[:, 0]]
        self.sizes = groups.bincount()[:MOST_GROUPS].float().cpu()
        # Medians, since the stray rows of other groups would draw a small one's mean inwards.
        centres = torch.stack(
            [some[groups == n].median(0).values for n in range(len(self.sizes))]
        ).cpu()
        self.distances = torch.cdist(centres, centres).clamp(min=1e-9).log()


def _kept_sizes(own: Tensor, others: Tensor) -> Tensor:
    """The log likelihood of each row of `others`, if most are a common multiple of `own`."""
    ratios = (others / own).log()
    noise = (1 / own + 1 / others + SIZE_NOISE**2).sqrt()[:, None]
    changes = ratios[:, None] - ratios[:, :, None]  # Each ratio is tried as the common one.
    kept = (1 - CHANGED) * (-(changes / noise).square() / 2).exp() / noise
    changed = CHANGED * (-(changes / SIZE_CHANGE).square() / 2).exp() / SIZE_CHANGE
    return (kept + changed + 1e-30).log().sum(2).amax(1)
