"""The rows of two inputs that are fitted or judged, and the known pairs among them."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from unpaired.checks.outliers import far_cells
from unpaired.core.errors import InputError
from unpaired.core.limits import FEWEST_ROWS
from unpaired.fitting import columns
from unpaired.formats import Format, Layout, Sample, Selection
from unpaired.formats.pairs import Pairs, check_order, locate, paired_rows
from unpaired.model.coders import as_tensor
from unpaired.model.domain import Domain

FAR_SHARE = 0.01  # More rows than this are a group, not accidents.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Known:
    """Known pairs as a user gives them: a file, (n, 2) row numbers, row i with row i, or ids."""

    pairs: Any = None
    paired: bool = False
    on: str | None = None

    def __post_init__(self) -> None:
        if self.paired + (self.pairs is not None) + (self.on is not None) > 1:
            raise InputError("give --pairs or --paired or --pair-on, not both.")

    def __bool__(self) -> bool:
        return self.paired or self.pairs is not None or self.on is not None

    def numbered(self, inputs: Sequence[Format]) -> "Known":
        """With ids turned into row numbers."""
        if self.paired:
            check_order(*inputs)
        return (
            self if self.on is None else Known(columns.matching_rows(inputs[0], inputs[1], self.on))
        )

    @property
    def path(self) -> Path | None:
        return Path(self.pairs) if isinstance(self.pairs, str | PathLike) else None

    def rows(self, side: int) -> Sequence[int]:
        """The rows of one side that must be read."""
        if self.pairs is None:
            return ()
        return paired_rows(self.path, side) if self.path else self._array()[:, side].tolist()

    def among(self, source: Sample, target: Sample) -> Pairs:
        """The pairs, as positions in the two samples."""
        if self.path:
            return locate(self.path, source, target)
        if self.paired and source.total != target.total:
            raise InputError(
                f"--paired: the source has {source.total} rows and the target {target.total}, so "
                "row i cannot match row i. Use --pairs."
            )
        listed = np.stack([source.taken] * 2, axis=1) if self.paired else self._array()
        if (listed >= (source.total, target.total)).any():
            raise InputError(f"pairs: row numbers must be below {source.total} and {target.total}.")
        read = np.isin(listed[:, 0], source.taken) & np.isin(listed[:, 1], target.taken)
        if not read.any():
            raise InputError("none of the pairs is complete in both the source and the target.")
        places = [
            side.taken.searchsorted(rows) for side, rows in zip((source, target), listed[read].T)
        ]
        coverage = 100 * len(np.unique(listed[read, 0])) / len(np.unique(listed[:, 0]))
        return Pairs(np.stack(places, axis=1), coverage)

    def _array(self) -> np.ndarray:
        rows = np.asarray(self.pairs)
        if rows.dtype.kind not in "iu" or rows.shape[1:] != (2,) or not len(rows) or rows.min() < 0:
            raise InputError("pairs: expected a file, or (n, 2) row numbers that count from 0.")
        return rows


@dataclass(frozen=True)
class Side:
    """One input, and the rows that were read from it."""

    input: Format
    layout: Layout
    sample: Sample

    def keeping(self, positions: np.ndarray) -> Self:
        """With only the rows at these rising positions."""
        if len(positions) == len(self.sample.rows):
            return self
        return replace(self, sample=self.sample.part(positions))

    def without_far_rows(self) -> tuple[Self, list[str]]:
        """Leave out the few rows with a number far from all others, and say so in a sentence."""
        rows = self.sample.rows
        cells = far_cells(as_tensor(rows)).numpy()
        far = np.unique(cells[:, 0])
        if not 0 < len(far) <= min(max(1, FAR_SHARE * len(rows)), len(rows) - FEWEST_ROWS):
            return self, []
        row, column = cells[0].tolist()
        others = f", as are {len(far) - 1} other rows with such a number" if len(far) > 1 else ""
        said = (
            f"{self.sample.place(row, column)}: {rows[row, column]:g} lies far from the rest, so "
            f"its row is left out{others}. The map says nothing of such rows."
        )
        log.warning(said)
        return self.keeping(np.setdiff1d(np.arange(len(rows)), far)), [said]


def read_sides(
    inputs: Sequence[Format], layouts: Sequence[Layout], selection: Selection, known: Known
) -> list[Side]:
    """A selection of each input, with the rows that known pairs name."""
    samples: dict[int, Sample] = {}
    for side in sorted((0, 1), key=lambda side: -layouts[side].dimensions):
        chosen = replace(selection, also=known.rows(side))
        if known.paired and samples and not inputs[side].holds_words:
            chosen = Selection(also=samples[1 - side].taken.tolist())
        samples[side] = inputs[side].sample(layouts[side], chosen)
        if (count := len(samples[side].rows)) < FEWEST_ROWS:
            raise InputError(
                f"{inputs[side].name}: {count} samples, but at least {FEWEST_ROWS} are needed."
            )
    return [Side(inputs[side], layouts[side], samples[side]) for side in (0, 1)]


def screened(sides: Sequence[Side], domains: Sequence[Domain]) -> tuple[list[Side], list[str]]:
    """Without far rows, and sentences on those. A cell that is no measurement at all is refused."""
    kept, said = [], []
    for side, domain in zip(sides, domains):
        domain.encode(side.sample.rows, side.input.name, side.sample.place)
        side, sentences = side.without_far_rows()
        kept.append(side)
        said += sentences
    return kept, said


def read_classes(
    sides: Sequence[Side], given: Any, flag: str
) -> tuple[list[np.ndarray] | None, list[str]]:
    """The class of each row that was read, from the columns that `given` names, and the names."""
    if given is None:
        return None, []
    found = columns.read_each([side.input for side in sides], given, flag)
    return columns.classes(
        [columns.at(column, side.input, side.sample, flag) for column, side in zip(found, sides)],
        flag,
    )
