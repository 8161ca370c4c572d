"""CSV and TSV. Cells are held as they were typed, and an output is a copy with other rows."""

import csv
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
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
from unpaired.formats.tables.dialect import Dialect
from unpaired.formats.tables.store import BLOCK_CELLS, Block, Change, Columns, Store, column_of

HEAD_BYTES = 2**22
WIDE = 20_000  # Arrow's parser takes kilobytes for each column, however few the rows.
SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)


class Delimited(Store):
    """A block's `records` are how many lines each row takes."""

    unit = "line"
    typed = False

    @cached_property
    def top(self) -> list[str]:
        """The first lines. However long they are, the header needs a few for company."""
        lines, size = list[str](), 0
        for line in itertools.islice(self._lines(), 5 * header.HEAD_ROWS):
            lines.append(line)
            if (size := size + len(line)) >= (HEAD_BYTES if len(lines) >= 12 else 2 * LONGEST_ROW):
                break
        return lines or [""]

    @cached_property
    def dialect(self) -> Dialect:
        told = SEP_LINE.fullmatch(self.top[0])
        return Dialect(told[1]) if told else Dialect.of(self.top)

    @cached_property
    def heading(self) -> header.Header:
        told = bool(SEP_LINE.fullmatch(self.top[0]))
        parsed = self.dialect.rows(self.top[told:], 1 + told)
        rows = [(line, cells) for line, cells, _ in parsed if header.filled(cells)]
        return header.find_header(rows[: header.HEAD_ROWS], self)

    @cached_property
    def start(self) -> int:
        """The number of the line after the header, or of the first row if there is no header."""
        line = self.heading.line
        return (
            next(self.dialect.rows(self.top[line - 1 :], line))[2] if self.heading.labels else line
        )

    @property
    def semicolons(self) -> bool:
        return self.dialect.delimiter == ";"

    def _lines(self, encoding: str = "utf-8-sig") -> Iterator[str]:
        return compressed.lines(self.data, LONGEST_ROW, encoding)

    def blocks(self, columns: Sequence[str] | None = None) -> Iterator[Block]:
        # A wide table gets larger blocks, since each column of a block has its own cost.
        rows = min(1000, BLOCK_CELLS // len(self.heading.names))
        size = min(BLOCK_BYTES, max(BLOCK_BYTES // 4, rows * len(self.top[-1])))
        lines, first, last = itertools.islice(self._lines(), self.start - 1, None), self.start, None
        for text in compressed.batches(lines, len, size):
            if block := self._plain_block(text, first) or self._any_block(text, lines, first):
                yield (last := block)
            first += len(text)
        header.refuse_totals(last, self)

    def _plain_block(self, text: list[str], first: int) -> Block | None:
        """Arrow's reading, which is much the faster, if each line is a regular row."""
        dialect, names = self.dialect, self.heading.names
        if dialect.padded or len(names) > WIDE or text[-1].count('"') % 2:
            return None
        try:
            content = "".join(text).encode()
            table = pa.csv.read_csv(
                pa.py_buffer(content),
                pa.csv.ReadOptions(column_names=names, block_size=len(content) + 1),
                pa.csv.ParseOptions(delimiter=dialect.delimiter, quote_char=dialect.quotes and '"'),
                pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
        except (pa.ArrowInvalid, UnicodeEncodeError):
            return None
        unusual = pc.any(pc.match_substring_regex(table[0], r"^\s*(#|```|$)")).as_py()
        if unusual or len(table) != len(text):
            return None
        cells = {name: column.combine_chunks() for name, column in zip(names, table.columns)}
        return Block(cells, first + np.arange(len(text)), [1] * len(text))

    def _any_block(self, text: list[str], rest: Iterator[str], first: int) -> Block | None:
        """The rows that start in `text`. If the last goes on in `rest`, `text` grows with it."""
        heading, rows, after = self.heading, [], first
        width = len(heading.names)

        def lines() -> Iterator[str]:
            yield from text
            for line in rest:
                text.append(line)
                yield line
            raise csv.Error("a quote is never closed")

        parsed = self.dialect.rows(lines(), first)
        while after < first + len(text):
            try:
                line, cells, after = next(parsed)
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
            rows.append((line, after - line, (cells + [""] * width)[:width]))
        if not rows:
            return None
        places, counts, split = zip(*rows)
        return Block(
            dict(zip(heading.names, map(column_of, zip(*split)))), np.array(places), counts
        )

    def write(self, changes: Iterator[Change], output: Path) -> None:
        """From CSV to TSV or back, only the header and the rows are written."""
        alike = compressed.ending(output) == compressed.ending(self.data)
        dialect = replace(self.dialect, decimal=self.decimal) if alike else Dialect.named(output)
        lines, after = self._lines("utf-8"), 1
        with compressed.writing_text(output) as file:
            for line, count, new in self._edits(changes, dialect, alike=alike):
                file.writelines(text for text in itertools.islice(lines, line - after) if alike)
                old, after = "".join(itertools.islice(lines, count)), line + count
                mark = compressed.BOM * old.startswith(compressed.BOM)
                file.write(mark + new + old[len(old.rstrip("\r\n")) :])
            file.writelines(lines if alike else ())

    def _edits(
        self, changes: Iterator[Change], dialect: Dialect, *, alike: bool
    ) -> Iterator[tuple[int, int, str]]:
        """The lines to replace: the number of the first, how many they are, and their new text."""
        heading, first_row = self.heading, self.top[self.head.places[0] - 1 :]
        quoted = self.dialect.needlessly_quoted(first_row)
        always = {name for name, habit in zip(heading.names, quoted) if habit}
        for number, change in enumerate(changes):
            block, columns = change.block, change.columns()
            same = alike and not change.dropped
            if heading.labels and not same and not number:
                labels = dict(zip(heading.names, heading.labels))
                cells = dialect.quoted([labels.get(name, name) for name in columns])
                yield heading.line, self.start - heading.line, dialect.delimiter.join(cells)
            edits = zip(block.places.tolist(), block.records, dialect.lines(columns, always))
            yield from itertools.compress(edits, ~(change.skipped & same))

    def converted(self, change: Change) -> Columns:
        """Whole numbers are no longer text, if they can be written again just as they were."""
        columns = change.columns()
        for name, column in columns.items():
            if pa.types.is_string(column.type):
                given = pc.if_else(pc.equal(column, ""), None, column)
                if pc.all(pc.match_substring_regex(given, r"^(0|-?[1-9]\d{0,14})$")).as_py():
                    columns[name] = given.cast(pa.int64())
        return columns

    @classmethod
    def create(cls, tables: Iterator[Columns], output: Path) -> None:
        dialect = Dialect.named(output)
        with compressed.writing_text(output) as file:
            for number, columns in enumerate(tables):
                if not number:
                    file.write(dialect.delimiter.join(dialect.quoted(list(columns))) + "\n")
                file.writelines(row + "\n" for row in dialect.lines(columns))
