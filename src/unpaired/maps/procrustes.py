"""Wasserstein Procrustes as a method. The algorithms are in `unpaired.alignment`."""

import torch
from torch import Tensor, nn

from unpaired.alignment.cross_validation import Candidate
from unpaired.alignment.overlap import Pair
from unpaired.alignment.reweighting import reweighted
from unpaired.alignment.search import search
from unpaired.alignment.self_learning import self_learn
from unpaired.alignment.settings import ProcrustesSettings
from unpaired.alignment.spelling import from_spelling, spelled_alike
from unpaired.alignment.stretch import fit_for_search
from unpaired.alignment.wasserstein_procrustes import project
from unpaired.core.errors import InputError
from unpaired.core.limits import BOUNDED_ALIGNMENT
from unpaired.maps._aligner import Aligner
from unpaired.maps._exported import Alignment
from unpaired.problem import Problem
from unpaired.training.loop import Run
from unpaired.transport.normalisation import Sphere, equally_long
from unpaired.transport.sampling import SAMPLE

STRETCHED_FROM = 64  # Dimensions. Fewer are measurements, rather than embeddings.


class ProcrustesMap(Aligner[ProcrustesSettings]):
    """Minimises |XQ − PY|² over orthogonal Q and permutations P."""

    name = "procrustes"
    settings_class = ProcrustesSettings
    takes_pairs = True

    @property
    def orthogonal(self) -> bool:  # type: ignore[override]
        return "stretch" not in self.parts

    def linear(self, reverse: bool) -> Tensor:
        if self.orthogonal:
            return super().linear(reverse)
        return self.parts["stretch"].get_buffer("back" if reverse else "ahead")

    def exported(self, reverse: bool) -> nn.Module:
        if self.orthogonal:
            return super().exported(reverse)
        start = self.sphere(1).centre if reverse else self.parts["stretch"].get_buffer("centre")
        end = self.settings.pull * self.sphere(not reverse).centre
        return Alignment(start, self.linear(reverse), end)

    def cross_validates(self, dimensions: tuple[int, int]) -> bool:
        """Whether `fit` makes the map for search, which needs no pairs held back from it."""
        least, most = sorted(dimensions)
        return (
            not self.requested.orthogonal and STRETCHED_FROM <= least <= most <= BOUNDED_ALIGNMENT
        )

    def _fit(self, problem: Problem, run: Run) -> None:
        # The centres of groups guide a rotation, but are no pairs to regress on.
        grouped = problem.pairs is None and (
            problem.labels is not None or problem.balanced is False
        )
        suited = self.cross_validates(problem.dimensions) and not grouped
        if not suited and problem.queries is None:
            self.settings = self.settings.replace(orthogonal=True)
        too_wide = max(problem.dimensions) > BOUNDED_ALIGNMENT
        if problem.queries is not None and (self.settings.orthogonal or too_wide):
            raise InputError(
                "--queries needs a map that may stretch: add --set orthogonal=false. That takes "
                f"up to {BOUNDED_ALIGNMENT} dimensions a side."
            )
        self._for_queries = problem.queries is not None
        self._documents = any(equally_long(rows[:SAMPLE]) for rows in problem.domains)
        super()._fit(problem, run)
        if not self.orthogonal:
            source = self.sphere(0) if problem.queries is None else Sphere.fit(problem.queries)
            self.parts["stretch"].get_buffer("centre").copy_(source.centre)

    def _build(self, dimensions: tuple[int, int]) -> None:
        super()._build(dimensions)
        snapshots = torch.zeros(self.settings.snapshots, *dimensions)
        self.parts["linear"].register_buffer("snapshots", snapshots)
        if not self.settings.orthogonal:
            self.parts["stretch"] = nn.Module()  # The centre is that of the source's queries.
            shapes = {"ahead": dimensions, "back": dimensions[::-1], "centre": dimensions[:1]}
            for name, shape in shapes.items():
                self.parts["stretch"].register_buffer(name, torch.zeros(shape))

    def _align(self, x: Tensor, y: Tensor, known: Pair | None, run: Run) -> Tensor:
        run.findings |= {"start": "identity" if known is None else "pairs", "attempts": 1}
        s, snapshots = self.settings, self.parts["linear"].get_buffer("snapshots")
        if s.orthogonal or (self._spellings and not self._for_queries):
            best = self._rotated(x, y, known, snapshots, run)
        else:
            run.findings["pairs"] = len(known[0]) if known else 0
            centres = self.sphere(0).centre, self.sphere(1).centre
            kind = {"documents": self._documents, "always": self._for_queries}
            best = fit_for_search((x, y), centres, known, s, run, snapshots, **kind)
        if not best.stretched:
            self.settings = s.replace(orthogonal=True)
            if not s.orthogonal:
                del self.parts["stretch"]
            return best.q
        for name, reverse in (("ahead", False), ("back", True)):
            setattr(self.parts["stretch"], name, best.stretched(reverse).contiguous())
        return project(best.q)

    def _rotated(
        self, x: Tensor, y: Tensor, known: Pair | None, snapshots: Tensor, run: Run
    ) -> Candidate:
        """A rotation. Between words it is then reweighted, if it may be and came from pairs."""
        s, words, pairs = self.settings, self._spellings, known
        if known:
            q = self_learn(x, y, known, s, run)
        elif words and s.spelling:
            alike = spelled_alike(x, y, words)
            q = search(x, y, s, run, snapshots, lambda: from_spelling(x, y, alike, s, run))
            pairs = alike if run.findings["start"] == "spelling" else None
        else:
            q = search(x, y, s, run, snapshots)
        if s.orthogonal or pairs is None:
            return Candidate("rotation", q)
        return reweighted(x, y, q, pairs, s, run, sure=known is not None)
