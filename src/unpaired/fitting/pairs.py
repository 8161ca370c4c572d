"""Known pairs, from the way that a user gives them to positions among the rows that were read."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from anyascii import anyascii
from torch import Tensor

from unpaired.core.errors import InputError
from unpaired.core.limits import MOST_PAIRS
from unpaired.fitting import columns
from unpaired.formats import Format, Sample
from unpaired.formats.columns import EMPTY
from unpaired.formats.pairs import Pairs, check_order, locate, paired_rows


@dataclass(frozen=True)
class Known:
    """A file, (k, 2) row numbers, row i with row i, or a column of ids.

    Attributes:
        sources: if `pairs` come from ids, how many sources have an id, with a partner or not.
    """

    pairs: Any = None
    paired: bool = False
    on: str | None = None
    sources: int = 0

    def __post_init__(self) -> None:
        if self.paired + (self.pairs is not None) + (self.on is not None) > 1:
            raise InputError("give --pairs or --paired or --pair-on, not both.")

    def __bool__(self) -> bool:
        return self.paired or self.pairs is not None or self.on is not None

    @property
    def path(self) -> Path | None:
        return Path(self.pairs) if isinstance(self.pairs, str | PathLike) else None

    def numbered(self, inputs: Sequence[Format]) -> Self:
        """With ids turned into row numbers. A repeated id pairs with its first match."""
        if self.paired:
            check_order(*inputs)
        if (name := self.on) is None:
            return self
        first, second = (columns.read(one, name, "--pair-on") for one in inputs)
        codes, rows = np.unique(second.codes, return_index=True)
        partners = np.full(len(second.values) + 1, EMPTY)
        partners[codes[codes >= 0]] = rows[codes >= 0]
        partners = partners[first.positions_in(second.values)]
        if not len(sources := np.flatnonzero(partners >= 0)):
            raise InputError(
                f"--pair-on: no value of {name!r} is in both {inputs[0].name} ({first.values[:3]}, "
                f"...) and {inputs[1].name} ({second.values[:3]}, ...)."
            )
        repeated = 2 * len(second.values) < (second.codes >= 0).sum()
        if repeated or 2 * len(np.unique(partners[sources])) < len(sources):
            raise InputError(
                f"--pair-on: most values of {name!r} occur several times, so they do not say which "
                "rows match. Name a column of ids, or give classes with --labels."
            )
        # In random order, so that those which fit in memory come from all over the inputs.
        sources = np.random.default_rng(0).permutation(sources)[:MOST_PAIRS]
        pairs = np.stack([sources, partners[sources]], axis=1)
        return type(self)(pairs, sources=int((first.codes >= 0).sum()))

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
        sources = self.sources or len(np.unique(listed[:, 0]))
        return Pairs(np.stack(places, axis=1), 100 * len(np.unique(listed[read, 0])) / sources)

    def _array(self) -> np.ndarray:
        rows = np.asarray(self.pairs.cpu() if hasattr(self.pairs, "cpu") else self.pairs)
        if rows.dtype.kind not in "iu" or rows.shape[1:] != (2,) or not len(rows) or rows.min() < 0:
            raise InputError("pairs: expected a file, or (n, 2) row numbers that count from 0.")
        return rows.astype(np.int64)


def spellings(source: Sample, target: Sample) -> tuple[Tensor, Tensor] | None:
    """A number for each word, which is shared by those that are spelled alike once romanised.

    Case, accents and the marks that romanisation adds count for nothing. Signs stay as they are.
    """
    if not (source.names and target.names):
        return None
    numbers: dict[str, int] = {}

    def number(word: str) -> int:
        letters = "".join(filter(str.isalnum, anyascii(word))).lower()
        return numbers.setdefault(letters or word, len(numbers))

    first, second = (torch.tensor(list(map(number, own.names))) for own in (source, target))
    return first, second
