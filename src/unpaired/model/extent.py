"""Where a domain's rows lay when they were fitted, without the value of any single row."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from unpaired.checks.outliers import GAP, is_missing_code
from unpaired.transport.wide import blocks

MARGIN = 0.25  # Of a column's range, beyond which a number is far outside it.
PILED = 0.02  # The share of rows at a column's very end that marks it as a limit.
ROUNDING = 0.05  # The most, as a share of its range, by which a column's ends are moved outwards.


@dataclass(frozen=True)
class Extent:
    """Each column's range. Every field has shape (d,), but `left_out` has shape (2, d).

    Attributes:
        low, high: round numbers just outside the fitted values.
        floor, ceiling: limits that the column seems never to pass, such as 0 for counts and also
            1 for shares. Where there is none they are infinite.
        centre: the mean. Only a domain whose far numbers stay as they are has one.
        left_out: whether the fit left out numbers far below the column, and far above it.
    """

    low: Tensor
    high: Tensor
    floor: Tensor
    ceiling: Tensor
    centre: Tensor | None = None
    left_out: Tensor | None = None

    @classmethod
    def of(cls, rows: Tensor, *, measurements: bool, left_out: Tensor | None = None) -> Self:
        """That of (n, d) rows. Only `measurements` have limits, and codes for missing values."""
        least, greatest = rows.aminmax(dim=0)
        low, high = least.double().cpu(), greatest.double().cpu()
        floor, ceiling = torch.full_like(low, -torch.inf), torch.full_like(high, torch.inf)
        centre = rows.mean(0).double().cpu() if measurements else None
        if measurements:
            piled = max(3, PILED * len(rows)) if len(rows) >= 100 else len(rows)
            floor = torch.where(low >= 0, 0, floor)
            floor = torch.where(_count(rows, least) >= piled, low, floor)
            ceiling = torch.where((low >= 0) & (high <= 1) & (high > 0.5), 1, ceiling)
            ceiling = torch.where(_count(rows, greatest) >= piled, high, ceiling)
        step = _round_number(ROUNDING * (high - low))
        low = torch.where(step > 0, (low / step - 1e-3).floor() * step, low)
        high = torch.where(step > 0, (high / step + 1e-3).ceil() * step, high)
        return cls(low.maximum(floor), high.minimum(ceiling), floor, ceiling, centre, left_out)

    def far(self, rows: Tensor, *, each_column: bool) -> Tensor:
        """Which numbers lie far outside their column's range, by its own span or the widest."""
        span = self.high - self.low
        margin = MARGIN * torch.where((span > 0) & each_column, span, span.max())
        margin += 1e-6 * self.high.abs()
        return (rows.cpu() < self.low - margin) | (rows.cpu() > self.high + margin)

    def missing(self, rows: Tensor) -> Tensor:
        """Which numbers are no measurements: far codes such as −999, and what the fit left out."""
        rows, span = rows.cpu(), self.high - self.low
        if self.centre is None:
            return torch.zeros_like(rows, dtype=torch.bool)
        # The fit's own gap was measured from the exact ends, over the exact range.
        gap = torch.where(span > 0, (GAP - 1) * span, torch.inf)
        below, above = rows < self.low - gap, rows > self.high + gap
        found = below | above
        found[found.clone()] = is_missing_code(rows[found])
        if self.left_out is not None:
            found |= (below & self.left_out[0]) | (above & self.left_out[1])
        return found

    def beyond(self, rows: Tensor) -> Tensor:
        """Which numbers pass their column's limits by more than rounding."""
        slack = 1e-6 * torch.maximum(self.low.abs(), self.high.abs())
        return (rows.cpu() < self.floor - slack) | (rows.cpu() > self.ceiling + slack)

    def clip(self, rows: Tensor) -> Tensor:
        return rows.clamp(self.low.to(rows), self.high.to(rows))


def _count(rows: Tensor, values: Tensor) -> Tensor:
    """How often each column holds its own one of `values`."""
    counts = torch.zeros_like(values, dtype=torch.long)
    for block in blocks(rows):
        counts += (block == values).count_nonzero(0)
    return counts.cpu()


def _round_number(sizes: Tensor) -> Tensor:
    """The greatest of 1, 2 or 5 times a power of ten that is no greater than each size."""
    power = 10 ** sizes.log10().floor()
    return power * torch.where(sizes >= 5 * power, 5, torch.where(sizes >= 2 * power, 2, 1))
