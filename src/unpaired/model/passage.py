"""Rows on their way from one domain to the other, and what is noticed as they pass."""

import warnings
from typing import Any

import numpy as np
import torch
from torch import Tensor

from unpaired.core.errors import InputError
from unpaired.formats import Sample
from unpaired.formats.base import Place
from unpaired.maps import Aligner, Map
from unpaired.model.domain import Domain
from unpaired.model.extent import as_seen
from unpaired.problem import SIDES

MANY = 0.1  # The share of rows far outside one fitted column that earns a warning.


class Passage:
    """Maps blocks one way. `warn` then speaks of all that went through."""

    def __init__(
        self,
        mapping: Map[Any],
        domains: tuple[Domain, Domain],
        *,
        reverse: bool = False,
        time: float = 1.0,
        clip: bool = False,
    ) -> None:
        mapping.check_time(time)
        self.map, self.start, self.end = mapping, domains[reverse], domains[not reverse]
        self.reverse, self.time, self.clip = reverse, time, clip
        if clip and (self.end.extent is None or self.end.pictures or isinstance(mapping, Aligner)):
            raise InputError(
                "--clip: this model knows no range for its outputs. Pictures and alignments have "
                "none, and a model from an earlier release must be fitted again."
            )
        self._count = 0
        self._far, self._beyond = (
            torch.zeros(mapping.dimensions[side], dtype=torch.long)
            for side in (reverse, not reverse)
        )

    def __call__(self, block: Sample) -> np.ndarray:
        codes = self.start.encode(block.rows, SIDES[self.reverse], block.place)
        return self.end.coder.decode(self.carry(codes, block.place)).cpu().numpy()

    def reconstruct(self, block: Sample) -> np.ndarray:
        return self.start.coder.decode(self.start.coder.encode(block.rows)).cpu().numpy()

    def carry(self, codes: Tensor, place: Place) -> Tensor:
        moved = self.map.move(codes, reverse=self.reverse, time=self.time)
        for row in (~moved.isfinite().all(1)).nonzero()[:1, 0].tolist():
            column = int(codes[row].abs().argmax())
            raise InputError(
                f"{place(row, column)}: {float(codes[row, column]):.3g} is so far from what was "
                "fitted that the map overflows. Drop the row, or mend it."
            )
        self._count += len(codes)
        if self.start.extent is not None:
            seen = as_seen(codes, directions=isinstance(self.map, Aligner))
            far = self.start.extent.far(seen, each_column=not self.start.pictures)
            self._far += far[codes.any(1).cpu()].count_nonzero(0)
        if self.end.extent is not None and self.clip:
            return self.end.extent.clip(moved)
        if self.end.extent is not None and self.time == 1:
            self._beyond += self.end.extent.beyond(moved).count_nonzero(0)
        return moved

    def warn(self, name: str) -> None:
        """Say if many rows of the input `name` were unlike those fitted, or left their range."""
        start, end = SIDES[self.reverse], SIDES[not self.reverse]
        if self._count and (far := int(self._far.max())) >= MANY * self._count:
            warnings.warn(
                f"{name}: {far} of {self._count} rows lie far outside what was fitted as the "
                f"{start}, in {self.start.column_name(int(self._far.argmax()))} above all, so "
                "their results are guesses. Check the units, and the direction (--reverse).",
                stacklevel=4,
            )
        if beyond := int(self._beyond.sum()):
            column, extent = int(self._beyond.argmax()), self.end.extent
            assert extent is not None
            warnings.warn(
                f"{beyond} numbers in the outputs for {self._count} rows leave the {end}'s range, "
                f"most of them in {self.end.column_name(column)}, which runs from "
                f"{float(extent.low[column]):.4g} to {float(extent.high[column]):.4g} there. "
                "`apply --clip` keeps them inside it.",
                stacklevel=4,
            )
