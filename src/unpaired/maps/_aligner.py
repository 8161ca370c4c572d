"""What the methods of the slides' table share: a linear map between two normalised spaces."""

from abc import abstractmethod
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
import torch
from pydantic import Field, NonNegativeInt
from torch import Tensor, nn
from torch.nn import functional

from unpaired.alignment import verdict
from unpaired.alignment.orthogonal import refine
from unpaired.core.errors import InputError
from unpaired.core.limits import FEWEST_ROWS, MOST_ALIGNED_DIMENSIONS
from unpaired.core.settings import Settings
from unpaired.maps._base import SIDES, Map
from unpaired.training.loop import Run
from unpaired.transport.frames import Sphere


class AlignerSettings(Settings):
    rows: int = Field(20_000, ge=FEWEST_ROWS)
    refinements: NonNegativeInt = 5
    refine_rows: int = Field(10_000, ge=FEWEST_ROWS)


S = TypeVar("S", bound=AlignerSettings)


class Aligner(Map[S]):
    """x ↦ xQ between two `Sphere` frames. Rows should come most frequent first."""

    takes_pairs: ClassVar[bool] = False
    _pairs: Tensor | None = None

    def fit(self, source: Any, target: Any, pairs: Any = None) -> Self:
        """Learn the map. `pairs` are known partners, as (n, 2) row numbers."""
        x, y = self.encode(source, 0), self.encode(target, 1)
        self._pairs = None if pairs is None else self._checked(np.asarray(pairs), len(x), len(y))
        return self.fit_codes(x, y)

    @property
    def matrix(self) -> Tensor:
        return self.parts["linear"].get_buffer("matrix")

    def sphere(self, side: int) -> Sphere:
        return self.parts[SIDES[side]]  # type: ignore[return-value]

    def meet(self, x: Tensor, y: Tensor, *, reverse: bool = False) -> tuple[Tensor, Tensor]:
        """Unit rows of both domains in one space; with `reverse`, `x` is from the target."""
        self.move(x[:1], reverse=reverse), self.move(y[:1], reverse=not reverse)  # Checks shapes.
        matrix = self.matrix.T if reverse else self.matrix
        mapped = self.sphere(reverse)(x) @ matrix
        return functional.normalize(mapped, out=mapped), self.sphere(not reverse)(y)

    def judge(self, x: Tensor, y: Tensor) -> verdict.Verdict:
        """Whether the map can be trusted between these rows."""
        x, y = (self.sphere(i)(rows[: self.settings.rows]) for i, rows in enumerate((x, y)))
        return verdict.judge(x, y, self.matrix, Run(self.seed, str(self.device)))

    @abstractmethod
    def _align(self, x: Tensor, y: Tensor, known: tuple[Tensor, Tensor] | None, run: Run) -> Tensor:
        """Q, from the leading rows of each side and the `known` partners, all normalised."""

    def _refine(self, x: Tensor, y: Tensor, q: Tensor, run: Run) -> Tensor:
        return refine(x, y, q, [self.settings.refine_rows] * self.settings.refinements, run)

    def _build(self, columns: tuple[int, int]) -> None:
        self.parts.update({side: Sphere(count) for side, count in zip(SIDES, columns)})
        self.parts["linear"] = nn.Module()
        self.parts["linear"].register_buffer("matrix", torch.zeros(columns))

    def _fit(self, x: Tensor, y: Tensor, run: Run) -> None:
        columns = x.shape[1], y.shape[1]
        if not 2 <= min(columns) <= max(columns) <= MOST_ALIGNED_DIMENSIONS:
            raise InputError(
                f"{self.name} needs 2 to {MOST_ALIGNED_DIMENSIONS} dimensions; got {columns}."
            )
        self._build(columns)
        self.parts.to(run.device)
        leading = [rows[rows.any(1).nonzero()[: self.settings.rows, 0]] for rows in (x, y)]
        for side, rows in zip(SIDES, leading):
            if len(rows) < FEWEST_ROWS:
                raise InputError(f"{side}: fewer than {FEWEST_ROWS} rows are not all zero.")
            self.parts[side] = Sphere.fit(rows)
        source, target, known = self.sphere(0), self.sphere(1), None
        if self._pairs is not None:
            known = source(x[self._pairs[:, 0]]), target(y[self._pairs[:, 1]])
        self.matrix.copy_(self._align(source(leading[0]), target(leading[1]), known, run))

    def _move(self, rows: Tensor, reverse: bool, time: float) -> Tensor:
        matrix = self.matrix.T if reverse else self.matrix
        return self.sphere(not reverse).restore(self.sphere(reverse)(rows) @ matrix)

    def _identity(self) -> list[Any]:
        return [*super()._identity(), self._pairs]

    def _checked(self, pairs: np.ndarray, sources: int, targets: int) -> Tensor:
        if not self.takes_pairs:
            raise InputError(f"pairs: {self.name} does not use known pairs. Use procrustes.")
        shaped = pairs.dtype.kind in "iu" and pairs.ndim == 2 and pairs.shape[1] == 2 and len(pairs)
        if not shaped or pairs.min() < 0 or (pairs >= (sources, targets)).any():
            raise InputError(
                f"pairs: expected (n, 2) row numbers, below {sources} and {targets} respectively."
            )
        return torch.tensor(pairs, dtype=torch.long, device=self.device)
