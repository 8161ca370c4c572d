"""CSV and TSV. Cells are held as they were typed, and written back in the same dialect."""

import csv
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
from unpaired.formats import compressed
from unpaired.formats.base import BLOCK_BYTES
from unpaired.formats.tables import header
from unpaired.formats.tables.dialect import Dialect, long_cells
from unpaired.formats.tables.store import BLOCK_CELLS, Block, Change, Store, text_column

HEAD_BYTES = 2**22
WIDE = 20_000  # Arrow's parser takes kilobytes for each column, however few the rows.
SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)


@dataclass(frozen=True)
class Top:
    """What the first lines say. `above` are those before the first row, with the header."""

    dialect: Dialect
    header: header.Header
    above: list[str]
    first_row: str


class Delimited(Store):
    unit = "line"
    typed = False
    all_text = True

    @cached_property
    def top(self) -> Top:
        head, size = list[str](), 0
        for line in itertools.islice(self._lines(), 5 * header.HEAD_ROWS):
            head.append(line)  # However long the rows are, the header needs a few for company.
            if (size := size + len(line)) >= (HEAD_BYTES if len(head) >= 12 else 2 * LONGEST_ROW):
                break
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

    @cached_property
    def asides(self) -> dict[int, str]:
        """The comments and empty rows that `blocks` has passed, by the line that follows them."""
        return {}

    def _lines(self) -> Iterator[str]:
        return compressed.lines(self.data, LONGEST_ROW)

    def blocks(self, columns: Sequence[str] | None = None) -> Iterator[Block]:
        top, last = self.top, None
        # A wide table gets larger blocks, since each column of a block has its own cost.
        rows = min(1000, BLOCK_CELLS // len(top.header.names))
        size = min(BLOCK_BYTES, max(BLOCK_BYTES // 4, rows * len(top.first_row)))
        lines, first = itertools.islice(self._lines(), len(top.above), None), len(top.above) + 1
        for text in compressed.batches(lines, len, size):
            if cells := self._plain_cells(text):
                yield (last := Block(cells, first + np.arange(len(text)), text))
            elif len((block := self._any_block(text, lines, first)).places):
                yield (last := block)
            first += len(text)
        header.refuse_totals(last, self)

    def _plain_cells(self, text: list[str]) -> pa.Table | None:
        """Arrow's reading, which is much the faster, if each line is a regular row."""
        dialect, names = self.top.dialect, self.top.header.names
        if dialect.padded or len(names) > WIDE or text[-1].count('"') % 2:
            return None
        try:
            content = "".join(text).encode()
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
        return cells if len(cells) == len(text) and not unusual else None

    def _any_block(self, text: list[str], rest: Iterator[str], first: int) -> Block:
        """The rows that start in `text`. If the last goes on in `rest`, `text` grows with it."""
        heading, rows, after = self.top.header, [], first
        width = len(heading.names)

        def lines() -> Iterator[str]:
            yield from text
            for line in rest:
                text.append(line)
                yield line
            raise csv.Error("a quote is never closed")

        parsed = self.top.dialect.rows(lines(), first)
        with long_cells():
            while after < first + len(text):
                try:
                    (line, cells), after = next(parsed)
                except csv.Error:
                    raise InputError(
                        f'{self.name}, line {after}: a quote (") opens here and does not close. '
                        "Mend this line, or export the file again if it was cut short."
                    ) from None
                typed = "".join(text[line - first : after - first])
                if not header.filled(cells) or header.is_comment(cells, width):
                    self.asides[after] = self.asides.pop(line, "") + typed
                    continue
                if len(cells) < heading.needed or header.filled(cells) > width:
                    raise InputError(
                        f"{self.name}, line {line}: {len(cells)} cells, but the table that starts "
                        f"on line {heading.line} has {width}. Mend this line, or delete it."
                    )
                rows.append((line, typed, (cells + [""] * width)[:width]))
        places, records, split = zip(*rows) if rows else ((), (), ())
        cells = pa.table(dict(zip(heading.names, map(text_column, zip(*split)))))
        return Block(cells, np.array(places), records)

    def write(self, changes: Iterator[Change], output: Path) -> None:
        top, alike = self.top, compressed.ending(output) == compressed.ending(self.data)
        dialect = replace(top.dialect, decimal=self.decimal) if alike else Dialect.named(output)
        end = top.first_row[len(top.first_row.rstrip("\r\n")) :] or "\n"
        quoted = set(top.dialect.needlessly_quoted(top.first_row))
        always = {name for at, name in enumerate(top.header.names) if at in quoted}
        marked = next(compressed.lines(self.data, LONGEST_ROW, "utf-8")).startswith(compressed.BOM)
        with compressed.writing_text(output) as file:
            file.write(compressed.BOM * marked)
            for count, change in enumerate(changes):
                columns = change.columns()
                same = alike and list(columns) == top.header.names
                if not count:
                    file.write("".join(top.above) if same else self._heading(columns, dialect, end))
                rows = dialect.lines(columns, always)
                for row in change.skipped if same else ():
                    rows[row] = change.block.records[row].rstrip("\r\n")
                for line, cells in zip(change.block.places.tolist(), rows):
                    file.write(self._aside(line, dialect) + cells + end)
            file.writelines(self._aside(after, dialect) for after in self.asides if after > line)

    def _aside(self, line: int, dialect: Dialect) -> str:
        """What stands before a line. In another dialect, an empty row loses its separators."""
        text, mark = self.asides.get(line, ""), self.top.dialect.delimiter
        return text if mark == dialect.delimiter else re.sub(r"(?m)^[^#`\r\n]+", "", text)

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
        with compressed.writing_text(output) as file:
            for count, table in enumerate(tables):
                if not count:
                    file.write(dialect.delimiter.join(dialect.quoted(table.column_names)) + "\n")
                columns = dict(zip(table.column_names, table.columns))
                file.writelines(row + "\n" for row in dialect.lines(columns))
