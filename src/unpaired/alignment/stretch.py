"""The map for search: a rotation between documents, which have no true partners, and a stretch."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from unpaired.alignment.overlap import PROMISING, Overlap, Pair, indistinguishable
from unpaired.alignment.wasserstein_procrustes import procrustes, project, rotated
from unpaired.training.loop import Run
from unpaired.transport.couplings import sinkhorn
from unpaired.transport.neighbours import mutual_neighbours, search
from unpaired.transport.wide import principal_axes

ROUNDS, BLOCK_ROWS, MOST_BLOCKS = 3, 6000, 2  # More rounds drift away from the true map.
EPSILON, WHITENING = 0.03, 0.15
PLAN_WEIGHT, PAIR_WEIGHT, PRIOR_WEIGHT = 1000.0, 0.2, 0.25
FLOOR = 0.3  # Added to each variance, over their mean, before it is raised to a power.
SOURCE_POWER, TARGET_POWER, FLATTENING = -0.25, 0.35, -0.3
RIDGE = 7.0
SHARED_AXES = 8.0  # Standard deviations beyond chance.
PAIRS_TO_START = 2  # Known pairs for each dimension, from which on they give a fair rotation.
MUTUAL, MUTUAL_DOCUMENTS = 0.55, 0.85  # Shares of rows that are the nearest to their own nearest.
SAME_ANGLES = 0.95
COMPARED = 1000  # Rows on which those are measured.


class Covariance:
    """That of (n, d) centred rows, as its axes and its variances over their mean."""

    def __init__(self, rows: Tensor) -> None:
        variances, self.axes = principal_axes(rows, rows.shape[1])
        self.variances = variances.clamp(min=0) / variances.mean()

    def power(self, exponent: float) -> Tensor:
        return (self.axes * (self.variances + FLOOR) ** exponent) @ self.axes.T


def fit_for_search(
    clouds: Pair,
    centres: Pair,
    known: Pair | None,
    find_rotation: Callable[[], Tensor],
    run: Run,
    *,
    refine_rows: int,
    documents: bool,
    always: bool,
) -> tuple[Tensor, Pair | None]:
    """Q (d, e), and a matrix for each direction, or None where Q alone does as well.

    Args:
        clouds, centres: X (n, d) and Y (m, e), and the centres that were taken out of them.
        known: partners, as (k, d) and (k, e).
        find_rotation: the usual way to Q, which is called only if no quicker one works.
        refine_rows: how many leading rows are searched for partners.
        documents: whether the rows are documents rather than words.
        always: give the matrices even where Q would do.
    """
    x, y = clouds
    covariances = Covariance(x), Covariance(y)
    q, settled = None, False
    if _share_axes(*covariances):
        q = _settle(clouds, covariances, torch.eye(x.shape[1]).to(x), known, run, rough=False)
        settled = Overlap(x, y, q, run).closeness >= PROMISING
    if q is None or not settled:
        q = procrustes(*known) if known and _enough_pairs(known) else find_rotation()
    same = indistinguishable(x, y, q) if known is None else _same_angles(*known)
    unlisted = known is None or 2 * len(known[0]) < min(len(x), len(y))
    # Two vocabularies share most of their words. Two sets of documents must share nearly all,
    # since a search can make half of any such rows each other's nearest.
    least = MUTUAL_DOCUMENTS if documents else MUTUAL
    partners = unlisted and not same and _mutual_share(rotated(x, q), y) >= least
    # Nothing is gained where the spaces are alike, and a vocabulary's rows have exact partners.
    if (same or (partners and not documents)) and not always:
        return find_rotation() if settled or _enough_pairs(known) else q, None
    if partners:
        i, j = mutual_neighbours(rotated(x[:refine_rows], q), y[:refine_rows])
        known = x[i], y[j]
    if not settled or partners:
        q = _settle(clouds, covariances, q, known, run, rough=not _enough_pairs(known))
    ahead = _stretched(x, covariances, q, known, centres[1])
    return q, (ahead, _stretched(y, covariances[::-1], q.T, known and known[::-1], centres[0]))


def _settle(
    clouds: Pair,
    covariances: tuple[Covariance, Covariance],
    prior: Tensor,
    known: Pair | None,
    run: Run,
    *,
    rough: bool,
) -> Tensor:
    """The slides' objective with one soft plan over all rows, from near the rotation `prior`.

    A `rough` one, which a search has only just found, is left behind and gets twice the rounds.
    """
    whiteners = [covariance.power(-WHITENING) for covariance in covariances]

    def whitened(sides: Pair) -> list[Tensor]:
        return [functional.normalize(rows @ matrix) for rows, matrix in zip(sides, whiteners)]

    anchor = (0 if rough else PRIOR_WEIGHT) * prior
    if known is not None:
        sources, targets = whitened(known)
        anchor = anchor + PAIR_WEIGHT * sources.T @ targets
    q = project(_towards_pairs(prior / 2, known))
    blocks = min(MOST_BLOCKS, max(1, min(map(len, clouds)) // BLOCK_ROWS))

    def step(i: int) -> dict[str, Tensor]:
        ascent = torch.zeros_like(q)
        for _ in range(blocks):
            a, b = whitened((run.subset(clouds[0], BLOCK_ROWS), run.subset(clouds[1], BLOCK_ROWS)))
            cost = functional.normalize(a @ -q) @ b.T
            ascent += a.T @ (sinkhorn(cost, EPSILON, iterations=3).plan @ b) / blocks
        q.copy_(project(PLAN_WEIGHT * ascent + anchor))
        return {"loss": 2 - 2 * (ascent * q).sum()}

    run.loop("soft plan", 2 * ROUNDS if rough else ROUNDS, step, {"q": q})
    return q


def _stretched(
    rows: Tensor, covariances: tuple[Covariance, ...], q: Tensor, known: Pair | None, end: Tensor
) -> Tensor:
    """The matrix for searching one side with `rows` of the other, from the rotation between them.

    It trades the first side's strong axes for the second's. Those count once more in every product
    with a stored vector, so the outputs are left flatter than the second side's own rows.
    """
    matrix = covariances[0].power(SOURCE_POWER) @ q @ covariances[1].power(TARGET_POWER)
    matrix = matrix / (rows[:2000] @ matrix).norm(dim=1).mean()
    matrix = _towards_pairs(matrix, known) @ covariances[1].power(FLATTENING)
    # Every real row lies far along the centre, so outputs that differ along it would be hubs.
    centre = functional.normalize(end, dim=0)
    return matrix - torch.outer(matrix @ centre, centre)


def _towards_pairs(prior: Tensor, known: Pair | None) -> Tensor:
    """Ridge regression on the known pairs, which shrinks towards `prior`."""
    if known is None:
        return prior
    x, y = known
    gram = x.T @ x + RIDGE * torch.eye(x.shape[1], device=x.device)
    return prior + torch.linalg.solve(gram, x.T @ (y - x @ prior))


def _share_axes(a: Covariance, b: Covariance) -> bool:
    """Whether two spaces partly share their coordinates, as models from one ancestor do."""
    if len(a.axes) != len(b.axes):
        return False
    first, second = (one.power(0.25).triu(1).flatten() for one in (a, b))
    cosine = float(functional.cosine_similarity(first, second, dim=0))
    return cosine * len(a.axes) / 2**0.5 > SHARED_AXES


def _enough_pairs(known: Pair | None) -> bool:
    return known is not None and len(known[0]) >= PAIRS_TO_START * min(k.shape[1] for k in known)


def _mutual_share(x: Tensor, y: Tensor) -> float:
    """The share of the smaller side's rows that are the nearest to their own nearest."""
    a, b = sorted((x, y), key=len)
    probes = torch.arange(0, len(a), len(a) // COMPARED + 1, device=a.device)
    returned = search(b[search(a[probes], b, 1)[1][:, 0]], a, 1)[1][:, 0]
    return float((returned == probes).float().mean())


def _same_angles(x: Tensor, y: Tensor) -> bool:
    """Whether known partners lie at the same angles to each other on both sides."""
    a, b = ((rows[:COMPARED] @ rows[:COMPARED].T).fill_diagonal_(0).flatten() for rows in (x, y))
    return float(functional.cosine_similarity(a, b, dim=0)) >= SAME_ANGLES
