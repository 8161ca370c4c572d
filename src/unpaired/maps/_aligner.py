"""What the methods of the slides' table share: a linear map between two normalised spaces."""

from abc import abstractmethod
from typing import Annotated, TypeVar

import torch
from pydantic import Field, NonNegativeInt
from torch import Tensor, nn
from torch.nn import functional

from unpaired.alignment.orthogonal import refine
from unpaired.core.errors import InputError
from unpaired.core.limits import FEWEST_ROWS, MOST_ALIGNED_DIMENSIONS
from unpaired.core.settings import Settings
from unpaired.maps._base import Map
from unpaired.problem import SIDES, Problem
from unpaired.training.loop import Run
from unpaired.transport.copies import distinct, first_directions
from unpaired.transport.frames import Sphere

RowCount = Annotated[int, Field(ge=FEWEST_ROWS)]


class AlignerSettings(Settings):
    rows: RowCount = 20_000
    """How many leading rows of each side are fitted."""
    refinements: NonNegativeInt = 5
    """Rounds of Procrustes' solution on mutual nearest neighbours."""
    refine_rows: RowCount = 10_000
    """How many leading rows those rounds search."""


S = TypeVar("S", bound=AlignerSettings)


class Aligner(Map[S]):
    """x ↦ xQ between two `Sphere` frames. Copies of a row count once, and zero rows not at all."""

    @property
    def matrix(self) -> Tensor:
        return self.parts["linear"].get_buffer("matrix")

    def sphere(self, side: int) -> Sphere:
        return self.parts[SIDES[side]]  # type: ignore[return-value]

    def meet(self, x: Tensor, y: Tensor, *, reverse: bool = False) -> tuple[Tensor, Tensor]:
        """Unit rows of both domains in one space; with `reverse`, `x` is from the target."""
        self.move(x[:1], reverse=reverse), self.move(y[:1], reverse=not reverse)  # Checks shapes.
        matrix = self.matrix.T if reverse else self.matrix
        mapped = self.sphere(reverse)(x.to(self.device)) @ matrix
        return functional.normalize(mapped, out=mapped), self.sphere(not reverse)(y.to(self.device))

    @abstractmethod
    def _align(self, x: Tensor, y: Tensor, known: tuple[Tensor, Tensor] | None, run: Run) -> Tensor:
        """Q, from the leading rows of each side and the `known` partners, all normalised."""

    def _refine(self, x: Tensor, y: Tensor, q: Tensor, run: Run) -> Tensor:
        return refine(x, y, q, [self.settings.refine_rows] * self.settings.refinements, run)

    def _build(self, dimensions: tuple[int, int]) -> None:
        self.parts.update({side: Sphere(count) for side, count in zip(SIDES, dimensions)})
        self.parts["linear"] = nn.Module()
        self.parts["linear"].register_buffer("matrix", torch.zeros(dimensions))

    def _fit(self, problem: Problem, run: Run) -> None:
        dimensions, (x, y) = problem.dimensions, problem.domains
        if not 2 <= min(dimensions) <= max(dimensions) <= MOST_ALIGNED_DIMENSIONS:
            raise InputError(
                f"{self.name} needs 2 to {MOST_ALIGNED_DIMENSIONS} dimensions; got {dimensions}."
            )
        self._build(dimensions)
        self.parts.to(run.device)
        leading = [rows[distinct(first_directions(rows))[: self.settings.rows]] for rows in (x, y)]
        for side, rows in zip(SIDES, leading):
            if len(rows) < 2:
                raise InputError(f"{side}: its rows are all zero or all alike. Export them again.")
            self.parts[side] = Sphere.fit(rows)
        source, target, known = self.sphere(0), self.sphere(1), None
        if problem.pairs is not None:
            known = source(x[problem.pairs[:, 0]]), target(y[problem.pairs[:, 1]])
            once = distinct(first_directions(torch.cat(known, dim=1)))
            known = known[0][once], known[1][once]
        leading = [source(leading[0]), target(leading[1])]
        self.matrix.copy_(self._align(leading[0], leading[1], known, run))

    def _move(self, rows: Tensor, reverse: bool, time: float) -> Tensor:
        matrix = self.matrix.T if reverse else self.matrix
        return self.sphere(not reverse).restore(self.sphere(reverse)(rows) @ matrix)
