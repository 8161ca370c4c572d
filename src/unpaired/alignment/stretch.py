"""The map for search: a rotation between documents, which have no true partners, and a stretch."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional

from unpaired.alignment.cross_validation import FOLDS, Candidate, best_candidate
from unpaired.alignment.overlap import PROMISING, Overlap, Pair, indistinguishable
from unpaired.alignment.search import search
from unpaired.alignment.self_learning import FEWEST_UNPAIRED, unpaired_rows
from unpaired.alignment.settings import ProcrustesSettings
from unpaired.alignment.wasserstein_procrustes import procrustes, project, rotated
from unpaired.core.processor import rough_product
from unpaired.training.loop import Run
from unpaired.transport import neighbours
from unpaired.transport.couplings import sinkhorn
from unpaired.transport.sampling import strided
from unpaired.transport.wide import principal_axes

ROUNDS, BLOCK_ROWS, MOST_BLOCKS = 4, 6000, 2  # More rounds drift away from the true map.
EPSILON, WHITENING = 0.05, 0.15
PRIOR_WEIGHT, FAINT = 0.4, 0.1  # Evidence, in units of one pair.
FLOOR = 0.3  # The least that is added to each variance, over their mean, before a power is taken.
SOURCE_POWER, FLATTENING = -0.25, -0.3
TARGET_POWERS = 0.5, 0.25  # For queries, and in reverse for rows that are stored.
RIDGE = 10.0
SHARED_AXES = 8.0  # Standard deviations beyond chance.
# Shares of rows that are the nearest to their own nearest. Two vocabularies share most of their
# words. Documents must nearly all be so, since a fit can make half of any such rows so.
MUTUAL, MUTUAL_DOCUMENTS = 0.55, 0.85
SAME_ANGLES, RIGID = 0.95, 0.985  # Their correlation, between single rows and between centres.
PAIRS_A_DIMENSION, ROWS_A_DIMENSION = 2, 8  # From which on they fix a rotation.
COMPARED = 1000  # Rows on which those are measured.
AFFORDABLE = 3e10  # Multiplications in one round of all the folds.


class Covariance:
    """That of (n, d) centred rows, as its axes and its variances over their mean."""

    def __init__(self, rows: Tensor) -> None:
        variances, self.axes = principal_axes(rows, rows.shape[1])
        self.variances = variances.clamp(min=0) / variances.mean()
        self.variances += max(FLOOR, rows.shape[1] / len(rows))  # Few rows say little of them.

    def power(self, exponent: float) -> Tensor:
        return (self.axes * self.variances**exponent) @ self.axes.T


def fit_for_search(
    clouds: Pair,
    centres: Pair,
    known: Pair | None,
    s: ProcrustesSettings,
    run: Run,
    snapshots: Tensor,
    *,
    documents: bool,
    always: bool,
) -> Candidate:
    """A stretched map, or a rotation where that does as well.

    Args:
        clouds, centres: X (n, d) and Y (m, e), and the centres that were taken out of them.
        known: partners, as (k, d) and (k, e).
        documents: whether the rows are documents rather than words.
        always: stretch, even where a rotation would do.
    """
    (x, y), maps = clouds, _Maps(clouds, centres, known, run, always=always)
    if known is not None:
        rows = [min(len(own), BLOCK_ROWS) for own in maps.unpaired]
        work = (rows[0] * rows[1] + 10 * x.shape[1] * y.shape[1]) * y.shape[1]
        folds = max(1, min(FOLDS, int(AFFORDABLE / work)))
        return best_candidate(maps.candidates, known, y, centres[1], run, pull=s.pull, folds=folds)
    covariances = Covariance(x), maps.target
    q = torch.eye(x.shape[1], y.shape[1]).to(x)
    if _share_axes(*covariances):
        q = maps.settled(covariances, PRIOR_WEIGHT * q, q)
        if Overlap(x, y, project(q), run).closeness >= PROMISING:
            return maps.with_partners(covariances, q, None)
    q = search(x, y, s, run, snapshots)
    # Nothing is gained where the spaces are alike, and a vocabulary's rows have exact partners.
    # But a rotation can make any few rows look so.
    alike = min(len(x), len(y)) >= ROWS_A_DIMENSION * min(q.shape) and (
        indistinguishable(x, y, q) or (not documents and _mutual_share(rotated(x, q), y) >= MUTUAL)
    )
    if not always and (alike or run.findings.get("landmark_angles", 0) >= RIGID):
        return Candidate("rotation", q)
    return maps.with_partners(covariances, maps.settled(covariances, 0 * q, q), None)


class _Maps:
    """Stretched maps between two clouds, for any of their known pairs. No plan sees those rows."""

    def __init__(
        self, clouds: Pair, centres: Pair, known: Pair | None, run: Run, *, always: bool
    ) -> None:
        self.clouds, self.centres, self.run, self.always = clouds, centres, run, always
        self.unpaired = [unpaired_rows(rows, known and known[i]) for i, rows in enumerate(clouds)]
        self.target = Covariance(clouds[1])

    def candidates(self, known: Pair) -> Iterator[Candidate]:
        """Procrustes on the centred pairs; a stretch; and one that the other rows inform too."""
        a, b = known
        plain = procrustes(a - a.mean(0), b - b.mean(0))
        matrices = None if self._is_rigid(known) else (plain, plain.T).__getitem__
        yield Candidate("procrustes", plain, matrices)
        others = self.clouds[0][strided(self.unpaired[0], 2 * BLOCK_ROWS)]
        covariances, evidence = (Covariance(torch.cat([a, others])), self.target), a.T @ b
        del others
        if a.shape == b.shape:  # Models from one ancestor partly share their coordinates.
            cosine = float(evidence.trace() / len(a))
            evidence.diagonal().add_(max(0, cosine) / max(1 - cosine**2, 0.01))
        q = _expected_rotation(evidence)
        yield self._stretched("pairs", covariances, q, known)
        if min(map(len, self.unpaired)) >= FEWEST_UNPAIRED:
            yield self.with_partners(covariances, self.settled(covariances, evidence, q), known)

    def settled(self, covariances: tuple[Covariance, ...], evidence: Tensor, q: Tensor) -> Tensor:
        """The slides' objective from `q`, with one soft plan over the rows that have no partner.

        Each such row counts as one more pair, beside the `evidence` XᵀY of the known ones.
        """
        q, whiteners = q.clone(), [covariance.power(-WHITENING) for covariance in covariances]
        blocks = min(MOST_BLOCKS, max(1, min(map(len, self.unpaired)) // BLOCK_ROWS))

        def step(_: int) -> dict[str, Tensor]:
            cross = torch.zeros_like(q)
            for _ in range(blocks):
                a, b = (
                    rotated(rows[self.run.subset(own, BLOCK_ROWS)], whitener)
                    for rows, own, whitener in zip(self.clouds, self.unpaired, whiteners)
                )
                plan = sinkhorn(rough_product(rotated(a, -q), b.T), EPSILON, iterations=3).plan
                cross += a.T @ rough_product(plan, b) / blocks
            q.copy_(_expected_rotation(evidence + blocks * min(len(a), len(b)) * cross))
            return {"loss": 2 - 2 * (cross * q).sum()}

        self.run.loop("soft plan", ROUNDS, step, {"q": q})
        return q

    def with_partners(
        self, covariances: tuple[Covariance, ...], q: Tensor, known: Pair | None
    ) -> Candidate:
        """The stretch of a settled `q`. If both sides hold the same items, these count as known."""
        x, y = (rows[own[: 2 * BLOCK_ROWS]] for rows, own in zip(self.clouds, self.unpaired))
        if _mutual_share(mapped := rotated(x, q), y) >= MUTUAL_DOCUMENTS:
            i, j = neighbours.mutual_neighbours(mapped, y)
            a, b = (x[i], y[j]) if known is None else map(torch.cat, zip(known, (x[i], y[j])))
            known, q = (a, b), _expected_rotation(a.T @ b)
        return self._stretched("plan", covariances, q, known)

    def _is_rigid(self, known: Pair) -> bool:
        """Whether enough partners lie at the same angles on both sides that a rotation will do."""
        x, y = (rows[:COMPARED] for rows in known)
        if self.always or len(known[0]) < PAIRS_A_DIMENSION * min(x.shape[1], y.shape[1]):
            return False
        a, b = ((rows @ rows.T).fill_diagonal_(0).flatten() for rows in (x, y))
        return float(functional.cosine_similarity(a, b, dim=0)) >= SAME_ANGLES

    def _stretched(
        self, name: str, covariances: tuple[Covariance, ...], q: Tensor, known: Pair | None
    ) -> Candidate:
        if known and self._is_rigid(known):
            return Candidate(name, procrustes(*known))

        def matrix(reverse: bool) -> Tensor:
            """It trades the first side's strong axes for the second's.

            Those count once more in every product with a stored vector, so the outputs are left
            flatter than the second side's own rows.
            """
            start, end = covariances[reverse], covariances[not reverse]
            own = start.power(SOURCE_POWER) @ (q.T if reverse else q)
            own = own @ end.power(TARGET_POWERS[reverse])
            own /= (self.clouds[reverse][:2000] @ own).norm(dim=1).mean()
            if known is not None:
                own = _ridge(known[reverse], known[not reverse], own)
            own = own @ end.power(FLATTENING)
            # Every real row lies far along the centre, so outputs that differ along it are hubs.
            centre = functional.normalize(self.centres[not reverse], dim=0)
            return own - torch.outer(own @ centre, centre)

        return Candidate(name, q, matrix)


def _expected_rotation(evidence: Tensor) -> Tensor:
    """Procrustes' solution for XᵀY, but zero along the axes of which that says nothing.

    With fewer pairs than dimensions, a whole rotation would fill those axes with noise.
    """
    u, values, vh = torch.linalg.svd(evidence, full_matrices=False)
    return (u * (values / (values.square() + FAINT**2).sqrt())) @ vh


def _ridge(x: Tensor, y: Tensor, prior: Tensor) -> Tensor:
    """Ridge regression of (k, e) on (k, d) rows, which shrinks towards `prior`."""
    gram = x.T @ x + RIDGE * torch.eye(x.shape[1], device=x.device)
    return prior + torch.linalg.solve(gram, x.T @ (y - x @ prior))


def _share_axes(a: Covariance, b: Covariance) -> bool:
    """Whether two spaces partly share their coordinates, as models from one ancestor do."""
    if len(a.axes) != len(b.axes):
        return False
    first, second = (one.power(0.25).triu(1).flatten() for one in (a, b))
    cosine = float(functional.cosine_similarity(first, second, dim=0))
    return cosine * len(a.axes) / 2**0.5 > SHARED_AXES


def _mutual_share(x: Tensor, y: Tensor) -> float:
    """The share of the smaller side's rows that are the nearest to their own nearest."""
    a, b = sorted((x, y), key=len)
    probes = torch.arange(0, len(a), len(a) // COMPARED + 1, device=a.device)
    nearest = neighbours.search(a[probes], b, 1)[1][:, 0]
    return float((neighbours.search(b[nearest], a, 1)[1][:, 0] == probes).float().mean())
