"""Excel's workbooks. An output is its input with other values in the fitted cells."""

import datetime
import itertools
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from numbers import Number
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl
from openpyxl.cell import WriteOnlyCell

from unpaired.core.console import warn
from unpaired.core.errors import InputError
from unpaired.core.limits import MOST_WORKBOOK_TEXT
from unpaired.formats.base import BLOCK_BYTES
from unpaired.formats.compressed import batches
from unpaired.formats.tables import header, names, sheet_xml
from unpaired.formats.tables.store import Block, Change, Columns, Store, as_text, column_of

CELL_BYTES = 64
DAMAGE = (zipfile.BadZipFile, zlib.error, KeyError, OSError, SyntaxError, TypeError, EOFError)
OWN_CELL = re.compile(r"(?<![!:$\w])\$?[A-Z]{1,3}\$?\d+(?![\w(!])|\[@|\[#This Row")
PLAIN = Number | datetime.date | datetime.time | datetime.timedelta | None
UNCALCULATED = "formulas with no stored value"


class Workbook(Store):
    typed = False

    @contextmanager
    def _open(self, *, formulas: bool = False) -> Iterator[Any]:
        try:
            with zipfile.ZipFile(self.data) as archive:  # All but the sheets is read whole.
                held = [part for part in archive.infolist() if "worksheets/" not in part.filename]
            if sum(p.file_size for p in held if p.filename.endswith(".xml")) > MOST_WORKBOOK_TEXT:
                raise InputError(
                    f"{self.name}: its text is over the limit of {MOST_WORKBOOK_TEXT:,} bytes. "
                    "Save the sheet as CSV."
                )
            with warnings.catch_warnings(action="ignore"):  # Of styles that it does not know.
                book = openpyxl.load_workbook(self.data, read_only=True, data_only=not formulas)
            with closing(book):
                yield book
        except InputError:
            raise
        except (*DAMAGE, ValueError) as error:
            raise InputError(
                f"{self.name}: not a workbook that can be read ({error}). Save it again as .xlsx, "
                "with no password."
            ) from None

    @cached_property
    def part(self) -> str:
        """The sheet that `use` names, or else the model's, or else the only one with numbers."""
        with self._open() as book:
            titles = [sheet.title for sheet in book.worksheets]
            if named := names.locate(self.reading.use, titles):
                return next(iter(named.values()))
            tables = [title for title in titles if _rows_of_numbers(book[title]) > 1]
        tables = list(names.locate([self.fitted.part or ""], tables).values()) or tables
        if len(tables) > 1:
            raise InputError(
                f"{self.name}: several sheets hold numbers: {', '.join(tables)}. Pick one with "
                f"--use, such as --use {tables[0]!r}."
            )
        return (tables or titles)[0]

    @cached_property
    def heading(self) -> header.Header:
        with self._open() as book:
            return header.find_header(_top(book[self.part]), self)

    def declared(self) -> dict[str, str]:
        """Formulas that follow from other cells of the sheet, or that were never calculated."""
        with self._open(formulas=True) as book:
            rows = [cells for at, cells in _top(book[self.part]) if at >= self.head.places[0]]
        found = {}
        for name, column in zip(self.names, zip(*rows)):
            cells = list(filter(None, column))
            # Of the programs that calculate nothing, openpyxl stores no value and XlsxWriter 0.
            if 2 * sum(cell.startswith("=") for cell in cells) > len(cells):
                stored = set(map(as_text, self.head[name].to_pylist()))
                if stored <= {"", "0"}:
                    found[name] = UNCALCULATED
                elif all(map(OWN_CELL.search, cells)):
                    found[name] = "formulas"
        return found

    def check_output(self, mapped: Sequence[str], output: Path) -> None:
        formulas = {name: why for name, why in self.declared().items() if name not in mapped}
        lost = [name for name, why in formulas.items() if why == UNCALCULATED]
        if lost and output.suffix.lower() != ".xlsx":
            raise InputError(
                f"{self.name}: {names.listed(lost)}: {UNCALCULATED}, which {output.name} would "
                "lose. Name the output .xlsx, or save the workbook in Excel first."
            )
        if stale := [name for name in formulas if name not in lost]:
            warn(
                f"{self.name}: {names.listed(stale)}: formulas, which keep their old values until "
                "Excel calculates them"
            )

    def blocks(self, columns: Sequence[str] | None = None) -> Iterator[Block]:
        labels, last = self.heading.names, None

        def size(row: tuple[int, Sequence[Any]]) -> int:
            return CELL_BYTES * len(labels) + sum(len(v) for v in row[1] if isinstance(v, str))

        with self._open() as book:
            rows = _rows(book[self.part], self.heading.line + bool(self.heading.labels))
            for batch in batches(rows, size, BLOCK_BYTES):
                values = ([*row, *[None] * len(labels)][: len(labels)] for _, row in batch)
                cells = dict(zip(labels, map(column_of, zip(*values))))
                yield (last := Block(cells, np.array([number for number, _ in batch])))
        header.refuse_totals(last, self)

    def write(self, changes: Iterator[Change], output: Path) -> None:
        with self._open() as book:
            part = book[self.part]._worksheet_path
        sheet_xml.patch(self.data, part, self._edits(changes, part), output)

    def _edits(self, changes: Iterator[Change], part: str) -> Iterator[sheet_xml.Edit]:
        """Columns of another domain take the fitted ones' places, so that no other cell moves."""
        first, positions = next(changes), {name: at for at, name in enumerate(self.names, 1)}
        columns = [positions[name] for name in first.dropped or first.new]
        if first.dropped:
            sheet_xml.refuse_named_table(self.data, part)
            with self._open(formulas=True) as book:
                width = max(
                    header.filled([*map(as_text, row)]) for _, row in _rows(book[self.part])
                )
            columns = [
                *sorted(columns),
                *range(width + 1, width + 1 + len(first.new) - len(columns)),
            ]
            if self.heading.labels:
                yield self.heading.line, dict(itertools.zip_longest(columns, first.new))
        for change in itertools.chain([first], changes):
            for number, new in zip(change.block.places.tolist(), change.rows()):
                if new or first.dropped:
                    yield number, dict(itertools.zip_longest(columns, new.values()))

    @classmethod
    def create(cls, tables: Iterator[Columns], output: Path) -> None:
        book, count = openpyxl.Workbook(write_only=True), 1
        with closing(book.create_sheet("Sheet1")) as sheet:
            for table in tables:
                rows = [list(table)] if count == 1 else []
                for row in itertools.chain(rows, zip(*(c.to_pylist() for c in table.values()))):
                    sheet_xml.check_size(count, len(row))
                    sheet.append([_cell(sheet, value) for value in row])
                    count += 1
        book.save(output)


def _rows(sheet: Any, start: int = 1) -> Iterator[tuple[int, Sequence[Any]]]:
    """The rows that are not blank, with their numbers."""
    sheet.reset_dimensions()  # Some programs state them wrongly.
    rows = enumerate(sheet.iter_rows(start, values_only=True), start)
    while True:
        with warnings.catch_warnings(action="ignore"):  # Of what openpyxl would drop in saving.
            number, row = next(rows, (0, ()))
        if not number:
            return
        if any(as_text(cell).strip() for cell in row):
            yield number, row


def _top(sheet: Any) -> list[header.Row]:
    rows = itertools.islice(_rows(sheet), header.HEAD_ROWS)
    texts = [(number, [as_text(value) for value in row]) for number, row in rows]
    width = max((header.filled(cells) for _, cells in texts), default=0)
    return [(number, (cells + [""] * width)[:width]) for number, cells in texts]


def _rows_of_numbers(sheet: Any) -> int:
    return sum(any(map(header.is_value, cells)) for _, cells in _top(sheet))


def _cell(sheet: Any, value: Any) -> Any:
    """A cell in which text stays text, even if it starts as a formula does."""
    zoned = isinstance(value, datetime.datetime | datetime.time) and value.tzinfo
    long = isinstance(value, int) and abs(value) >= 10**15  # Excel would round it.
    if not (zoned or long) and isinstance(value, PLAIN):
        return value
    cell = WriteOnlyCell(sheet, sheet_xml.checked(as_text(value)))
    cell.data_type = "s"
    return cell
