"""Choosing between maps for search by how they treat known pairs that they were not fitted on."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from unpaired.alignment.overlap import Pair
from unpaired.training.loop import Run
from unpaired.transport.copies import first_directions
from unpaired.transport.neighbours import search
from unpaired.transport.normalisation import uncentred

FOLDS, FEWEST_PAIRS, ENOUGH_HELD = 5, 10, 400
NEIGHBOURHOOD = 10
NEAR = 0.95  # A cosine with the partner that counts as finding it, where rows lie denser than that.
DOUBLINGS = 3  # Of the pairs, for which a forecast is made.


@dataclass(frozen=True)
class Candidate:
    """A rotation Q (d, e), and unless it is the map itself, `stretched(reverse)` is."""

    name: str
    q: Tensor
    stretched: Callable[[bool], Tensor] | None = None


Candidates = Callable[[Pair], Iterator[Candidate]]  # Fitted to known pairs, the simplest first.


def best_candidate(
    candidates: Candidates,
    known: Pair,
    index: Tensor,
    centre: Tensor,
    run: Run,
    *,
    pull: float,
    folds: int,
) -> Candidate:
    """The candidate that searches best with left-out pairs, fitted to all of them.

    Its scores on those go into the run's findings, as `cross_validation`.

    Args:
        known: partners, as (k, d) and (k, e).
        index, centre: the (m, e) targets, and the centre that was taken out of them.
        pull: the share of that centre which a stretched map's outputs get.
        folds: how many of the five folds can be afforded.
    """
    sources = first_directions(known[0]).unique(return_inverse=True)[1]
    if (count := int(sources.max()) + 1) < FEWEST_PAIRS:
        return [*candidates(known)][-1]
    ranks, size = run.permutation(count)[sources], min(math.ceil(count / FOLDS), ENOUGH_HELD)
    starts = range(0, min(count, ENOUGH_HELD), size)[:folds]
    held = [(ranks >= start) & (ranks < start + size) for start in starts]
    index = uncentred(index, centre)

    def scores(candidate: Candidate, out: Tensor) -> Tensor:
        matrix = candidate.stretched(False) if candidate.stretched else candidate.q
        directions, partners = functional.normalize(known[0][out] @ matrix), known[1][out]
        outputs = uncentred(directions, pull * centre if candidate.stretched else centre)
        found, kept = neighbours_kept(outputs, uncentred(partners, centre), index)
        return torch.stack([found | ((directions * partners).sum(1) >= NEAR), kept], dim=1)

    def fitted(name: str, kept: Tensor) -> Candidate:
        return next(c for c in candidates((known[0][kept], known[1][kept])) if c.name == name)

    each = defaultdict[str, list[Tensor]](list)
    for out in held:
        for candidate in candidates((known[0][~out], known[1][~out])):
            each[candidate.name].append(scores(candidate, out))
    means = {name: (100 * torch.cat(own).mean(0)).tolist() for name, own in each.items()}
    best = max(means, key=lambda name: means[name][1])
    halved = torch.cat([scores(fitted(best, ~out & (ranks % 2 == 0)), out) for out in held])
    findings: dict[str, Any] = {
        "picked": best,
        "held": len(halved),
        "found": means[best][0],
        "neighbourhood": {name: own[1] for name, own in means.items()},
        "forecast": _forecast(100 * float(halved[:, 1].mean()), means[best][1], count, size),
    }
    run.findings["cross_validation"] = findings
    return fitted(best, ranks >= 0)


def neighbours_kept(outputs: Tensor, partners: Tensor, index: Tensor) -> Pair:
    """How (k, e) `outputs` search an (m, e) `index`, beside their `partners`. All are unit rows.

    Returns whether each ranks its partner first, and the share of the partner's ten nearest rows
    that are among its own. The partner and its copies are no part of either ten.
    """

    def nearest(rows: Tensor) -> Pair:
        cosines, places = search(rows, index, NEIGHBOURHOOD + 2)
        copies = torch.stack([(index[own] * partners).sum(1) > 1 - 1e-5 for own in places.T], 1)
        cosines, order = cosines.masked_fill(copies, -2).topk(min(NEIGHBOURHOOD, len(index) - 1))
        return cosines[:, 0], places.gather(1, order)

    (rival, found), true = nearest(outputs), nearest(partners)[1]
    kept = (true[:, :, None] == found[:, None]).any(2).float().mean(1)
    return (outputs * partners).sum(1) >= rival, kept


def _forecast(halved: float, kept: float, count: int, held: int) -> list[list[float]]:
    """[pairs, % of neighbours], if each doubling mends the share of the loss that the last did."""
    ratio = min(1.0, (100 - kept) / max(100 - halved, 1e-6))
    counts = [int(float(f"{count * 2**times:.2g}")) for times in range(1, DOUBLINGS + 1)]
    return [[n, 100 - (100 - kept) * ratio ** math.log2(n / (count - held))] for n in counts]
