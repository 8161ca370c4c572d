"""A column that says something of each row: its class, its domain or its id."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Self

import numpy as np

EMPTY = -1
JOINER = "/"  # Between the values of several columns that name a domain together.
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]\d{1,3})?")  # `12E3` may be a well or a gene.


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

    def at(self, rows: np.ndarray) -> "Column":
        return Column(self.codes[rows], self.values)

    def positions_in(self, values: Iterable[str]) -> np.ndarray:
        """For each row, the position of its value among other `values`, or `EMPTY`.

        `007` is `7` unless either side spells that number in two ways, which are then two values.
        """
        places = {value: place for place, value in enumerate(values)}
        if not places.keys() >= set(self.values):
            theirs = _by_number(places)
            twins = ((own, theirs.get(number)) for number, own in _by_number(self.values).items())
            places |= {own: places[twin] for own, twin in twins if twin}
        return np.array([*(places.get(value, EMPTY) for value in self.values), EMPTY])[self.codes]


def combined(columns: Sequence[Column]) -> Column:
    """A value for each combination that occurs. A row with any empty cell has none."""
    if len(columns) == 1:
        return columns[0]
    table = np.stack([column.codes for column in columns], axis=1)
    found, codes = np.unique(table, axis=0, return_inverse=True)
    parts = [[[*c.values, ""][code] for c, code in zip(columns, row)] for row in found]
    # A joiner within a value is doubled, or a/b and c would be the domain of a and b/c.
    texts = (
        JOINER.join(part.replace(JOINER, 2 * JOINER) for part in own) * all(own) for own in parts
    )
    names = Column.of(texts)
    return Column(names.codes[codes.ravel()], names.values)


def find_value(typed: object, values: Sequence[str]) -> str | None:
    """Which of `values` a user means: as typed, or the only one that is the same number."""
    if str(typed) in values:
        return str(typed)
    (place,) = Column.of([typed]).positions_in(values)
    return None if place == EMPTY else values[place]


def shared_values(columns: Iterable[Column]) -> list[str]:
    """The values that occur in any of `columns`, each in the first spelling that is met."""
    values: list[str] = []
    for column in columns:
        new = column.codes[(column.positions_in(values) == EMPTY) & (column.codes != EMPTY)]
        values += [column.values[code] for code in np.unique(new)]
    return values


def _by_number(values: Iterable[str]) -> dict[Decimal, str]:
    """The numbers that are spelled in just one way, with that spelling."""
    numbers = {value: Decimal(value) for value in values if NUMBER.fullmatch(value)}
    counts = Counter(numbers.values())
    return {number: value for value, number in numbers.items() if counts[number] == 1}


def _text(cell: Any) -> str:
    text = cell.decode(errors="surrogateescape") if isinstance(cell, bytes) else str(cell)
    if not isinstance(cell, str | bytes) and text in ("None", "nan", "<NA>", "NaT", "--"):
        return ""
    text = text.strip()
    return text[:-2] if text.endswith(".0") and text[:-2].lstrip("-").isdecimal() else text
