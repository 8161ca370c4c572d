"""CSV, TSV and Parquet tables. Columns of numbers are fitted, and the rest pass through."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from unpaired.core.errors import InputError
from unpaired.core.limits import MOST_DIMENSIONS
from unpaired.core.settings import unknown

SUFFIXES = (".csv", ".tsv", ".parquet")
BLOCK_CELLS = 2**20
MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"]
NUMBER = r"^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
DRESSED_NUMBER = r"^\(?[-+−]?\p{Sc}? ?[-+−]?\d[\d.,' \x{a0}\x{202f}]* ?[%\p{Sc}]?\)?-?$"
INDEX_NAME = re.compile(r"|Unnamed: \d+|__index_level_\d+__")


@dataclass(frozen=True)
class Block:
    """Some rows, and what messages call them: line numbers in text, row numbers in Parquet."""

    cells: pa.Table
    places: Sequence[int]


class Table:
    """A table on disk. The cells of a text file are held as they were typed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.parquet = path.suffix.lower() == ".parquet"
        self.delimiter = "," if self.parquet else self._delimiter()
        first = next(self.blocks(), None)
        if first is None:
            raise InputError(f"{path}: no rows. It needs a header, then one row a sample.")
        self.first, self.names = first, first.cells.column_names
        cells = [] if self.parquet else first.cells.columns
        self.decimal_comma = self.delimiter == ";" and any(
            pc.any(pc.match_substring_regex(column, r"^\s*[-+]?\d+,\d+([eE][-+]?\d+)?\s*$")).as_py()
            for column in cells
        )

    def blocks(self) -> Iterator[Block]:
        try:
            yield from self._parquet_blocks() if self.parquet else self._text_blocks()
        except (csv.Error, pa.ArrowException) as error:
            raise InputError(f"{self.path}: cannot be read ({error}). Export it again.") from None

    def numeric_columns(self, ignore: Sequence[str] = ()) -> list[str]:
        """The columns that hold numbers or lists of numbers, less an index and `ignore`."""
        index = (self.first.cells.schema.pandas_metadata or {}).get("index_columns", [])
        names = [name for name in self.names if name not in ignore and name not in index]
        return [n for n in names if not INDEX_NAME.fullmatch(n) and self._is_numeric(n)]

    def values(self, block: Block, columns: Sequence[str]) -> np.ndarray:
        """The numbers in `columns`, side by side: (rows, dimensions)."""
        for name in set(columns) - set(self.names):
            raise InputError(f"{self.path}: {unknown('column', name, self.names[:50])}")
        values = np.column_stack([self._numbers(block, name) for name in columns])
        if values.shape[1] > MOST_DIMENSIONS:
            raise InputError(f"{self.path}: over the limit of {MOST_DIMENSIONS} columns.")
        return values

    def widths(self, columns: Sequence[str]) -> list[int]:
        """How many numbers each column holds in a row."""
        head = Block(self.first.cells.slice(0, 1), self.first.places)
        return [self._numbers(head, name).shape[1] for name in columns]

    def write(self, path: Path, parts: Iterable[pa.Table]) -> None:
        """Write in the format that `path` names, keeping this table's separators where it can."""
        parts = iter(parts)
        first = next(parts)
        if path.suffix.lower() == ".parquet":
            with pq.ParquetWriter(path, first.schema) as writer:
                for part in itertools.chain([first], parts):
                    writer.write_table(part)
            return
        if any(pa.types.is_nested(field.type) for field in first.schema):
            raise InputError(f"{path.name}: a column of lists needs a .parquet output.")
        alike = path.suffix.lower() == self.path.suffix.lower()
        separator = self.delimiter if alike else "\t" if path.suffix.lower() == ".tsv" else ","
        decimal = "," if alike and self.decimal_comma else "."
        with path.open("w", encoding="utf-8", newline="") as file:
            for part in itertools.chain([first], parts):
                frame = part.to_pandas(ignore_metadata=True, integer_object_nulls=True)
                frame.to_csv(
                    file, sep=separator, decimal=decimal, index=False, header=part is first
                )

    def _open(self) -> io.TextIOWrapper:
        return self.path.open(encoding="utf-8-sig", newline="")

    def _delimiter(self) -> str:
        """What splits the first lines most evenly. A comma may be decimal, so it loses ties."""
        head = list(itertools.islice(self._lines(), 50))

        def evenness(delimiter: str) -> int:
            widths = [len(row) for row in csv.reader(head, delimiter=delimiter) if len(row) > 1]
            return max(map(widths.count, widths), default=0)

        try:
            return max("\t;," if any(map(evenness, "\t;,")) else ",", key=evenness)
        except csv.Error as error:
            raise InputError(f"{self.path}: not a table ({error}). Export it as CSV.") from None

    def _lines(self) -> Iterator[str]:
        try:
            with self._open() as file:
                yield from file
        except UnicodeDecodeError:
            raise InputError(f"{self.path}: not UTF-8 text. Save it as CSV UTF-8.") from None

    def _text_blocks(self) -> Iterator[Block]:
        reader = csv.reader(self._lines(), delimiter=self.delimiter)
        rows = ((reader.line_num, row) for row in reader if any(map(str.strip, row)))
        if (header := next(rows, None)) is None:
            return
        names, (line, row) = self._check_header(*header), header
        while batch := list(itertools.islice(rows, max(100, BLOCK_CELLS // len(names)))):
            for line, row in batch:
                if len(row) != len(names):
                    raise InputError(
                        f"{self.path}, line {line}: {len(row)} cells, but the header on line "
                        f"{header[0]} has {len(names)}. Delete any title above the header, or "
                        "mend this line."
                    )
            columns = [pa.array(column) for column in zip(*(row for _, row in batch))]
            yield Block(pa.table(columns, names=names), [line for line, _ in batch])
        if re.fullmatch(r"\s*(grand )?totals?:?\s*", row[0], re.IGNORECASE):
            raise InputError(f"{self.path}, line {line}: a row of totals, not a sample. Delete it.")

    def _check_header(self, line: int, row: list[str]) -> list[str]:
        where, names = f"{self.path}, line {line}", [name.strip() for name in row]
        if re.match(r"<(!doctype|html|\?xml)", names[0], re.IGNORECASE):
            raise InputError(f"{where}: an HTML or XML page, not a table. Download it again.")
        if names.count("") > 1:
            raise InputError(
                f"{where}: several columns have no name. Delete any title above the header, and "
                "name or delete those columns."
            )
        numbers = [name for name in names if re.fullmatch(NUMBER, name.replace(",", "."))]
        if len(numbers) == len(names) and numbers != [str(i) for i in range(len(names))]:
            raise InputError(f"{where}: numbers where the header should be. Add column names.")
        for name in pd.Index(names)[pd.Index(names).duplicated()]:
            raise InputError(f"{where}: two columns are called {name!r}. Rename one.")
        return names

    def _parquet_blocks(self) -> Iterator[Block]:
        with pq.ParquetFile(self.path, pre_buffer=False) as file:
            size, start = min(8192, max(100, BLOCK_CELLS // len(file.schema_arrow))), 1
            for batch in file.iter_batches(size):
                yield Block(pa.Table.from_batches([batch]), range(start, start + len(batch)))
                start += len(batch)

    def _is_numeric(self, name: str) -> bool:
        column = self.first.cells[name]
        if self.parquet:
            kind = getattr(column.type, "value_type", column.type)
            return (
                pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind)
            )
        # Mostly numbers is enough, so that a stray cell is reported and not the column dropped.
        text = self._tidy(column)
        text = text.filter(pc.invert(pc.is_in(text, pa.array(MISSING))))
        numbers = pc.match_substring_regex(text, f"{NUMBER}|{DRESSED_NUMBER}")
        dates = pc.match_substring_regex(text, r"^\d+\.\d+\.\d+$")
        return (pc.mean(pc.and_not(numbers, dates)).as_py() or 0) > 0.5

    def _tidy(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        return pc.utf8_lower(pc.utf8_trim_whitespace(column))

    def _numbers(self, block: Block, name: str) -> np.ndarray:
        column = block.cells[name]
        if pa.types.is_string(column.type):
            text = self._tidy(column)
            if self.decimal_comma:  # A point would be ambiguous, so it is made unreadable.
                text = pc.replace_substring(pc.replace_substring(text, ".", "?"), ",", ".")
            column = pc.if_else(pc.match_substring_regex(text, NUMBER), text, None)
        width = 1
        if pa.types.is_nested(column.type):
            lengths = pc.list_value_length(column).fill_null(0).to_numpy()
            width = len(self.first.cells[name][0].values or ())
            self._refuse(
                block, name, (lengths != width) | (lengths == 0), "a list of another length"
            )
            column = pc.list_flatten(column)
        try:
            values = column.cast(pa.float64(), safe=False).to_numpy().reshape(-1, width)
        except pa.ArrowException:
            raise InputError(f"{self.path}, column {name!r}: does not hold numbers.") from None
        self._refuse(block, name, ~np.isfinite(values).all(1), "missing, or not a plain number")
        return values

    def _refuse(self, block: Block, name: str, bad: np.ndarray, cause: str) -> None:
        for row in np.flatnonzero(bad).tolist():
            cell = repr(block.cells[name][row].as_py())[:40]
            raise InputError(
                f"{self.path}, {'row' if self.parquet else 'line'} {block.places[row]}, column "
                f"{name!r}: {cell} is {cause}. Mend it, drop the row, or ignore the column."
            )


def replace(
    cells: pa.Table, columns: Sequence[str], widths: Sequence[int], values: np.ndarray
) -> pa.Table:
    """`cells` with `values` in `columns`. A column of lists stays one."""
    new = dict(zip(cells.column_names, cells.columns))
    for name, part in zip(columns, np.split(values, np.cumsum(widths)[:-1], axis=1)):
        kind = new[name].type
        single = getattr(kind, "value_type", kind) == pa.float32()
        flat = pa.array(part.astype("f4" if single else "f8").ravel())
        offsets = np.arange(0, part.size + 1, part.shape[1], dtype=np.int32)
        new[name] = pa.ListArray.from_arrays(offsets, flat) if pa.types.is_nested(kind) else flat
    return pa.table(new, metadata=cells.schema.metadata)


def shared_columns(
    source: Table, target: Table, ignore: Sequence[str]
) -> tuple[list[str], list[str]]:
    """The columns to fit on each side, matched by name."""
    for name in set(ignore) - {*source.names, *target.names}:
        raise InputError(f"ignore: {unknown('column', name, source.names[:50])}")
    a, b = source.numeric_columns(ignore), target.numeric_columns(ignore)
    for table, names in ((source, a), (target, b)):
        if not names:
            raise InputError(f"{table.path}: no column of numbers among {table.names[:10]}.")
    return (a, a) if set(a) == set(b) else (a, b)
