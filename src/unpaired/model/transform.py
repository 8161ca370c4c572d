"""Apply a route of maps in blocks, counting unusual values for one warning of each kind."""

import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from unpaired.core.errors import InputError
from unpaired.core.wording import worded
from unpaired.formats import Format, Layout, Rewriting, Sample
from unpaired.formats.base import Place
from unpaired.maps import Map
from unpaired.model.domain import Domain
from unpaired.model.regions import Flags
from unpaired.spaces import Space

MANY = 0.1  # The share of rows far outside one fitted column that earns a warning.

Leg = tuple[Map[Any], bool]  # A map, and whether it is taken in reverse.


class Transform:
    """From the domain `start` to the domain `end`, along no, one or two `legs`.

    Attributes:
        names: what messages call those two domains.
        time: how far to go. Each leg adds the displacement that its own path has by then.
        clip: whether outputs are kept within the range of `end`.
        flags: where the flags of the blocks' rows are gathered, if anywhere.
    """

    def __init__(
        self,
        domains: Sequence[Domain],
        names: Sequence[str],
        legs: Sequence[Leg],
        space: Space,
        *,
        time: float = 1.0,
        clip: bool = False,
    ) -> None:
        (self.start, self.end), self.names, self.legs = domains, names, legs
        self.space, self.time, self.clip = space, time, clip
        self.flags: Flags | None = None
        if clip and (self.end.extent is None or self.end.pictures or not space.keeps_units):
            raise InputError(
                "--clip: this model knows no range for its outputs. Pictures and alignments have "
                "none, and a model from an earlier release must be fitted again."
            )
        self._rows = 0
        self._far, self._missing, self._beyond = Counter[int](), Counter[int](), Counter[int]()

    @property
    def input_dimensions(self) -> int:
        mapping, reverse = self.legs[0]
        source, target = mapping.dimensions
        return target if reverse else source

    def __call__(self, block: Sample) -> np.ndarray:
        """Encode, move and decode a block."""
        codes = self.start.encode(block.rows, self.names[0], block.place)
        moved = self.move(codes, block.place)
        if self.flags is not None:
            self.flags.add(block, self._flags(codes, moved))
        return self.end.coder.decode(moved).cpu().numpy()

    def rewriting(self, given: Format, layout: Layout, *, detail: bool = False) -> Rewriting:
        """How to rewrite the part `layout` of an input. With `detail`, pictures keep theirs."""
        if detail and not given.holds_pictures:
            raise InputError("--detail is for images.")
        reconstruct = self._reconstruct if detail else None
        rewriting = Rewriting(layout, self.end.layout, self, reconstruct, self.time)
        return self.space.rewriting(rewriting, given, *self.legs[0]) if self.legs else rewriting

    def move(self, codes: Tensor, place: Place) -> Tensor:
        """Map (n, d) codes. A cell that marks a missing value stays as it is."""
        if not self.legs:
            return self.space.project(codes)
        known, missing = self._filled(codes, place)
        moved = self._follow(known)
        if len(rows := (~moved.isfinite().all(1)).nonzero()):
            row = int(rows[0])
            column = int(codes[row].abs().argmax())
            raise InputError(
                f"{place(row, column)}: {float(codes[row, column]):.3g} is so far from what was "
                "fitted that the map overflows. Drop the row, or mend it."
            )
        if self.time == 1 and (values := self.start.values or self.end.values):
            moved = values(known, moved)
        self._rows += len(codes)
        if self.start.extent is not None:
            far = self.start.extent.far(self.space.project(known), each_column=self.start.plain)
            self._far += _in_each_column(far[known.any(1).cpu()])
        if self.end.extent is not None and self.clip:
            moved = self.end.extent.clip(moved)
        elif self.end.extent is not None and self.time == 1:
            self._beyond += _in_each_column(self.end.extent.beyond(moved))
        return moved if missing is None else moved.where(~missing.to(moved.device), codes.to(moved))

    def warn(self, name: str) -> None:
        """Say what was unusual among the rows of the input `name`, or among their outputs."""
        (start, end), said = self.names, []
        if self._missing:
            column = self.start.layout.column_name(self._missing.most_common(1)[0][0])
            said.append(
                f"{name}: {self._missing.total()} numbers, most of them in {column}, lie so far "
                "from the rest that they are taken to mark missing values. They stay as they are."
            )
        if self._far and (worst := self._far.most_common(1)[0])[1] >= MANY * self._rows:
            said.append(
                f"{name}: {worst[1]} of {self._rows} rows lie far outside what was fitted as the "
                f"{start}, in {self.start.layout.column_name(worst[0])} above all, so their "
                "results are guesses. Check the units, and the direction (--reverse)."
            )
        if self._beyond and (extent := self.end.extent):
            most = self._beyond.most_common(1)[0][0]
            said.append(
                f"{self._beyond.total()} numbers in the outputs for {self._rows} rows leave the "
                f"range of the {end}, most of them in {self.end.layout.column_name(most)}, which "
                f"runs from {float(extent.low[most]):.4g} to {float(extent.high[most]):.4g} there. "
                "Apply the map with --clip to keep them inside it."
            )
        for sentence in said:
            warnings.warn(worded(sentence), stacklevel=4)

    def _flags(self, codes: Tensor, moved: Tensor) -> Tensor | None:
        """They tell of the way to the centre, whatever the route."""
        if not (self.legs and self.start.regions):
            return None
        if len(self.legs) > 1 or self.time != 1:
            moved = self.legs[0][0].move(codes, reverse=self.legs[0][1])
        return self.start.regions.flags(codes, moved)

    def _follow(self, codes: Tensor) -> Tensor:
        (first, reverse), *others = self.legs
        moved = first.move(codes, reverse=reverse, time=self.time)
        for mapping, back in others:
            middle = moved if self.time == 1 else first.move(codes, reverse=reverse)
            onward = mapping.move(middle, reverse=back, time=self.time)
            moved = onward if self.time == 1 else moved + onward - middle
        return moved

    def _filled(self, codes: Tensor, place: Place) -> tuple[Tensor, Tensor | None]:
        """The codes with each column's mean in the cells that are missing, and any such cells."""
        extent = self.start.extent
        if extent is None or extent.centre is None or codes.shape[1] != len(extent.centre):
            return codes, None
        if not (missing := extent.missing(codes)).any():
            return codes, None
        ours, theirs = self.start.layout, self.end.layout
        if ours.dimensions != theirs.dimensions or (theirs.named and ours.names != theirs.names):
            row, column = missing.nonzero()[0].tolist()
            raise InputError(
                f"{place(row, column)}: {float(codes[row, column]):g} seems to mark a missing "
                "value, and the outputs have other columns. Empty it, and add --set missing=skip."
            )
        self._missing += _in_each_column(missing)
        return codes.where(~missing.to(codes.device), extent.centre.to(codes)), missing

    def _reconstruct(self, block: Sample) -> np.ndarray:
        return self.start.coder.decode(self.start.coder.encode(block.rows)).cpu().numpy()


def _in_each_column(cells: Tensor) -> Counter[int]:
    counts = torch.count_nonzero(cells, 0)
    columns = counts.nonzero()[:, 0]
    return Counter(dict(zip(columns.tolist(), counts[columns].tolist())))
