"""CSV and TSV. Cells are held as they were typed, and written back in the same dialect."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from unpaired.core.errors import InputError
from unpaired.core.limits import LONGEST_ROW
from unpaired.formats.base import BLOCK_BYTES
from unpaired.formats.compressed import ending
from unpaired.formats.tables import header, lines
from unpaired.formats.tables.dialect import Dialect, long_cells
from unpaired.formats.tables.header import Header
from unpaired.formats.tables.store import (
    BLOCK_CELLS,
    Block,
    Change,
    Store,
    in_blocks,
    text_column,
)

HEAD_BYTES = 2**22
WIDE = 20_000  # Arrow's parser takes kilobytes for each column, however few the rows.
SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)


@dataclass(frozen=True)
class Top:
    """What the first lines say. `above` are those before the first row, with the header."""

    dialect: Dialect
    header: Header
    above: list[str]
    first_row: str


class Delimited(Store):
    unit = "line"
    typed = False
    all_text = True

    @cached_property
    def top(self) -> Top:
        sized = ((line, len(line)) for line in lines.read_lines(self.data))
        head = next(in_blocks(itertools.islice(sized, 5 * header.HEAD_ROWS), HEAD_BYTES), [])
        if len(head) < 12:  # Rows so long that the header needs a few more for company.
            sized = ((line, len(line)) for line in lines.read_lines(self.data))
            head = next(in_blocks(itertools.islice(sized, 12), 2 * LONGEST_ROW), [])
        told = SEP_LINE.fullmatch(head[0]) if head else None
        text = head[bool(told) :]
        with long_cells():
            try:
                dialect = Dialect(told[1]) if told else Dialect.of(text)
                parsed = dialect.rows(text, 1 + bool(told))
                found = [row for row in parsed if header.filled(row[0][1])][: header.HEAD_ROWS]
            except csv.Error as error:
                raise InputError(f"{self.name}: not a table ({error}). Export it as CSV.") from None
        heading = header.find_header([row for row, _ in found], self)
        spans = [(row[0], after) for row, after in found if row[0] >= heading.line]
        start = heading.line if heading.labels is None else spans.pop(0)[1]
        first_row = "".join(head[spans[0][0] - 1 : spans[0][1] - 1]) if spans else ""
        return Top(dialect, heading, head[: start - 1], first_row)

    @property
    def semicolons(self) -> bool:
        return self.top.dialect.delimiter == ";"

    def blocks(self, columns: Sequence[str] | None = None) -> Iterator[Block]:
        top, last = self.top, None
        # A wide table gets larger blocks, since each column of a block has its own cost.
        rows = min(1000, BLOCK_CELLS // len(top.header.names))
        size = min(BLOCK_BYTES, max(BLOCK_BYTES // 4, rows * len(top.first_row)))
        with lines.open_lines(self.data) as file:
            line = 1 + len([file.read() for _ in top.above])
            while text := file.read(size):
                count = file.count + 1 - line
                if cells := self._plain_cells(text, count):
                    block, line = Block(cells, line + np.arange(len(cells))), line + count
                else:
                    split = io.StringIO(text, newline="").readlines()
                    file.count = line - 1 + len(split)  # A lone carriage return ends a line too.
                    block, line = self._any_block(split, iter(file), line)
                if len(block.places):
                    yield (last := block)
        if last:
            header.refuse_totals(last, self)

    def _plain_cells(self, text: str, count: int) -> pa.Table | None:
        """Arrow's reading, which is much the faster, if each of `count` lines is a regular row."""
        dialect, names = self.top.dialect, self.top.header.names
        if dialect.padded or len(names) > WIDE or text.count('"', text.rfind("\n", 0, -1) + 1) % 2:
            return None
        try:
            content = text.encode()
            cells = pyarrow.csv.read_csv(
                pa.py_buffer(content),
                pyarrow.csv.ReadOptions(
                    use_threads=False, block_size=len(content) + 1, column_names=names
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=dialect.delimiter, quote_char=dialect.quotes and '"'
                ),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False, column_types=dict.fromkeys(names, pa.string())
                ),
            )
        except (pa.ArrowInvalid, UnicodeEncodeError):
            return None
        unusual = pc.any(pc.match_substring_regex(cells[0], r"^\s*(#|```|$)")).as_py()
        return cells if len(cells) == count and not unusual else None

    def _any_block(self, text: list[str], rest: Iterator[str], first: int) -> tuple[Block, int]:
        """The rows that start in `text`, of which the last may go on in `rest`."""
        heading, rows, after = self.top.header, [], first
        width = len(heading.names)

        def unclosed() -> Iterator[str]:
            raise csv.Error("it is never closed")
            yield

        parsed = self.top.dialect.rows(itertools.chain(text, rest, unclosed()), first)
        with long_cells():
            while after < first + len(text):
                try:
                    (line, cells), after = next(parsed)
                except csv.Error:
                    raise InputError(
                        f'{self.name}, line {after}: a quote (") opens here and does not close. '
                        "Mend this line, or export the file again if it was cut short."
                    ) from None
                if not header.filled(cells) or header.is_comment(cells, width):
                    continue
                if len(cells) < heading.needed or header.filled(cells) > width:
                    raise InputError(
                        f"{self.name}, line {line}: {len(cells)} cells, but the table that starts "
                        f"on line {heading.line} has {width}. Mend this line, or delete it."
                    )
                rows.append((line, (cells + [""] * (width - len(cells)))[:width]))
        columns = [text_column(column) for column in zip(*(cells for _, cells in rows))]
        cells = pa.Table.from_arrays(columns, names=heading.names if rows else [])
        return Block(cells, np.array([line for line, _ in rows])), after

    def write(self, changes: Iterator[Change], output: Path) -> None:
        top, alike = self.top, ending(output) == ending(self.data)
        dialect = replace(top.dialect, decimal=self.decimal) if alike else Dialect.named(output)
        end = lines.end_of(top.first_row)
        quoted = set(top.dialect.needlessly_quoted(top.first_row))
        always = {name for at, name in enumerate(top.header.names) if at in quoted}
        with lines.open_text(output, "w") as file:
            file.write(lines.mark_of(self.data))
            for count, change in enumerate(changes):
                columns = change.columns()
                if not count:
                    same = alike and list(columns) == top.header.names
                    file.write("".join(top.above) if same else self._heading(columns, dialect, end))
                rows = dialect.lines(columns, always)
                if change.skipped and not change.dropped and dialect.decimal == self.decimal:
                    typed = change.block.cells.take(change.skipped)
                    unmapped = dialect.lines(dict(zip(columns, typed.columns)), always)
                    for row, line in zip(change.skipped, unmapped):
                        rows[row] = line
                file.writelines(row + end for row in rows)

    def _heading(self, names: Iterable[str], dialect: Dialect, end: str) -> str:
        """The lines above the first row, for other columns or another dialect than the input's."""
        heading, alike = self.top.header, dialect.delimiter == self.top.dialect.delimiter
        titles = "".join(self.top.above[: heading.line - 1]) if alike else ""
        if heading.labels is None:
            return titles
        corner = [""] * (len(heading.labels) < heading.needed)
        labels = dict(zip(heading.names, [*corner, *heading.labels, *[""] * len(heading.names)]))
        cells = dialect.quoted([labels.get(name, name) for name in names])
        return titles + dialect.delimiter.join(cells) + end

    @classmethod
    def create(cls, tables: Iterator[pa.Table], output: Path) -> None:
        dialect = Dialect.named(output)
        with lines.open_text(output, "w") as file:
            for count, table in enumerate(tables):
                if not count:
                    file.write(dialect.delimiter.join(dialect.quoted(table.column_names)) + "\n")
                columns = dict(zip(table.column_names, table.columns))
                file.writelines(row + "\n" for row in dialect.lines(columns))
