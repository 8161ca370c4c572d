"""How the lines of a text table are split into cells, and joined again."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from unpaired.core.limits import LONGEST_ROW
from unpaired.formats.compressed import ending
from unpaired.formats.tables.header import COMMENTS, Row, filled
from unpaired.formats.tables.store import as_text


@dataclass(frozen=True)
class Dialect:
    """`padded` skips the spaces before a cell, and `quotes` says whether quotes enclose cells."""

    delimiter: str
    padded: bool = False
    quotes: bool = True
    decimal: str = "."

    @staticmethod
    def named(path: Path) -> "Dialect":
        return Dialect("\t" if ending(path) == ".tsv" else ",")

    @staticmethod
    def of(text: list[str]) -> "Dialect":
        """What splits these lines most evenly. A comma may be decimal, so it loses ties."""
        marks = [mark for mark in "\t;,|" if any(mark in line for line in text)]
        padded = [mark for mark in marks if any(f'{mark} "' in line for line in text)]
        dialects = [*map(Dialect, marks), *(Dialect(mark, padded=True) for mark in padded)]
        scores = {dialect: dialect._evenness(text) for dialect in dialects}
        best = max(scores, key=scores.__getitem__, default=Dialect(","))
        if scores.get(best, 0) < 0.5 and (spaces := Dialect(" ", True))._evenness(text) > 0.5:
            return spaces
        if best.delimiter == "\t":  # Many programs write tabs with no regard for quotes.
            bare = replace(best, quotes=False)
            try:
                list(best._reader(text, strict=True))
            except csv.Error:
                return bare if bare._evenness(text) >= scores[best] else best
        return best

    def _evenness(self, text: list[str]) -> float:
        """The share of the rows that have the usual number of cells, if that is over one."""
        rows = [cells for (_, cells), _ in self.rows(text) if filled(cells)]
        rows = [cells for cells in rows if not cells[0].startswith(COMMENTS)] or rows
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        return max(widths.values(), default=0) / max(1, len(rows))

    def _reader(self, text: Iterable[str], *, strict: bool = False) -> Any:
        return csv.reader(
            text,
            delimiter=self.delimiter,
            skipinitialspace=self.padded,
            quoting=csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE,
            strict=strict,
        )

    def rows(self, text: Iterable[str], first: int = 1) -> Iterator[tuple[Row, int]]:
        """Each row, with the number of the line after it."""
        reader, line = self._reader(text), first
        for cells in reader:
            if self.delimiter == " " and cells and not cells[-1]:
                cells.pop()
            yield (line, cells), (line := first + reader.line_num)

    def needlessly_quoted(self, row: str) -> list[int]:
        """The cells of a row that are in quotes by their writer's habit, as R's text is."""
        if not self.quotes or '"' not in row:
            return []
        with long_cells():  # Tripled, the quotes around a cell are read as a part of it.
            cells = next(self._reader(io.StringIO(row.replace('"', '"""'), newline="")))
        plain = re.compile(f'"[^"\r\n{re.escape(self.delimiter)}]*"')
        return [at for at, cell in enumerate(cells) if plain.fullmatch(cell)]

    def lines(self, columns: Mapping[str, Any], always: Collection[str] = ()) -> list[str]:
        """The rows of some columns as text. Those named in `always` are put in quotes."""
        parts = []
        for (kind, quote), run in itertools.groupby(
            columns, lambda name: (columns[name].type, name in always)
        ):
            alike = [columns[name] for name in run]
            if not (pa.types.is_floating(kind) or pa.types.is_integer(kind)):
                parts += [self.quoted(_texts(column), always=quote) for column in alike]
            else:
                parts.append(self._numbers(alike, '"' * (quote or self.decimal == self.delimiter)))
        return [self.delimiter.join(row) or '""' for row in zip(*parts)]

    def _numbers(self, columns: list[Any], quote: str) -> list[str]:
        """Neighbouring columns of one type, joined in one step however many they are."""
        chunks = [chunk for column in columns for chunk in getattr(column, "chunks", [column])]
        flat = pa.concat_arrays(chunks)
        text = flat.take(np.arange(len(flat)).reshape(len(columns), -1).ravel("F")).cast("str")
        text = text.fill_null("NA" if self.delimiter == " " else "")
        if self.decimal != ".":
            text = pc.replace_substring(text, ".", self.decimal)
        rows = pa.ListArray.from_arrays(np.arange(0, len(flat) + 1, len(columns), dtype="i4"), text)
        joined = pc.binary_join(rows, quote + self.delimiter + quote).to_pylist()
        return [quote + row + quote for row in joined]

    def quoted(self, cells: list[str], *, always: bool = False) -> list[str]:
        """Cells in quotes where they need them."""
        special = re.compile(
            f'["\r\n{re.escape(self.delimiter)}]' + "|^$" * (self.delimiter == " ")
        )
        if not self.quotes or not (always or self.padded or special.search("".join(cells))):
            return cells
        return [
            '"' + cell.replace('"', '""') + '"' if always or special.search(cell) else cell
            for cell in cells
        ]


def _texts(column: Any) -> list[str]:
    cells = column.to_pylist()
    return (
        cells if column.type == pa.string() and not column.null_count else list(map(as_text, cells))
    )


@contextmanager
def long_cells() -> Iterator[None]:
    """The csv module has one limit on cells for the whole process."""
    before = csv.field_size_limit(LONGEST_ROW)
    try:
        yield
    finally:
        csv.field_size_limit(before)
