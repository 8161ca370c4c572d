"""CSV and TSV. Cells are held as they were typed, and written back in the same dialect."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from unpaired.core.errors import InputError
from unpaired.core.limits import LONGEST_ROW
from unpaired.formats.base import BLOCK_BYTES
from unpaired.formats.tables import header, lines
from unpaired.formats.tables.header import Header, Row
from unpaired.formats.tables.store import (
    BLOCK_CELLS,
    Block,
    Change,
    Store,
    as_text,
    in_blocks,
    text_column,
)

HEAD_BYTES = 2**22
SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)


@dataclass(frozen=True)
class Dialect:
    """How cells are split: `padded` skips spaces before them, and `quotes` can enclose them."""

    delimiter: str
    padded: bool = False
    quotes: bool = True

    def reader(self, text: Iterable[str], *, strict: bool = False) -> Any:
        quoting: Any = csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE
        return csv.reader(
            text,
            delimiter=self.delimiter,
            skipinitialspace=self.padded,
            quoting=quoting,
            strict=strict,
        )

    def rows(self, text: Iterable[str], first: int = 1) -> Iterator[tuple[Row, int]]:
        """Each row, with the number of the line after it."""
        reader, line = self.reader(text), first
        for cells in reader:
            if self.delimiter == " " and cells and not cells[-1]:
                cells.pop()
            yield (line, cells), (line := first + reader.line_num)

    def join(self, columns: Sequence[list[str]], end: str) -> str:
        return "".join(self.delimiter.join(row) + end for row in zip(*columns))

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
        with _long_cells():
            try:
                dialect = Dialect(told[1]) if told else _dialect(text)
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
        line, width = len(self.top.above) + 1, len(self.top.header.names)
        rest = itertools.islice(lines.read_lines(self.data), line - 1, None)
        least = max(256, BLOCK_BYTES * width // BLOCK_CELLS)  # Short lines are costly too.
        last = None
        for text in in_blocks(((one, max(len(one), least)) for one in rest), BLOCK_BYTES):
            if block := self._plain_block(text, line):
                line += len(text)
            else:
                block, line = self._any_block(text, rest, line)
            if len(block.places):
                yield (last := block)
        if last:
            header.refuse_totals(last, self)

    def _plain_block(self, text: list[str], first: int) -> Block | None:
        """Arrow's reading, which is much the faster, where each line is one regular row."""
        dialect, names = self.top.dialect, self.top.header.names
        blank = f' \t\r\n"{dialect.delimiter}'
        kept = [at for at, line in enumerate(text) if line.lstrip(blank) or line.count('"') % 2]
        if dialect.padded or not kept or text[kept[-1]].count('"') % 2:
            return None
        try:
            content = "".join([text[at] for at in kept]).encode()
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
        if len(cells) != len(kept) or any(line.startswith(header.COMMENTS) for line in text):
            return None
        return Block(cells, first + np.array(kept))

    def _any_block(self, text: list[str], rest: Iterator[str], first: int) -> tuple[Block, int]:
        """The rows that start in `text`, of which the last may go on in `rest`."""
        heading, rows, after = self.top.header, [], first
        width = len(heading.names)

        def unclosed() -> Iterator[str]:
            raise csv.Error("it is never closed")
            yield

        parsed = self.top.dialect.rows(itertools.chain(text, rest, unclosed()), first)
        with _long_cells():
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
        top, alike = self.top, lines.suffix_of(output) == lines.suffix_of(self.data)
        dialect = top.dialect if alike else _dialect_of(output)
        decimal, end = self.decimal if alike else ".", lines.end_of(top.first_row)
        with _long_cells():  # Tripled, the quotes around a cell are parsed as a part of it.
            shown = next(top.dialect.reader([top.first_row.replace('"', '"""')]))
        always = {name for name, cell in zip(top.header.names, shown) if cell.startswith('"')}
        always -= {
            name
            for name, cell in zip(top.header.names, shown)
            if re.search('[,;"\t\n]', cell[1:-1])
        }
        with lines.open_text(output, "w") as file:
            file.write(lines.mark_of(self.data))
            for count, change in enumerate(changes):
                columns = change.columns()
                if not count:
                    same = alike and list(columns) == top.header.names
                    file.write("".join(top.above) if same else self._heading(columns, dialect, end))
                texts = []
                for name, column in columns.items():
                    cells = _cells(column, decimal if name in change.new else ".")
                    if change.skipped and not change.dropped and name in change.new:
                        typed = _cells(change.block.cells[name].take(change.skipped))
                        for row, cell in zip(change.skipped, typed):
                            cells[row] = cell if decimal == self.decimal else cells[row]
                    texts.append(dialect.quoted(cells, always=name in always))
                file.write(dialect.join(texts, end))

    def _heading(self, names: Iterable[str], dialect: Dialect, end: str) -> str:
        """The lines above the first row, for other columns or another dialect than the input's."""
        heading = self.top.header
        titles = "".join(self.top.above[: heading.line - 1]) if dialect == self.top.dialect else ""
        if heading.labels is None:
            return titles
        corner = [""] * (len(heading.labels) < heading.needed)
        labels = dict(zip(heading.names, [*corner, *heading.labels, *[""] * len(heading.names)]))
        cells = dialect.quoted([labels.get(name, name) for name in names])
        return titles + dialect.delimiter.join(cells) + end

    @classmethod
    def create(cls, tables: Iterator[pa.Table], output: Path) -> None:
        dialect = _dialect_of(output)
        with lines.open_text(output, "w") as file:
            for count, table in enumerate(tables):
                if not count:
                    file.write(dialect.delimiter.join(dialect.quoted(table.column_names)) + "\n")
                file.write(dialect.join([dialect.quoted(_cells(c)) for c in table.columns], "\n"))


def _dialect(text: list[str]) -> Dialect:
    """What splits the lines most evenly. A comma may be decimal, so it loses ties."""

    def evenness(dialect: Dialect) -> float:
        rows = [cells for (_, cells), _ in dialect.rows(text) if header.filled(cells)]
        rows = [cells for cells in rows if not cells[0].startswith(header.COMMENTS)] or rows
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        return max(widths.values(), default=0) / max(1, len(rows))

    marks = [mark for mark in "\t;,|" if any(mark in line for line in text)]
    padded = [Dialect(mark, True) for mark in marks if any(f'{mark} "' in line for line in text)]
    scores = {dialect: evenness(dialect) for dialect in [*map(Dialect, marks), *padded]}
    best = max(scores, key=scores.__getitem__, default=Dialect(","))
    if scores.get(best, 0) < 0.5 and evenness(spaces := Dialect(" ", True)) > 0.5:
        return spaces
    if best.delimiter == "\t":  # Many programs write tabs with no regard for quotes.
        bare = replace(best, quotes=False)
        try:
            list(best.reader(text, strict=True))
        except csv.Error:
            return bare if evenness(bare) >= scores[best] else best
    return best


def _dialect_of(output: Path) -> Dialect:
    return Dialect("\t" if lines.suffix_of(output) == ".tsv" else ",")


def _cells(column: Any, decimal: str = ".") -> list[str]:
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        column = column.cast(pa.string())
        if decimal != ".":
            column = pc.replace_substring(column, ".", decimal)
    if pa.types.is_string(column.type):
        return (column.fill_null("") if column.null_count else column).to_pylist()
    return [as_text(cell) for cell in column.to_pylist()]


@contextmanager
def _long_cells() -> Iterator[None]:
    """The csv module has one limit on cells for the whole process."""
    before = csv.field_size_limit(LONGEST_ROW)
    try:
        yield
    finally:
        csv.field_size_limit(before)
