"""What a map makes of known classes and of unequal groups, before its own fit."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from unpaired.alignment.grouping import match_groups
from unpaired.core.errors import InputError
from unpaired.core.limits import FEWEST_ROWS
from unpaired.problem import PER_ROW, Problem
from unpaired.transport import classes, proportions
from unpaired.transport.classes import UNKNOWN
from unpaired.transport.overlay import Overlay
from unpaired.transport.proportions import Shares
from unpaired.transport.sampling import generator

BothShares = tuple[Shares, Shares]


def known_classes(problem: Problem) -> tuple[Tensor, Tensor] | None:
    """A class for every row, if each side has enough labels of its own for that."""
    if problem.labels is None:
        return None
    s, t = problem.labels
    if not (classes.covers(s, t) and classes.covers(t, s)):
        return None
    if not torch.isin(s[s != UNKNOWN], t).any():
        raise InputError(
            "--labels: the two sides have no class in common. Spell the classes alike on both."
        )
    return classes.propagate_labels(problem.source, s), classes.propagate_labels(problem.target, t)


def shares_in_one_space(problem: Problem) -> BothShares | None:
    """How the rows count, unless all count alike. Classes on both sides settle that themselves."""
    if problem.balanced:
        return None
    if known := known_classes(problem):
        return proportions.of_classes(*known)
    if problem.balanced is None:
        return None
    overlay = Overlay.of(problem.domains, 1, generator())
    return proportions.of_cells(
        *(overlay.cells(rows).to(problem.source.device) for rows in overlay.outputs)
    )


def shares_in_two_spaces(problem: Problem) -> BothShares | None:
    """The same where no coordinates are shared. Both sides' groups then have the same numbers."""
    if known := known_classes(problem):
        return proportions.of_classes(*known)
    if problem.labels is not None:
        raise InputError(
            "--labels: an alignment needs classes on both sides. If the sides share their "
            "coordinates, add --method matching or --method barycentric."
        )
    if problem.balanced is not False or not (found := match_groups(*problem.domains)):
        return None
    spare = int(found.classes[0].max()) + 1  # Each side's other rows become a class of their own.
    first, second = (own.where(own != UNKNOWN, spare + n) for n, own in enumerate(found.classes))
    return proportions.of_classes(first, second)


def evened(problem: Problem, shares: BothShares, random: torch.Generator) -> Problem:
    """The balanced problem that stands for an unbalanced one.

    Rows are repeated or dropped by their weights. A group with no counterpart gets a copy of
    itself on the other side, shifted as the domains are, so that it stays apart both ways.
    """
    shift = shares[1].mean(problem.target) - shares[0].mean(problem.source)
    picks = [side.resampled(random) for side in shares]
    lone = [side.lone.nonzero()[:, 0] for side in shares]
    # The copies must be the same share of each side, so the smaller side repeats its rows.
    count = max(map(len, picks))
    picks = [_stretched(pick, count) for pick in picks]
    lone = [
        _stretched(own, len(own) * count // int((~s.lone).sum())) for own, s in zip(lone, shares)
    ]

    def joined(x: Tensor, y: Tensor, move: Tensor | None = None) -> tuple[Tensor, Tensor]:
        only_x, only_y = x[lone[0]], y[lone[1]]
        there, back = (only_x, only_y) if move is None else (only_x + move, only_y - move)
        return torch.cat([x[picks[0]], only_x, back]), torch.cat([y[picks[1]], there, only_y])

    source, target = joined(problem.source, problem.target, shift)
    known: dict[str, Any] = {
        name: joined(*both) for name in PER_ROW if (both := getattr(problem, name))
    }
    return replace(problem, source=source, target=target, balanced=True, **known)


def classified(problem: Problem) -> Problem:
    """With a class for every row, if any has one. The domains hold their groups alike."""
    if problem.labels is None:
        return problem
    if known := known_classes(problem):
        return replace(problem, labels=known)
    (x, y), (s, t) = problem.domains, problem.labels
    if (t != UNKNOWN).sum() > (s != UNKNOWN).sum():
        t = classes.propagate_labels(y, t)
        return replace(problem, labels=(classes.transfer_labels(y, t, x, s), t))
    s = classes.propagate_labels(x, s)
    return replace(problem, labels=(s, classes.transfer_labels(x, s, y, t)))


def thinned(shares: BothShares) -> tuple[Tensor, Tensor]:
    """The positions of rows that hold their groups alike, with none taken twice."""
    random = generator()
    first, second = (side.thinned(random) for side in shares)
    if min(len(first), len(second)) < FEWEST_ROWS:  # So few rows have no proportions to speak of.
        first, second = (torch.ones_like(side.groups).nonzero()[:, 0] for side in shares)
    return first, second


def _stretched(positions: Tensor, count: int) -> Tensor:
    """`count` of the positions, evenly over them."""
    return positions[torch.arange(count, device=positions.device) * len(positions) // max(1, count)]
