"""Wasserstein Procrustes as a method. The algorithms are in `unpaired.alignment`."""

import torch
from torch import Tensor, nn

from unpaired.alignment.search import search
from unpaired.alignment.self_learning import self_learn
from unpaired.alignment.settings import ProcrustesSettings
from unpaired.alignment.stretch import fit_for_search
from unpaired.core.errors import InputError
from unpaired.core.limits import BOUNDED_ALIGNMENT
from unpaired.maps._aligner import Aligner
from unpaired.maps._exported import Alignment
from unpaired.problem import Problem
from unpaired.training.loop import Run
from unpaired.transport.normalisation import Sphere, equally_long
from unpaired.transport.sampling import SAMPLE

STRETCHED_FROM = 64  # Dimensions. Fewer are measurements, rather than embeddings.
PULL = 0.7  # Of the target's centre that a stretched map's outputs get. All of it favours hubs.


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
        return Alignment(start, self.linear(reverse), PULL * self.sphere(not reverse).centre)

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

    def _align(self, x: Tensor, y: Tensor, known: tuple[Tensor, Tensor] | None, run: Run) -> Tensor:
        s, snapshots = self.settings, self.parts["linear"].get_buffer("snapshots")
        run.findings |= {"start": "identity" if known is None else "pairs", "attempts": 1}

        def find_rotation() -> Tensor:
            return self_learn(x, y, known, s, run) if known else search(x, y, s, run, snapshots)

        if s.orthogonal:
            return find_rotation()
        q, matrices = fit_for_search(
            (x, y),
            (self.sphere(0).centre, self.sphere(1).centre),
            known,
            find_rotation,
            run,
            refine_rows=s.refine_rows,
            documents=self._documents,
            always=self._for_queries,
        )
        if matrices:
            self.parts["stretch"].ahead, self.parts["stretch"].back = matrices
        else:
            self.settings = s.replace(orthogonal=True)
            del self.parts["stretch"]
        return q
