"""Excel's workbooks. An output has every sheet's values and number formats, and no formulas."""

import datetime
import itertools
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl
import pyarrow as pa
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

from unpaired.core.errors import InputError
from unpaired.core.limits import MOST_WORKBOOK_TEXT
from unpaired.formats.base import BLOCK_BYTES
from unpaired.formats.tables import header
from unpaired.formats.tables.header import Header, Row
from unpaired.formats.tables.numbers import looks_measured
from unpaired.formats.tables.store import Block, Change, Store, as_text, column_of, in_blocks

MOST_ROWS, MOST_COLUMNS, LONGEST_CELL = 1_048_576, 16_384, 32_767  # Excel's own limits.
CELL_BYTES = 64
DAMAGE = (zipfile.BadZipFile, zlib.error, KeyError, OSError, SyntaxError, TypeError, EOFError)


class Workbook(Store):
    typed = False

    @contextmanager
    def _open(self) -> Iterator[Any]:
        try:
            with zipfile.ZipFile(self.data) as archive:  # All but the sheets is read whole.
                held = [part for part in archive.infolist() if "worksheets/" not in part.filename]
            if sum(p.file_size for p in held if p.filename.endswith(".xml")) > MOST_WORKBOOK_TEXT:
                raise InputError(
                    f"{self.name}: its text is over the limit of {MOST_WORKBOOK_TEXT:,} bytes. "
                    "Save the sheet as CSV."
                )
            with warnings.catch_warnings(action="ignore"):  # Of styles that it does not know.
                book = openpyxl.load_workbook(self.data, read_only=True, data_only=True)
        except DAMAGE as error:
            raise self._damaged(error) from None
        with closing(book):
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # Some programs state them wrongly.
            yield book

    def _damaged(self, error: Exception) -> InputError:
        return InputError(
            f"{self.name}: not a workbook that can be read ({error}). Save it again as .xlsx, "
            "with no password."
        )

    def _rows(self, sheet: Any, start: int = 1) -> Iterator[tuple[int, Sequence[Any]]]:
        """The rows that are not blank, with their numbers."""
        try:
            for number, row in enumerate(sheet.iter_rows(start, values_only=True), start):
                if any(as_text(value).strip() for value in row):
                    yield number, row
        except (*DAMAGE, ValueError) as error:
            raise self._damaged(error) from None

    def _top(self, sheet: Any) -> list[Row]:
        rows = list(itertools.islice(self._rows(sheet), header.HEAD_ROWS))
        texts = [(number, [as_text(value) for value in row]) for number, row in rows]
        width = max((header.filled(cells) for _, cells in texts), default=0)
        return [(number, (cells + [""] * width)[:width]) for number, cells in texts]

    @cached_property
    def part(self) -> str:
        """The sheet that `use` names, or else the only one with rows of numbers."""
        with self._open() as book:
            titles = [sheet.title for sheet in book.worksheets]
            for name in self.reading.use:
                if name in titles:
                    return name
            tables = [
                sheet.title
                for sheet in book.worksheets
                if sum(any(map(_is_data, cells)) for _, cells in self._top(sheet)) > 1
            ]
        if len(tables) > 1:
            raise InputError(
                f"{self.name}: several sheets hold numbers: {', '.join(tables)}. Pick one with "
                f"--use, such as --use {tables[0]!r}."
            )
        return (tables or titles)[0]

    @cached_property
    def heading(self) -> Header:
        with self._open() as book:
            return header.find_header(self._top(book[self.part]), self)

    def blocks(self, columns: Sequence[str] | None = None) -> Iterator[Block]:
        names, last = self.heading.names, None
        with self._open() as book:
            rows = self._rows(book[self.part], self.heading.line + bool(self.heading.labels))
            sized = (
                (row, CELL_BYTES * len(names) + sum(len(v) for v in row[1] if isinstance(v, str)))
                for row in rows
            )
            for batch in in_blocks(sized, BLOCK_BYTES):
                values = ([*row, *[None] * len(names)][: len(names)] for _, row in batch)
                cells = pa.table(dict(zip(names, map(column_of, zip(*values)))))
                yield (last := Block(cells, np.array([number for number, _ in batch])))
        if last:
            header.refuse_totals(last, self)

    def write(self, changes: Iterator[Change], output: Path) -> None:
        with self._open() as book, _new_book(output) as copy:
            copy.epoch = book.epoch
            for sheet in book.worksheets:
                new = copy.create_sheet(sheet.title)
                new.sheet_state = sheet.sheet_state
                rows = ([_copied(new, cell) for cell in row] for row in sheet.iter_rows())
                if sheet.title == self.part:
                    rows = self._changed(rows, changes, new)
                _fill(new, rows, output)

    def _changed(self, rows: Iterable[list[Any]], changes: Iterator[Change], sheet: Any) -> Any:
        first, names = next(changes), self.heading.names
        dropped = {names.index(name) for name in first.dropped}
        kept = [at for at in range(len(names)) if at not in dropped]
        order = {name: at for at, name in enumerate(first.columns())}
        mapped = (
            (number, None if row in change.skipped else values)
            for change in itertools.chain([first], changes)
            for row, (number, *values) in enumerate(
                zip(change.block.places, *(column.to_pylist() for column in change.new.values()))
            )
        )
        wanted, values = next(mapped)
        for number, row in enumerate(rows, 1):
            if number >= self.heading.line:
                row += [_cell(sheet, None) for _ in range(len(names) - len(row))]
                added = [_cell(sheet, None) for _ in range(len(order) - len(kept))]
                row = [*(row[at] for at in kept), *added, *row[len(names) :]]
            if number == self.heading.line and self.heading.labels and dropped:
                for name in first.new:
                    row[order[name]] = _cell(sheet, name)
            if number == wanted:
                for name, value in zip(first.new, values or ()):
                    shown = row[order[name]].number_format
                    row[order[name]] = _cell(sheet, value)
                    if shown not in ("0", "@"):  # These would hide a fraction.
                        row[order[name]].number_format = shown
                wanted, values = next(mapped, (0, None))
            yield row

    @classmethod
    def create(cls, tables: Iterator[pa.Table], output: Path) -> None:
        def rows() -> Iterator[Sequence[Any]]:
            for count, table in enumerate(tables):
                if not count:
                    yield table.column_names
                yield from zip(*(column.to_pylist() for column in table.columns))

        with _new_book(output) as book:
            sheet = book.create_sheet("Sheet1")
            _fill(sheet, ([_cell(sheet, value) for value in row] for row in rows()), output)


def _is_data(cell: str) -> bool:
    return looks_measured(cell) or cell.startswith(("[", "{"))


@contextmanager
def _new_book(output: Path) -> Iterator[Any]:
    book = openpyxl.Workbook(write_only=True)
    try:
        yield book
    except BaseException:
        for sheet in book.worksheets:  # Each holds a scratch file open.
            sheet.close()
        raise
    book.save(output)


def _fill(sheet: Any, rows: Iterable[list[Any]], output: Path) -> None:
    for number, row in enumerate(rows, 1):
        if number > MOST_ROWS or len(row) > MOST_COLUMNS:
            raise InputError(
                f"{output.name}: a sheet holds {MOST_ROWS:,} rows and {MOST_COLUMNS:,} columns "
                "at most. Name the output .csv or .parquet."
            )
        sheet.append(row)


def _copied(sheet: Any, old: Any) -> Any:
    cell = _cell(sheet, old.value)
    if old.data_type == "e":
        cell.data_type = "e"
    if getattr(old, "has_style", False):
        cell.number_format = old.number_format
    return cell


def _cell(sheet: Any, value: Any) -> Any:
    """A cell in which text stays text, even if it starts as a formula does."""
    zoned = isinstance(value, datetime.datetime | datetime.time) and value.tzinfo
    long = isinstance(value, int) and abs(value) >= 10**15  # Excel would round it.
    if not (zoned or long or isinstance(value, str | bytes | list | dict)):
        try:
            return WriteOnlyCell(sheet, value)
        except ValueError:
            pass
    text = as_text(value)
    if len(text) > LONGEST_CELL or ILLEGAL_CHARACTERS_RE.search(text) or not _is_utf8(text):
        raise InputError(
            f"a workbook cannot hold the cell {text[:30]!r}: it has over {LONGEST_CELL:,} "
            "characters, a control character, or is not UTF-8. Name the output .csv."
        )
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"
    return cell


def _is_utf8(text: str) -> bool:
    return text.encode(errors="replace").decode() == text
