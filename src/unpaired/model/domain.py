"""What a model knows of one domain, and of the map between two."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from unpaired.autoencoder.model import Autoencoder
from unpaired.checks.verdict import Verdict
from unpaired.core.errors import InputError
from unpaired.core.limits import MOST_DIMENSIONS
from unpaired.formats import Direction, Format, Layout, Reading, open_input
from unpaired.formats.base import Place
from unpaired.maps import Map
from unpaired.model.coders import Coder, Plain
from unpaired.model.extent import Extent
from unpaired.model.regions import Regions
from unpaired.model.values import Values

HUGE = 1e18  # Its square overflows single precision.
ABSURD = 1e9  # How many times its column's other numbers a huge one must be, to be refused.


@dataclass(frozen=True)
class Domain:
    """Its coder, the part of its input that was fitted, how that was read, and where it lay.

    Only a model of the least change has `regions`, and `values` to which its outputs are held.
    """

    coder: Coder = field(default_factory=Plain)
    layout: Layout = field(default_factory=Layout)
    reading: Reading = field(default_factory=Reading)
    extent: Extent | None = None
    regions: Regions | None = None
    values: Values | None = None

    @property
    def pictures(self) -> bool:
        return isinstance(self.coder, Autoencoder) or self.layout.channels > 0

    @property
    def plain(self) -> bool:
        """Whether its rows are the user's own numbers."""
        return isinstance(self.coder, Plain) and not self.pictures

    def open(
        self, data: Any, name: str, changes: Mapping[str, Any], direction: Direction | None = None
    ) -> tuple[Format, Layout]:
        """An input of this domain, read as in the fit but for `changes`, and its mapped part."""
        # What was chosen for the fit is in the layout, and may not exist in this input.
        kept = self.reading.model_dump(exclude={"use", "ignore"})
        given = open_input(data, Reading.parse(kept | dict(changes), "--set"), name, direction)
        if given.holds_pictures != self.pictures:
            wanted = "images" if self.pictures else "rows of numbers"
            raise InputError(f"{given.name} is {given.noun}, but the model maps {wanted}.")
        return given, given.adopt(self.layout)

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
        if len(cells := (~rows.isfinite()).nonzero()):
            raise InputError(f"{place(*cells[0].tolist())}: NaN or infinity. Drop or fill it.")
        sizes = rows.abs()
        if self.extent is None or len(self.extent.low) != rows.shape[1]:
            usual = torch.where(sizes > 0, sizes, torch.inf).amin(0)
        else:
            usual = torch.maximum(self.extent.low.abs(), self.extent.high.abs()).to(rows)
        overflowing = rows.dtype == torch.float32
        if len(cells := ((sizes >= HUGE) & ((sizes / ABSURD > usual) | overflowing)).nonzero()):
            row, column = cells[0].tolist()
            raise InputError(
                f"{place(row, column)}: {float(rows[row, column]):.3g} is too large to be a "
                "measurement like the others. If it marks a missing value, drop the row or fill "
                "it; otherwise rescale the column."
            )


@dataclass(frozen=True)
class Link:
    """The map from one domain to a model's centre, with what its fit showed.

    Attributes:
        domains: that domain, and the centre.
        findings: what the fit noted, such as the start that it kept and the rows that it used.
        history: the training curve. It is not saved.
    """

    map: Map[Any]
    domains: tuple[Domain, Domain]
    verdict: Verdict = field(default_factory=Verdict)
    findings: dict[str, Any] = field(default_factory=dict)
    history: list[dict[str, Any]] = field(default_factory=list)


def array_place(name: str) -> Place:
    return lambda row, column: f"{name}, at [{row}, {column}]"
