"""The map for words whose spaces differ by more than a rotation, as distant languages' do."""

import torch
from torch import Tensor

from unpaired.alignment.cross_validation import FOLDS, Candidate
from unpaired.alignment.overlap import Pair
from unpaired.alignment.self_learning import unpaired_rows
from unpaired.alignment.settings import ProcrustesSettings
from unpaired.alignment.wasserstein_procrustes import project, rotated
from unpaired.training.loop import Run
from unpaired.transport.neighbours import mutual_neighbours, search

FLOOR, FLATTENING = 0.1, -0.4  # Added to each variance over their mean, and the outputs' power.
KNOWN_WEIGHT = 3.0  # Of a pair from a dictionary, where one that was found counts once.
MOST_HELD = 2000


def reweighted(
    x: Tensor, y: Tensor, q: Tensor, known: Pair, s: ProcrustesSettings, run: Run, *, sure: bool
) -> Candidate:
    """Self-learning with a linear map from the rotation Q (d, e), between X (n, d) and Y (m, e).

    Each round seeks mutual neighbours in a random half of the rows, and regresses on them, on those
    of the round before, and on the `known` partners (k, d) and (k, e). If those are `sure`, they
    count more, and Q stays if it finds more of them.
    """
    x, y = x[: 2 * s.refine_rows], y[: 2 * s.refine_rows]
    weight = KNOWN_WEIGHT if sure else 1.0
    matrix, given = q.clone(), [weight * moment for moment in _moments(*known)]
    # Each row's partner in the last two rounds, or −1.
    partners = torch.full((2, len(x)), -1, device=x.device)

    def found(rows: Tensor | slice = slice(None)) -> Pair:
        chosen = partners[:, rows]
        return x[rows][(chosen >= 0).nonzero()[:, 1]], y[chosen[chosen >= 0]]

    def step(turn: int) -> dict[str, Tensor]:
        some, others = (run.permutation(len(rows))[: (len(rows) + 1) // 2] for rows in (x, y))
        i, j = mutual_neighbours(rotated(x[some], matrix), y[others])
        partners[turn % 2] = -1
        partners[turn % 2, some[i]] = others[j]
        matrix.copy_(_regression(*map(torch.add, given, _moments(*found()))))
        return {"loss": 2 - 2 * (rotated(x[some[i]], matrix) * y[others[j]]).sum(1).mean()}

    run.loop("reweighting", 2 * s.refinements, step, {"matrix": matrix, "partners": partners})
    if sure and not _beats_rotation(known, found(unpaired_rows(x, known[0])), y, run):
        return Candidate("rotation", q)
    xx, xy, yy = map(torch.add, given, _moments(*found()))
    matrices = _regression(xx, xy, yy), _regression(yy, xy.T, xx)
    return Candidate("reweighted", q, matrices.__getitem__)


def _moments(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    return a.T @ a, a.T @ b, b.T @ b


def _regression(xx: Tensor, xy: Tensor, yy: Tensor) -> Tensor:
    """Whiten both sides, rotate, and weigh each axis by its correlation, from the pairs' moments.

    That is ridge regression onto the whitened target. Most of the whitening is kept, since the
    target's strong axes count once more in every cosine with one of its rows.
    """
    ridge = FLOOR * xx.diagonal().mean() * torch.eye(len(xx), device=xx.device)
    variances, axes = torch.linalg.eigh(yy)
    scales = (variances.clamp(min=0) / variances.mean() + FLOOR) ** FLATTENING
    return torch.linalg.solve(xx + ridge, xy) @ (axes * scales) @ axes.T


def _beats_rotation(known: Pair, found: Pair, y: Tensor, run: Run) -> bool:
    """Whether the regression finds as many left-out `known` pairs as a rotation, but for chance.

    The more of them the rotation misses, the likelier it is that no rotation fits.
    """
    whole = [KNOWN_WEIGHT * a + b for a, b in zip(_moments(*known), _moments(*found))]
    held, ours, theirs = run.permutation(len(known[0]))[:MOST_HELD], 0, 0
    for a, b in zip(*(rows[held].chunk(FOLDS) for rows in known)):
        xx, xy, yy = (own - KNOWN_WEIGHT * part for own, part in zip(whole, _moments(a, b)))
        ours += hits(rotated(a, _regression(xx, xy, yy)), b, y)
        theirs += hits(rotated(a, project(xy)), b, y)
    return ours + (len(held) - theirs) ** 0.5 > theirs


def hits(mapped: Tensor, partners: Tensor, y: Tensor) -> int:
    """How many of the (k, e) `mapped` rows have no row of Y (m, e) nearer than their `partners`."""
    return int(((mapped * partners).sum(1) >= search(mapped, y, 1)[0][:, 0] - 1e-5).sum())
