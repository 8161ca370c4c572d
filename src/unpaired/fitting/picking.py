"""Score candidate maps on the same unseen rows, and pick the simplest that is good enough."""

from collections.abc import Sequence

import torch
from torch import Tensor

from unpaired.core.console import announce
from unpaired.core.errors import InputError
from unpaired.core.limits import FEWEST_ROWS
from unpaired.maps import thinned
from unpaired.model.domain import Link
from unpaired.problem import Problem
from unpaired.spaces import space_of
from unpaired.transport.discrepancies import energy_distance

HALVES = 20  # A score varies between random halves of the rows by about its standard error.
CLEAR = 2.0  # By how many of those a later candidate must be better.


def pick(links: Sequence[Link], unseen: Problem) -> tuple[int, dict[str, float]]:
    """The first link that none clearly beats, and each method's score, which is lower if better.

    With pairs, that is the mean squared distance of outputs from their partners. Otherwise it is
    the energy distance between the outputs and the target.
    """
    scores = [_scores(link, _compared(links[-1], unseen)) for link in links]
    means = {link.map.name: float(own.mean()) for link, own in zip(links, scores)}
    listed = ", ".join(f"{name} {score:.3g}" for name, score in means.items())
    number = first_unbeaten(scores)
    announce(f"Picked {links[number].map.name}, by these errors on unseen rows: {listed}.")
    return number, means


def first_unbeaten(scores: Sequence[Tensor], slight: float = 0.0, clear: float = CLEAR) -> int:
    """Of scores on the same random halves, the first that is not `clear`ly behind the best."""
    behind = torch.stack(list(scores)) - min(scores, key=lambda own: float(own.mean()))
    return int((behind.mean(1) <= (clear * behind.std(1)).clamp(min=slight)).int().argmax())


def _compared(link: Link, unseen: Problem) -> Problem:
    """The rows that should match: partners in one order, or else groups in equal proportions."""
    if unseen.pairs is not None:
        return Problem(
            unseen.source[unseen.pairs[:, 0]], unseen.target[unseen.pairs[:, 1]], unseen.pairs
        )
    if min(map(len, unseen.domains)) < FEWEST_ROWS:
        raise InputError("--method: there are too few rows to compare methods on. Name one.")
    shares = link.map.shares(unseen)
    return unseen.among(*thinned(shares)) if shares else unseen


@torch.no_grad()
def _scores(link: Link, problem: Problem) -> Tensor:
    """The score on each of the same random halves."""
    project, random = space_of(link.map).project, torch.Generator().manual_seed(0)
    outputs, target = (
        project(link.map.move(problem.source)).double(),
        project(problem.target).double(),
    )

    def half(rows: Tensor) -> Tensor:
        return rows[torch.randperm(len(rows), generator=random)[: (len(rows) + 1) // 2]]

    if problem.pairs is not None:
        errors = (outputs - target).square().sum(1)
        return torch.stack([half(errors).mean() for _ in range(HALVES)])
    return torch.stack([energy_distance(half(outputs), half(target)) for _ in range(HALVES)])
