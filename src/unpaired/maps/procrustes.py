"""Wasserstein Procrustes (Grave, Joulin and Berthet), with more starts for when it fails."""

import logging
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import torch
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator
from torch import Tensor
from torch.nn import functional

from unpaired.alignment import signs, soft, starts
from unpaired.alignment.consensus import WIDEST, consensus
from unpaired.alignment.orthogonal import procrustes, project, refine, rotated, self_learn
from unpaired.alignment.reduction import Reduction
from unpaired.alignment.stochastic import Stochastic
from unpaired.core.errors import InputError
from unpaired.core.limits import BOUNDED_ALIGNMENT
from unpaired.maps._aligner import Aligner, AlignerSettings, RowCount
from unpaired.problem import Problem
from unpaired.training.loop import Run
from unpaired.transport.frames import Sphere, equally_long
from unpaired.transport.neighbours import mutual_neighbours

Start = Literal["convex", "profiles", "clusters", "consensus", "random"]

SLIDES = {
    "starts": ["convex"],
    "attempts": 1,
    "rows": 20_000,
    "components": None,
    "whitening": 0.0,
    "convex_rows": 2500,
    "convex_steps": 100,
    "batch_size": 500,
    "steps": 5000,
    "epochs": 5,
}
# For each turn that a start gets: the share of the components, and its own size (rows, clusters
# or searches).
TURNS: dict[Start, tuple[tuple[float, int], ...]] = {
    "convex": ((0.6, 0), (1.0, 0), (0.3, 0)),
    "profiles": ((1.0, 3000), (0.6, 4000), (1.5, 2000)),
    "clusters": ((0.6, 50), (1.0, 100), (0.3, 30)),
    "consensus": ((0.5, 6), (0.5, 10), (0.6, 14)),
    "random": ((0.6, 0),),
}
PROMISING = 0.8 * signs.LEAST_CLOSENESS
SETTLED = 0.9  # The mean cosine between where Q sends rows before and after an epoch.
FREQUENT_ROWS = 5000
POLISH_ROWS = 40  # For each dimension.
ENOUGH_PAIRS = 4  # Known pairs for each dimension, from which on they alone fix Q well.
PAIRS_TO_START = 2  # The same for a start that a soft plan then improves.
STRETCHED_FROM = 64  # Dimensions. Fewer are measurements, rather than embeddings.
PULL = 0.7  # Of the target's centre that a stretched map's outputs get. All of it favours hubs.

log = logging.getLogger(__name__)


class ProcrustesSettings(AlignerSettings):
    rows: RowCount = 32_000
    """How many leading rows of each side are fitted."""
    orthogonal: bool = True
    """False lets each direction stretch and shrink axes, where that suits a search better."""
    schedule: Literal["fast", "slides"] = "fast"
    """`slides` changes the other defaults to the published sizes, with one attempt."""
    starts: Annotated[list[Start], Field(min_length=1)] = [  # noqa: RUF012
        "convex", "profiles", "clusters", "consensus"
    ]  # fmt: skip
    """The first guesses, which are tried in turn until one succeeds. `random` is one too."""
    attempts: PositiveInt = 8
    """The most starts to try."""
    components: Annotated[int, Field(ge=2)] | None = 256
    """Principal components in which the search runs. None: all."""
    whitening: Annotated[float, Field(ge=0, le=1)] = 0.5
    """How far those components are scaled towards equal variance."""
    convex_rows: Annotated[int, Field(ge=2)] = 2000
    """Leading rows in the convex start."""
    convex_steps: PositiveInt = 15
    """Frank-Wolfe steps of the convex start."""
    matching: Literal["sinkhorn", "exact"] = "sinkhorn"
    """The solver that matches two batches."""
    regularisation: PositiveFloat = 0.05
    """The entropy's weight in Sinkhorn's matching."""
    batch_size: PositiveInt = 800
    """Rows of each side in a step."""
    learning_rate: PositiveFloat = 500.0
    """The step is this over the batch size, as in the authors' script."""
    steps: PositiveInt = 50
    """Steps in an epoch."""
    epochs: PositiveInt = 12
    """The most epochs that a start gets."""
    snapshots: NonNegativeInt = 0
    """With `slides`: how many matrices of the first epoch to keep."""

    @model_validator(mode="before")
    @classmethod
    def _fill_schedule(cls, values: dict[str, Any]) -> dict[str, Any]:
        return SLIDES | values if values.get("schedule") == "slides" else values


@dataclass(frozen=True)
class _Attempt:
    """What one start led to, in the reduced spaces."""

    start: Start
    source: Reduction
    target: Reduction
    q: Tensor
    closeness: float


class ProcrustesMap(Aligner[ProcrustesSettings]):
    """Minimises |XQ − PY|² over orthogonal Q and permutations P."""

    name = "procrustes"
    settings_class = ProcrustesSettings
    takes_pairs = True

    @property
    def orthogonal(self) -> bool:
        return "stretch" not in self.parts

    def keep_rotation(self) -> None:
        """Give up any stretch, so that outputs can stand beside the target's own rows."""
        self.settings = self.settings.replace(orthogonal=True)
        if not self.orthogonal:
            del self.parts["stretch"]

    def linear(self, reverse: bool) -> Tensor:
        if self.orthogonal:
            return super().linear(reverse)
        return self.parts["stretch"].get_buffer("back" if reverse else "ahead")

    def way(self, reverse: bool) -> tuple[Sphere, Tensor, Sphere]:
        start, matrix, end = super().way(reverse)
        if self.orthogonal:
            return start, matrix, end
        start = start if reverse else Sphere.around(self.parts["stretch"].get_buffer("centre"))
        return start, matrix, Sphere.around(PULL * end.centre)

    def _fit(self, problem: Problem, run: Run) -> None:
        least, most = sorted(problem.dimensions)
        # The centres of groups guide a rotation, but are no pairs to regress on.
        grouped = problem.pairs is None and (
            problem.labels is not None or problem.balanced is False
        )
        suited = STRETCHED_FROM <= least <= most <= BOUNDED_ALIGNMENT and not grouped
        if not suited and problem.queries is None:
            self.settings = self.settings.replace(orthogonal=True)
        if problem.queries is not None and (self.settings.orthogonal or most > BOUNDED_ALIGNMENT):
            raise InputError(
                "--queries needs a map that may stretch: add --set orthogonal=false. That takes "
                f"up to {BOUNDED_ALIGNMENT} dimensions a side."
            )
        self._for_queries = problem.queries is not None
        self._documents = any(equally_long(rows[:2000]) for rows in problem.domains)
        super()._fit(problem, run)
        if not self.orthogonal:
            source = self.sphere(0) if problem.queries is None else Sphere.fit(problem.queries)
            self.parts["stretch"].get_buffer("centre").copy_(source.centre)

    def _build(self, dimensions: tuple[int, int]) -> None:
        super()._build(dimensions)
        snapshots = torch.zeros(self.settings.snapshots, *dimensions)
        self.parts["linear"].register_buffer("snapshots", snapshots)
        if not self.settings.orthogonal:
            self.parts["stretch"] = soft.Stretch(dimensions)

    def _align(self, x: Tensor, y: Tensor, known: tuple[Tensor, Tensor] | None, run: Run) -> Tensor:
        if self.orthogonal:
            return self._rotation(x, y, known, run)
        spreads = soft.Spread(x), soft.Spread(y)
        q, settled = self._beginning((x, y), spreads, known, run)
        same = signs.indistinguishable(x, y, q) if known is None else signs.same_angles(*known)
        unlisted = known is None or 2 * len(known[0]) < min(len(x), len(y))
        partners = unlisted and not same and signs.have_partners(x, y, q, documents=self._documents)
        # Nothing is gained where the spaces are alike, and a vocabulary's rows have exact partners.
        if (same or (partners and not self._documents)) and not self._for_queries:
            self.keep_rotation()
            return self._rotation(x, y, known, run) if settled or known else q
        if partners:
            rows = self.settings.refine_rows
            i, j = mutual_neighbours(rotated(x[:rows], q), y[:rows])
            known = x[i], y[j]
        if not settled or partners:
            q = soft.settle((x, y), spreads, q, known, run, rough=not _enough_to_start(known))
        stretch = self.parts["stretch"]
        stretch.ahead = soft.stretched(x, spreads, q, known, self.sphere(1))
        stretch.back = soft.stretched(y, spreads[::-1], q.T, known and known[::-1], self.sphere(0))
        return q

    def _beginning(
        self,
        clouds: tuple[Tensor, Tensor],
        spreads: tuple[soft.Spread, soft.Spread],
        known: tuple[Tensor, Tensor] | None,
        run: Run,
    ) -> tuple[Tensor, bool]:
        """A rotation by the quickest way that works, and whether a soft plan has settled it."""
        x, y = clouds
        run.findings |= {"start": "identity" if known is None else "pairs", "attempts": 1}
        if soft.axes_in_common(*spreads):
            q = soft.settle(clouds, spreads, torch.eye(x.shape[1]).to(x), known, run)
            if signs.closeness(x, y, q, run) >= PROMISING:
                return q, True
        if known is not None and _enough_to_start(known):
            return procrustes(*known), False
        return self._rotation(x, y, known, run), False

    def _rotation(
        self, x: Tensor, y: Tensor, known: tuple[Tensor, Tensor] | None, run: Run
    ) -> Tensor:
        if known is None:
            q, outcome, how = self._search(x, y, run)
        else:
            q, how = self._self_learn(x, y, known, run), {"start": "pairs", "attempts": 1}
            outcome = signs.read(x, y, q, run)
        run.findings |= how
        return self._polish(x, y, q, run) if outcome.convincing else q

    def _polish(self, x: Tensor, y: Tensor, q: Tensor, run: Run) -> Tensor:
        """Refine once on more rows, where Q has too many entries for `refine_rows` to fix them."""
        s = self.settings
        rows = min(POLISH_ROWS * min(q.shape), max(len(x), len(y)))
        if s.schedule == "slides" or not s.refinements or rows < 1.5 * s.refine_rows:
            return q
        return refine(x, y, q, [rows], run)

    def _search(self, x: Tensor, y: Tensor, run: Run) -> tuple[Tensor, signs.Signs, dict[str, Any]]:
        """Try the starts in turn until one convinces. Failing that, keep the closest."""
        s, best = self.settings, None
        for number in range(1, s.attempts + 1):
            turn, place = divmod(number - 1, len(s.starts))
            attempt = self._attempt(x, y, s.starts[place], turn, run)
            log.info(
                "Start %d of at most %d (%s): closeness %.2f",
                number,
                s.attempts,
                attempt.start,
                attempt.closeness,
            )
            how = {"start": attempt.start, "attempts": number}
            if attempt.closeness >= PROMISING or s.attempts == 1:
                q = self._lift(x, y, attempt, run)
                outcome = signs.read(x, y, q, run)
                if outcome.convincing or s.attempts == 1:
                    return q, outcome, how
            if best is None or attempt.closeness > best.closeness:
                best = attempt
        assert best is not None
        q = self._lift(x, y, best, run)
        return q, signs.read(x, y, q, run), how | {"start": best.start}

    def _reductions(
        self, x: Tensor, y: Tensor, share: float, whitening: float
    ) -> tuple[Reduction, Reduction]:
        s, count = self.settings, min(x.shape[1], y.shape[1])
        if s.components:
            count = max(2, min(count, len(x) // 2, len(y) // 2, round(share * s.components)))
        return Reduction.fit(x, count, whitening), Reduction.fit(y, count, whitening)

    def _attempt(self, x: Tensor, y: Tensor, start: Start, turn: int, run: Run) -> _Attempt:
        s, (share, size) = self.settings, TURNS[start][turn % len(TURNS[start])]
        source, target = self._reductions(x, y, share if s.schedule == "fast" else 1, s.whitening)
        a, b = source(x), target(y)
        if start == "convex":
            q = starts.convex(
                a, b, run, rows=s.convex_rows, steps=s.convex_steps, regularisation=s.regularisation
            )
        elif start == "profiles":
            q = starts.profiles(a, b, run, rows=size)
        elif start == "clusters":
            q = starts.clusters(a, b, run, count=size)
        elif start == "consensus":
            wide_x, wide_y = self._reductions(x, y, WIDEST * share, 0)
            leading = wide_x(x[:FREQUENT_ROWS]), wide_y(y[:FREQUENT_ROWS])
            q = consensus(*leading, run, searches=size, components=a.shape[1])
        else:
            q = starts.random(a, b, run)
        if s.schedule == "slides":
            snapshots = q.new_zeros(s.snapshots, *q.shape)
            q = self._full_schedule(a, b, q, snapshots, run)
            self.parts["linear"].snapshots = source.axes @ snapshots @ target.axes.T
        else:
            rows = slice(None if start == "clusters" else FREQUENT_ROWS)
            q = self._until_settled(a[rows], b[rows], q, run)
        return _Attempt(start, source, target, q, signs.closeness(a, b, q, run))

    def _stochastic(self, batch_size: int) -> Stochastic:
        s = self.settings
        regularisation = s.regularisation if s.matching == "sinkhorn" else None
        return Stochastic(batch_size, s.learning_rate, regularisation)

    def _full_schedule(
        self, x: Tensor, y: Tensor, q: Tensor, snapshots: Tensor, run: Run
    ) -> Tensor:
        """Each epoch has batches twice as large as the last, and a quarter as many."""
        s = self.settings
        for epoch in range(s.epochs):
            solver, steps = self._stochastic(s.batch_size * 2**epoch), s.steps // 4**epoch
            q = solver.descend(
                x, y, q, steps, run, snapshots if s.snapshots and not epoch else None
            )
        return q

    def _until_settled(self, x: Tensor, y: Tensor, q: Tensor, run: Run) -> Tensor:
        """Short epochs, until one leaves Q nearly where it was."""
        solver, probes = self._stochastic(self.settings.batch_size), x[:1000]
        for _ in range(self.settings.epochs):
            before, q = q, solver.descend(x, y, q, self.settings.steps, run)
            if functional.cosine_similarity(probes @ before, probes @ q).mean() > SETTLED:
                break
        return q

    def _lift(self, x: Tensor, y: Tensor, attempt: _Attempt, run: Run) -> Tensor:
        """Carry an attempt's Q to the full spaces, and refine it there."""
        s, source, target = self.settings, attempt.source, attempt.target
        if s.schedule == "slides":
            return self._refine(x, y, source.axes @ attempt.q @ target.axes.T, run)
        half = s.refine_rows // 2
        i, j = mutual_neighbours(source(x[:half]) @ attempt.q, target(y[:half]))
        sizes = [half if left > 1 else s.refine_rows for left in reversed(range(s.refinements))]
        return self._finish(x, y, (i, j), sizes, run)

    def _finish(
        self,
        x: Tensor,
        y: Tensor,
        found: tuple[Tensor, Tensor],
        sizes: list[int],
        run: Run,
        known: tuple[Tensor, Tensor] | None = None,
    ) -> Tensor:
        """Solve and refine in all dimensions, partly whitened. Only the rotation is kept.

        It starts from the pairs at the row numbers `found`, and the `known` partners.
        """
        source, target = (
            Reduction.fit(rows, rows.shape[1], self.settings.whitening) for rows in (x, y)
        )

        def paired(side: int) -> Tensor:
            rows = (x, y)[side][found[side]]
            return rows if known is None else torch.cat([rows, known[side]])

        q = project(source(paired(0)).T @ target(paired(1)))
        if sizes:
            q = refine(source(x[: max(sizes)]), target(y[: max(sizes)]), q, sizes, run)
        return source.axes @ q @ target.axes.T

    def _self_learn(self, x: Tensor, y: Tensor, known: tuple[Tensor, Tensor], run: Run) -> Tensor:
        """From the known pairs: a little of algorithm 1, then self-learning, in reduced spaces.

        Algorithm 1 matches every row, which misleads it where the two vocabularies differ. Mutual
        neighbours leave such rows out, but need a fair Q to start from.
        """
        s = self.settings
        source, target = self._reductions(x, y, 1.0, 0.6 * s.whitening)
        a, b = source(x[: s.refine_rows]), target(y[: s.refine_rows])
        anchor = source(known[0]).T @ target(known[1])
        q = project(anchor)
        if len(known[0]) < ENOUGH_PAIRS * len(q):
            q = self._stochastic(s.batch_size).descend(a, b, q, 2 * s.steps, run)
        q = self_learn(a, b, q, anchor, 6 * s.refinements, run)
        return self._finish(x, y, mutual_neighbours(a @ q, b), [], run, known)


def _enough_to_start(known: tuple[Tensor, Tensor] | None) -> bool:
    if known is None:
        return False
    return len(known[0]) >= PAIRS_TO_START * min(rows.shape[1] for rows in known)
