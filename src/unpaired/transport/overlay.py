"""Domains laid over each other, and cut into cells in which their proportions can be compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from unpaired.transport import placing
from unpaired.transport.costs import squared_distances
from unpaired.transport.groups import kmeans, nearest
from unpaired.transport.sampling import LARGE_SAMPLE, SAMPLE, pooled, row_limit, sample_rows
from unpaired.transport.shifts import MOST_AXES, LocalShifts, local_shifts
from unpaired.transport.wide import blocks, by_blocks, leading_axes

FITTED_ROWS, FEWEST_FITTED = 40_000, 500  # Of all the domains, and of each.
SMALLEST_PIECE, ADJACENT = 8, 4
UNLIKE = 2.5  # In standard deviations.


@dataclass(frozen=True)
class Overlay:
    """Domains after their local shifts. Its tensors are on the CPU.

    Attributes:
        axes: (d, r), along which rows are compared.
        outputs: each domain's (nᵢ, d) shifted rows.
        centres: (k, r), of small pieces of all the outputs.
        cell_of: (k,), each piece's cell: a region throughout which the domains mix in one ratio.
    """

    axes: Tensor
    maps: list[LocalShifts]
    outputs: list[Tensor]
    centres: Tensor
    cell_of: Tensor

    @classmethod
    def of(
        cls,
        domains: Sequence[Tensor],
        anchor: int | None,
        random: torch.Generator,
        *,
        grouped: bool = True,
    ) -> Self:
        """Overlay standardised (nᵢ, d) domains on the one at `anchor`, or else on their barycentre.

        Unless they are `grouped`, their proportions count as equal, and they are one cell.
        """
        domains = [rows.cpu() for rows in domains]
        some = [rows[sample_rows(len(rows), random, most_fitted(len(domains)))] for rows in domains]
        width = some[0].shape[1]
        axes, pool = torch.eye(min(width, MOST_AXES)), pooled(some, row_limit(SAMPLE, width))
        if width > MOST_AXES:
            axes = leading_axes(lambda: blocks(pool), MOST_AXES)
        if grouped:
            scales, shifts = placing.by_neighbours(some, axes)
        else:
            scales, shifts = placing.by_moments(some, scaled=True)
        if anchor is None:
            shifts = shifts - shifts.mean(0)
        else:
            scales, shifts = scales / scales[anchor], (shifts - shifts[anchor]) / scales[anchor]
        maps = local_shifts(some, (scales, shifts), axes, anchor)
        outputs = [by_blocks(own, rows) for own, rows in zip(maps, domains)]
        ends = (maps[0].field.atoms + maps[0].field.offsets)[: None if grouped else 1]
        points = [rows @ axes for rows in outputs]
        centres = kmeans(torch.cat(points), ends, 2, smallest=SMALLEST_PIECE)
        counts = [nearest(own, centres, 1)[:, 0].bincount(minlength=len(centres)) for own in points]
        return cls(axes, maps, outputs, centres, _joined(centres, torch.stack(counts, 1)))

    def pieces(self, outputs: Tensor) -> Tensor:
        """The nearest centre to each of (n, d) shifted rows."""
        return nearest(outputs @ self.axes, self.centres, 1)[:, 0]

    def cells(self, outputs: Tensor) -> Tensor:
        """The cell of each of them."""
        return self.cell_of[self.pieces(outputs)]


def most_fitted(domains: int) -> int:
    """How many rows of each of so many domains their local shifts are fitted to."""
    return min(LARGE_SAMPLE, max(FEWEST_FITTED, FITTED_ROWS // domains))


def _joined(centres: Tensor, counts: Tensor) -> Tensor:
    """Join adjacent pieces, the nearest first, unless their (k, B) `counts` differ by a χ² test."""
    distances, adjacent = squared_distances(centres, centres).topk(
        min(ADJACENT + 1, len(centres)), largest=False
    )
    order = distances.flatten().argsort(stable=True)
    cells, totals = np.arange(len(centres)), counts.double().numpy()
    for one, other in zip(
        (order // adjacent.shape[1]).tolist(), adjacent.flatten()[order].tolist()
    ):
        if (a := cells[one]) == (b := cells[other]):
            continue
        table = totals[[a, b]][:, totals[a] + totals[b] > 0]
        expected = np.outer(table.sum(1), table.sum(0)) / table.sum() + 1e-9
        freedom = max(1, table.shape[1] - 1)
        # Wilson and Hilferty's quantile.
        limit = freedom * (1 - 2 / (9 * freedom) + UNLIKE * (2 / (9 * freedom)) ** 0.5) ** 3
        if ((table - expected) ** 2 / expected).sum() <= limit:
            totals[a] += totals[b]
            cells[cells == b] = a
    return torch.from_numpy(cells).unique(return_inverse=True)[1]
