"""What the methods of the slides' table share: a linear map between two normalised spaces."""

import logging
import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from unpaired.alignment.settings import AlignerSettings
from unpaired.alignment.wasserstein_procrustes import refine, rotated
from unpaired.core.errors import InputError
from unpaired.core.limits import BOUNDED_ALIGNMENT, MOST_ALIGNED_DIMENSIONS
from unpaired.maps import _groups
from unpaired.maps._base import Map
from unpaired.maps._exported import Alignment
from unpaired.problem import SIDES, Problem
from unpaired.training.loop import Run
from unpaired.transport.copies import distinct, first_directions
from unpaired.transport.normalisation import Sphere
from unpaired.transport.proportions import Shares
from unpaired.transport.wide import blocks, by_blocks, leading_axes

PRINCIPAL_AXES = 1024  # In which a very wide side is searched, unless the other needs more.
GUIDING_ROWS = 2000
HELD_NUMBERS = 36_000_000  # In one copy of a side's rows, of which a fit holds several.

log = logging.getLogger(__name__)

S = TypeVar("S", bound=AlignerSettings)


class Aligner(Map[S]):
    """x ↦ xQ between two `Sphere`s. Copies of a row count once, and zero rows not at all."""

    space = "sphere"
    orthogonal = True

    def exported(self, reverse: bool) -> nn.Module:
        start, end = self.sphere(reverse), self.sphere(not reverse)
        return Alignment(start.centre, self.linear(reverse), end.centre)

    @property
    def matrix(self) -> Tensor:
        return self.parts["linear"].get_buffer("matrix")

    def sphere(self, side: int) -> Sphere:
        return self.parts[SIDES[side]]  # type: ignore[return-value]

    def linear(self, reverse: bool) -> Tensor:
        """The matrix of one direction: (d, e), or in reverse (e, d)."""
        return self.matrix.T if reverse else self.matrix

    def compared(self, rows: Tensor, side: int, *, moved: bool) -> Tensor:
        self._check_width(rows, side)
        points = self.sphere(side)(rows.to(self.device))
        return points @ self.linear(bool(side)) if moved else points

    def shares(self, problem: Problem) -> tuple[Shares, Shares] | None:
        return _groups.shares_in_two_spaces(problem)

    def common_space(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        mapped = self.compared(x, 0, moved=True)
        return functional.normalize(mapped, out=mapped), self.compared(y, 1, moved=False)

    def check_memory(self, dimensions: tuple[int, int]) -> None:
        """Refuse sides too wide for the bound on memory, unless `rows` was chosen for them."""
        if _large(dimensions) and "rows" not in self.requested.model_fields_set:
            raise InputError(
                f"aligning {dimensions[0]} with {dimensions[1]} dimensions needs more than 2 GB; "
                f"the limit for that is {BOUNDED_ALIGNMENT} a side. Reduce wide rows first, such "
                "as by PCA, or add --set rows=32000 to use as much memory as it takes."
            )

    def rows_for(self, dimensions: tuple[int, int]) -> int:
        """How many leading rows are fitted. Sides too wide or too narrow to align are refused."""
        too_wide = max(dimensions) > MOST_ALIGNED_DIMENSIONS and _large(dimensions)
        if min(dimensions) < 2 or too_wide:
            raise InputError(
                f"{self.name} needs 2 to {MOST_ALIGNED_DIMENSIONS} dimensions; got {dimensions}. "
                "Reduce wide rows first, such as by PCA."
            )
        if "rows" in self.requested.model_fields_set or _large(dimensions):
            return self.requested.rows
        return min(self.requested.rows, _affordable(dimensions))

    @abstractmethod
    def _align(self, x: Tensor, y: Tensor, known: tuple[Tensor, Tensor] | None, run: Run) -> Tensor:
        """Q (d, e), from leading unit rows (n, d) and (m, e), and k `known` partners of each."""

    def _refine(self, x: Tensor, y: Tensor, q: Tensor, run: Run) -> Tensor:
        return refine(x, y, q, [self.settings.refine_rows] * self.settings.refinements, run)

    def _build(self, dimensions: tuple[int, int]) -> None:
        self.parts.update({side: Sphere(torch.zeros(d)) for side, d in zip(SIDES, dimensions)})
        self.parts["linear"] = nn.Module()
        self.parts["linear"].register_buffer("matrix", torch.zeros(dimensions))

    def _fit(self, problem: Problem, run: Run) -> None:
        self.settings = self.settings.replace(rows=self.rows_for(problem.dimensions))
        widths = _searched(problem.dimensions)
        self._build(widths)
        self.parts.to(run.device)
        shares = self.shares(problem)
        kept = _groups.thinned(shares) if shares else (None, None)
        x, y = (self._side(problem, side, widths[side], kept[side]) for side in (0, 1))
        known = None
        if shares and self.takes_pairs:
            known = _group_centres(x, y, shares)
        if problem.pairs is not None:
            most = max(self.settings.rows, _affordable(problem.dimensions))
            known = _partners(x, y, problem.pairs, most)
        words = problem.spellings
        self._spellings = words and (words[0][x.leading], words[1][y.leading])
        linear = self.parts["linear"]
        linear.matrix = torch.zeros(0)  # Its memory is needed meanwhile.
        linear.matrix = self._align(x.at(x.leading), y.at(y.leading), known, run).contiguous()
        if known is not None and problem.pairs is None:
            run.findings["start"] = "groups"
        for name, matrix in list(linear.named_buffers()):
            matrix = matrix if x.axes is None else x.axes @ matrix
            setattr(linear, name, matrix if y.axes is None else matrix @ y.axes.T)

    def _side(self, problem: Problem, side: int, width: int, kept: Tensor | None) -> "_Side":
        rows = problem.domains[side]
        leading = distinct(first_directions(rows))
        if kept is not None:
            leading = leading[torch.isin(leading, kept)]
        leading = leading[: self.settings.rows]
        if len(leading) < 2:
            raise InputError(
                f"{SIDES[side]}: its rows are all zero or all alike. Export them again."
            )
        self.parts[SIDES[side]] = Sphere.fit(rows[leading])
        searched = _Side(rows, leading, self.sphere(side))
        if width < rows.shape[1]:
            parts = blocks(leading, rows.shape[1])
            return replace(searched, axes=leading_axes(lambda: map(searched.at, parts), width))
        return searched

    def _move(self, rows: Tensor, reverse: bool, time: float) -> Tensor:
        return self.exported(reverse)(rows.float())


@dataclass(frozen=True)
class _Side:
    """One side as it is searched. A very wide one is seen along some principal `axes`."""

    rows: Tensor
    leading: Tensor
    sphere: Sphere
    axes: Tensor | None = None

    def at(self, positions: Tensor) -> Tensor:
        """The unit rows at these positions."""

        def unit(part: Tensor) -> Tensor:
            points = self.sphere(self.rows[part])
            return points if self.axes is None else rotated(points, self.axes)

        return by_blocks(unit, positions, self.rows.shape[1])


def _partners(x: _Side, y: _Side, pairs: Tensor, most: int) -> tuple[Tensor, Tensor]:
    """The unit rows of the distinct pairs, or of `most` from all over the list."""
    if len(pairs) > most:
        log.warning("%d of the %d known pairs are fitted, to bound memory", most, len(pairs))
        pairs = pairs[torch.arange(most) * len(pairs) // most]

    def joined(part: Tensor) -> Tensor:
        return torch.cat([x.at(part[:, 0]), y.at(part[:, 1])], dim=1)

    firsts = first_directions(by_blocks(joined, pairs, x.rows.shape[1] + y.rows.shape[1]))
    sources, targets = pairs[distinct(firsts)].T
    return x.at(sources), y.at(targets)


def _group_centres(x: _Side, y: _Side, shares: tuple[Shares, Shares]) -> tuple[Tensor, Tensor]:
    """The centres of each row's group on both sides, which stand in for known pairs."""
    count = int(max(side.groups.max() for side in shares)) + 1
    sums = [
        functional.one_hot(side.groups[searched.leading], count).T.float()
        @ searched.at(searched.leading)
        for searched, side in zip((x, y), shares)
    ]
    groups = shares[0].groups[x.leading[:GUIDING_ROWS]]
    return functional.normalize(sums[0])[groups], functional.normalize(sums[1])[groups]


def _large(dimensions: tuple[int, int]) -> bool:
    """Whether an alignment between these widths cannot be held to the bound on memory."""
    return math.prod(dimensions) > BOUNDED_ALIGNMENT**2


def _searched(dimensions: tuple[int, int]) -> tuple[int, int]:
    """The widths at which the two sides are aligned."""
    if max(dimensions) <= BOUNDED_ALIGNMENT or _large(dimensions):
        return dimensions
    affordable = 2 * BOUNDED_ALIGNMENT**2 // max(dimensions)
    width = min(max(2 * min(dimensions), PRINCIPAL_AXES), affordable, BOUNDED_ALIGNMENT)
    return min(dimensions[0], width), min(dimensions[1], width)


def _affordable(dimensions: tuple[int, int]) -> int:
    """How many rows of each side fit in memory, beside the matrices of an SVD."""
    return int(HELD_NUMBERS - 0.9 * math.prod(dimensions)) // max(_searched(dimensions))
