"""Where a domain's rows lay when they were fitted."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from unpaired.transport.wide import blocks

MARGIN = 0.25  # Of a column's range, beyond which a number is far outside it.
PILED = 0.02  # The share of rows at a column's very end that marks it as a limit.


@dataclass(frozen=True)
class Extent:
    """Each column's least and greatest value, and the limits that it seems never to pass.

    Counts have a `floor` of 0, and shares also a `ceiling` of 1. Where there is no such limit
    they are infinite.
    """

    low: Tensor
    high: Tensor
    floor: Tensor
    ceiling: Tensor

    @classmethod
    def of(cls, rows: Tensor, *, bounded: bool) -> Self:
        low, high = rows.aminmax(dim=0)
        floor, ceiling = torch.full_like(low, -torch.inf), torch.full_like(high, torch.inf)
        if bounded:
            piled = max(3, PILED * len(rows)) if len(rows) >= 100 else len(rows)
            floor = torch.where(low >= 0, 0, floor)
            floor = torch.where(_count(rows, low) >= piled, low, floor)
            ceiling = torch.where((low >= 0) & (high <= 1) & (high > 0.5), 1, ceiling)
            ceiling = torch.where(_count(rows, high) >= piled, high, ceiling)
        return cls(*(part.double().cpu() for part in (low, high, floor, ceiling)))

    def far(self, rows: Tensor, *, each_column: bool) -> Tensor:
        """Which numbers lie far outside their column's range, by its own span or the widest."""
        span = self.high - self.low
        margin = (
            MARGIN * torch.where((span > 0) & each_column, span, span.max())
            + 1e-6 * self.high.abs()
        )
        return (rows.cpu() < self.low - margin) | (rows.cpu() > self.high + margin)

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
    return counts


def as_seen(rows: Tensor, *, directions: bool) -> Tensor:
    """The rows as their extent is taken: an alignment sees only their directions."""
    return functional.normalize(rows) if directions else rows
