"""How the lines of a text table are split into cells, and joined again."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from unpaired.core.limits import LONGEST_ROW
from unpaired.formats.compressed import ending
from unpaired.formats.tables.header import COMMENTS, filled
from unpaired.formats.tables.store import Columns, as_text

csv.field_size_limit(max(csv.field_size_limit(), 3 * LONGEST_ROW))  # It starts at 128 KiB.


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
        rows = [cells for _, cells, _ in self.rows(text) if filled(cells)]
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

    def rows(self, text: Iterable[str], first: int = 1) -> Iterator[tuple[int, list[str], int]]:
        """Each row's cells, between the numbers of its first line and of the line after it."""
        reader, line = self._reader(text), first
        for cells in reader:
            if self.delimiter == " " and cells and not cells[-1]:
                cells.pop()
            yield line, cells, (line := first + reader.line_num)

    def needlessly_quoted(self, text: list[str]) -> list[bool]:
        """Which cells of the first row are in quotes by their writer's habit, as R's text is."""
        # Tripled, the quotes around a cell are read as a part of it.
        cells: list[str] = next(self._reader(line.replace('"', '"""') for line in text), [])
        plain = re.compile(f'"[^"\r\n{re.escape(self.delimiter)}]*"')
        return [bool(plain.fullmatch(cell)) for cell in cells]

    def lines(self, columns: Columns, always: Collection[str] = ()) -> list[str]:
        """The rows of some columns as text. Those named in `always` are put in quotes."""
        parts = (self.quoted(self._texts(one), always=n in always) for n, one in columns.items())
        return [self.delimiter.join(row) or '""' for row in zip(*parts)]

    def _texts(self, column: pa.Array) -> list[str]:
        if not (pa.types.is_floating(column.type) or pa.types.is_integer(column.type)):
            return [cell if type(cell) is str else as_text(cell) for cell in column.to_pylist()]
        cells, missing = column.cast(pa.string()).to_pylist(), "NA" if self.delimiter == " " else ""
        return [cell.replace(".", self.decimal) if cell else missing for cell in cells]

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
