"""The search over starts, with no known pairs: algorithm 1 from each, until one succeeds."""

import itertools
import logging
from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor
from torch.nn import functional

from unpaired.alignment import starts
from unpaired.alignment.landmarks import landmarks
from unpaired.alignment.overlap import PROMISING, Overlap, is_solved
from unpaired.alignment.reduction import Reduction, lift, reductions
from unpaired.alignment.reflection import unmirror
from unpaired.alignment.settings import ProcrustesSettings, Start
from unpaired.alignment.wasserstein_procrustes import (
    convex_start,
    project,
    refine,
    stochastic_optimisation,
)
from unpaired.core.errors import InputError
from unpaired.training.loop import Run
from unpaired.transport.neighbours import mutual_neighbours

# For each turn that a start gets: the share of the components, and its own size (rows, clusters
# or searches).
TURNS: dict[Start, tuple[tuple[float, int], ...]] = {
    "landmarks": ((1.0, 0),),
    "convex": ((0.6, 0), (1.0, 0), (0.3, 0)),
    "profiles": ((1.0, 3000), (0.6, 4000), (1.5, 2000)),
    "clusters": ((0.6, 50), (1.0, 100), (0.3, 30)),
    "consensus": ((0.5, 6), (0.5, 10), (0.6, 14)),
    "random": ((0.6, 0),),
}
SETTLED = 0.9  # The mean cosine between where Q sends rows before and after an epoch.
STUCK, STEADY = 0.82, 0.025  # From there, one that hardly changes is the batches' noise alone.
SAME_LANDMARKS = 0.93
FREQUENT_ROWS = 5000
POLISH_ROWS = 40  # For each dimension.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Attempt:
    """What one start led to, between the reduced spaces."""

    start: Start
    source: Reduction
    target: Reduction
    q: Tensor
    closeness: float
    angles: float  # How those between matched landmarks correlate.


def search(
    x: Tensor,
    y: Tensor,
    s: ProcrustesSettings,
    run: Run,
    snapshots: Tensor,
    rescue: Callable[[], Tensor | None] = lambda: None,
) -> Tensor:
    """Q (d, e) between X (n, d) and Y (m, e), from the first start that succeeds.

    If none does, it is that of `rescue`, or else the closest. The slides' schedule fills
    `snapshots` (k, d, e) with the course of its first epoch.
    """
    turns = range(s.attempts or 1)
    tried = (_attempt(x, y, start, t, s, run, snapshots) for t in turns for start in s.starts)
    alone = (s.attempts or len(s.starts)) == 1 and not s.spelling
    best = None
    for number, attempt in enumerate(itertools.islice(filter(None, tried), s.attempts), 1):
        run.findings["attempts"] = number
        log.info("Start %d (%s): closeness %.2f", number, attempt.start, attempt.closeness)
        if attempt.closeness >= PROMISING and not alone:
            q = _refined(x, y, attempt, s, run)
            if attempt.angles >= SAME_LANDMARKS or is_solved(x, y, q, run):
                return polish(x, y, q, s, run, solved=True)
        best = attempt if best is None or attempt.closeness > best.closeness else best
    if (rescued := rescue()) is not None:
        return rescued
    if best is None:
        raise InputError("starts: landmarks needs clear clusters on both sides. Add another start.")
    return polish(x, y, _refined(x, y, best, s, run), s, run)


def polish(
    x: Tensor, y: Tensor, q: Tensor, s: ProcrustesSettings, run: Run, *, solved: bool = False
) -> Tensor:
    """Refine a true Q once on more rows, if it has too many entries for `refine_rows` to fix."""
    rows = min(POLISH_ROWS * min(q.shape), max(len(x), len(y)))
    wanted = s.schedule == "fast" and s.refinements and rows >= 1.5 * s.refine_rows
    return refine(x, y, q, [rows], run) if wanted and (solved or is_solved(x, y, q, run)) else q


def _attempt(
    x: Tensor, y: Tensor, start: Start, turn: int, s: ProcrustesSettings, run: Run, kept: Tensor
) -> _Attempt | None:
    """One start, and algorithm 1 from it, unless it does not apply. Snapshots go into `kept`."""
    matched = landmarks(x, y) if start == "landmarks" and not turn else None
    if start == "landmarks" and not matched:
        return None
    share, size = TURNS[start][turn % len(TURNS[start])]
    source, target = reductions(x, y, s, share if s.schedule == "fast" else 1, s.whitening)
    a, b = source(x), target(y)
    if matched:
        q = project(source.axes.T @ matched[0] @ target.axes)
    elif start == "convex":
        n = min(s.convex_rows, len(a), len(b))
        q = convex_start(a[:n], b[:n], run, steps=s.convex_steps, regularisation=s.regularisation)
    elif start == "profiles":
        q = starts.profiles(a, b, rows=size)
    elif start == "clusters":
        q = starts.clusters(a, b, run, count=size)
    elif start == "consensus":
        wide_x, wide_y = reductions(x, y, s, starts.WIDEST * share, 0)
        leading = wide_x(x[:FREQUENT_ROWS]), wide_y(y[:FREQUENT_ROWS])
        q = starts.consensus(*leading, run, searches=size, components=a.shape[1])
    else:
        q = starts.random(a, b, run)
    if s.schedule == "slides":
        snapshots = q.new_zeros(s.snapshots, *q.shape)
        for epoch in range(s.epochs):
            filled = snapshots if s.snapshots and not epoch else None
            q = stochastic_optimisation(a, b, q, run, **s.solver(epoch), snapshots=filled)
        kept.copy_(source.axes @ snapshots @ target.axes.T)
    else:
        rows, probes = (
            slice(None if start in ("landmarks", "clusters") else FREQUENT_ROWS),
            a[:1000],
        )
        steady = -1.0
        for _ in range(s.epochs):
            before, q = q, stochastic_optimisation(a[rows], b[rows], q, run, **s.solver())
            cosines = functional.cosine_similarity(probes @ before, probes @ q)
            last, steady = steady, float(cosines.mean())
            if steady > SETTLED or (steady > STUCK and abs(steady - last) < STEADY):
                break
        q = unmirror(a, b, q)
    closeness = Overlap(a, b, q, run).closeness
    return _Attempt(start, source, target, q, closeness, matched[1] if matched else 0)


def _refined(x: Tensor, y: Tensor, attempt: _Attempt, s: ProcrustesSettings, run: Run) -> Tensor:
    """An attempt's Q between the full spaces, after the refinement. It is noted as the one kept."""
    run.findings |= {"start": attempt.start, "landmark_angles": attempt.angles}
    source, target = attempt.source, attempt.target
    if s.schedule == "slides":
        q = source.axes @ attempt.q @ target.axes.T
        return refine(x, y, q, [s.refine_rows] * s.refinements, run)
    half = s.refine_rows // 2
    found = mutual_neighbours(source(x[:half]) @ attempt.q, target(y[:half]))
    sizes = [half if left > 1 else s.refine_rows for left in reversed(range(s.refinements))]
    return lift(x, y, found, s.whitening, sizes, run)
