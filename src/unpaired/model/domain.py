"""What a model knows of one domain."""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from unpaired.autoencoder.model import Autoencoder
from unpaired.core.errors import InputError
from unpaired.core.limits import MOST_DIMENSIONS
from unpaired.formats import Layout, Reading
from unpaired.formats.base import Place
from unpaired.model.coders import Coder, Plain
from unpaired.model.extent import Extent

HUGE = 1e18  # Its square overflows single precision.
ABSURD = 1e9  # How many times its column's other numbers a huge one must be, to be refused.


@dataclass(frozen=True)
class Domain:
    """Its coder, the part of its input that was fitted, how that was read, and where it lay."""

    coder: Coder = field(default_factory=Plain)
    layout: Layout = field(default_factory=Layout)
    reading: Reading = field(default_factory=Reading)
    extent: Extent | None = None

    @property
    def pictures(self) -> bool:
        return isinstance(self.coder, Autoencoder) or self.layout.channels > 0

    def column_name(self, column: int) -> str:
        if self.layout.named:
            return f"column {self.layout.columns[column]!r}"
        return f"{'column' if isinstance(self.coder, Plain) else 'code'} {column}"

    def encode(self, data: Any, name: str, place: Place | None = None) -> Tensor:
        """The checked rows that stand for `data`. Messages call it `name`, and a cell `place`."""
        rows = self.coder.encode(data)
        if rows.ndim != 2 or not 0 < rows.shape[1] <= MOST_DIMENSIONS:
            raise InputError(
                f"{name}: expected (rows, columns) with 1 to {MOST_DIMENSIONS} columns, "
                f"got shape {tuple(rows.shape)}. Reshape it, or give an encoder."
            )
        if len(rows) and not max(-float(rows.min()), float(rows.max())) < HUGE:
            self._refuse_worst_cell(rows, place or array_place(name))
        return rows

    def _refuse_worst_cell(self, rows: Tensor, place: Place) -> None:
        for row, column in (~rows.isfinite()).nonzero()[:1].tolist():
            raise InputError(f"{place(row, column)}: NaN or infinity. Drop or fill it.")
        sizes = rows.abs()
        if self.extent is None or len(self.extent.low) != rows.shape[1]:
            usual = torch.where(sizes > 0, sizes, torch.inf).amin(0)
        else:
            usual = torch.maximum(self.extent.low.abs(), self.extent.high.abs()).to(rows)
        overflowing = rows.dtype == torch.float32
        absurd = (sizes >= HUGE) & ((sizes / ABSURD > usual) | overflowing)
        for row, column in absurd.nonzero()[:1].tolist():
            raise InputError(
                f"{place(row, column)}: {float(rows[row, column]):.3g} is too large to be a "
                "measurement like the others. If it marks a missing value, drop the row or fill "
                "it; otherwise rescale the column."
            )


def array_place(name: str) -> Place:
    return lambda row, column: f"{name}, at [{row}, {column}]"
