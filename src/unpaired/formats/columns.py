"""A column that says something of each row: its class, its domain or its id."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

EMPTY = -1


@dataclass(frozen=True)
class Column:
    """For each row, the position of its text among the distinct `values`, or `EMPTY`."""

    codes: np.ndarray
    values: list[str]

    @classmethod
    def of(cls, cells: Iterable[Any]) -> Self:
        """Cells of any type. A whole number is the same value however it is stored."""
        places: dict[str, int] = {"": EMPTY}
        codes = [places.setdefault(_text(cell), len(places) - 1) for cell in cells]
        return cls(np.array(codes, np.int32), list(places)[1:])

    def positions_in(self, values: Iterable[str]) -> np.ndarray:
        """For each row, the position of its text among other `values`, or `EMPTY`."""
        places = {value: place for place, value in enumerate(values)}
        return np.array([*(places.get(value, EMPTY) for value in self.values), EMPTY])[self.codes]


def _text(cell: Any) -> str:
    text = cell.decode(errors="surrogateescape") if isinstance(cell, bytes) else str(cell)
    if not isinstance(cell, str | bytes) and text in ("None", "nan", "<NA>", "NaT", "--"):
        return ""
    text = text.strip()
    return text[:-2] if text.endswith(".0") and text[:-2].lstrip("-").isdecimal() else text
