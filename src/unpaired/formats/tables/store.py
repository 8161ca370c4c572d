"""What every container of a table does: give blocks of cells, and write them back changed."""

import json
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from unpaired.core.errors import InputError
from unpaired.core.limits import MOST_COLUMNS
from unpaired.formats.base import BLOCK_BYTES
from unpaired.formats.layout import Layout
from unpaired.formats.reading import Reading
from unpaired.formats.tables import nested

BLOCK_CELLS = BLOCK_BYTES // 8
MOST_FIELDS = 1000  # Objects with more keys than this are maps, such as bags of words.
INDEX_NAME = re.compile(r"|Unnamed: \d+(\.\d+)?|__index_level_\d+__|__null_dask_index__")


@dataclass(frozen=True)
class Block:
    """Some rows of a table.

    Attributes:
        places: each row's number in its file, for messages.
        records: each row as it was parsed, where `cells` cannot hold all of it.
        shard: the file that they come from, in a folder of files.
    """

    cells: pa.Table
    places: np.ndarray
    records: Sequence[Any] = ()
    shard: Path | None = None

    @cached_property
    def columns(self) -> dict[str, pa.ChunkedArray]:
        """Every column by its name, and after them the fields of those that are nested."""
        stored = dict(zip(self.cells.column_names, self.cells.columns))
        fields = (nested.fields(*entry).items() for entry in stored.items())
        return stored | {name: one for found in fields for name, one in found if name not in stored}

    def __getitem__(self, name: str) -> pa.ChunkedArray:
        """One of `columns`. A field that no row of this block has is empty."""
        return self.columns.get(name) or pa.chunked_array([pa.nulls(len(self.places))])

    def split(self, rows: int) -> Iterator["Block"]:
        """The same rows, in blocks of at most `rows`."""
        for start in range(0, len(self.places), rows):
            part = slice(start, start + rows)
            cells = self.cells if rows >= len(self.places) else self.cells[part]
            yield replace(self, cells=cells, places=self.places[part], records=self.records[part])


@dataclass(frozen=True)
class Change:
    """A block, its `new` columns, those that they oust, and the rows that were left unmapped."""

    block: Block
    new: dict[str, pa.Array]
    dropped: Sequence[str] = ()
    skipped: Sequence[int] = ()

    @cached_property
    def added(self) -> list[str]:
        """The `new` columns that go at the end of the row."""
        return [name for name in self.new if self.dropped or name not in self.block.columns]

    def columns(self) -> dict[str, Any]:
        """Every column of the output, in order."""
        dropped = set(self.dropped)
        kept = (name for name in self.block.cells.column_names if name not in dropped)
        changed = {name: nested.with_fields(name, self.block[name], self.new) for name in kept}
        return changed | {name: self.new[name] for name in self.added}

    def rows(self) -> Iterator[dict[str, Any]]:
        """The new values of each row. One that is left unmapped has none."""
        skipped = set(self.skipped)
        for row, values in enumerate(zip(*(column.to_pylist() for column in self.new.values()))):
            yield {} if row in skipped else dict(zip(self.new, values))


class Store(ABC):
    """One container of a table.

    Attributes:
        unit: what messages call the thing that `Block.places` counts.
        typed: whether it tells numbers from text, so that text is never taken for numbers.
        all_text: whether even its numbers are held as text.
        part: the sheet that is read.
        semicolons: whether it is written as in the countries that have a decimal comma.
        decimal: the decimal mark with which to write numbers as text.
        fitted: a model's layout, whose names settle the sheet and the header.
    """

    unit: ClassVar[str] = "row"
    typed: ClassVar[bool] = True
    all_text: ClassVar[bool] = False
    part: Any = None
    semicolons: Any = False

    def __init__(self, data: Any, reading: Reading, name: str) -> None:
        self.data, self.reading, self.name = data, reading, name
        self.decimal = "."
        self.fitted = Layout()

    @abstractmethod
    def blocks(self, columns: Sequence[str] | None = None) -> Iterator[Block]:
        """Every row, in blocks of bounded size, with at least `columns`, or else all of them."""

    def write(self, changes: Iterator[Change], output: Any) -> Any:
        """Write the changed table in the form of this one."""
        raise NotImplementedError

    @classmethod
    def create(cls, tables: Iterator[pa.Table], output: Path) -> None:
        """Write a table that came from another kind of container."""
        raise NotImplementedError

    @cached_property
    def head(self) -> Block:
        """The first block, by which the columns are judged."""
        for block in self.blocks():
            return block
        raise no_rows(self.name)

    @cached_property
    def names(self) -> list[str]:
        return list(self.head.columns)

    def blocks_of(self, columns: Sequence[str]) -> Iterator[Block]:
        """`blocks` with at least these columns, which may be fields of others."""
        stored = set(self.head.cells.column_names).issuperset(columns)
        return self.blocks(columns if stored else None)

    @cached_property
    def hidden(self) -> set[str]:
        """The columns that are not worth naming, since they have no name and nothing in them."""
        unnamed = (name for name in self.names if INDEX_NAME.fullmatch(name))
        return {name for name in unnamed if not any(self.head[name].to_pylist())}

    def declared(self) -> dict[str, str]:
        """The columns that the container itself says are no measurements, with the reason."""
        return {}

    def check_output(self, mapped: Sequence[str], output: Path) -> None:
        """Refuse an `output` that would lose cells outside the `mapped` columns."""
        return

    def place(self, number: int, column: str, shard: Path | None = None) -> str:
        """What a message calls a cell."""
        return f"{shard or self.name}, {self.unit} {number}, column {column!r}"


def no_rows(name: str) -> InputError:
    return InputError(f"{name}: no rows. It needs a header, then one row a sample.")


def check_width(count: int, where: str, what: str = "columns") -> None:
    if count > MOST_COLUMNS:
        raise InputError(f"{where}: {count:,} {what}, over the limit of {MOST_COLUMNS:,}.")


def check_names(names: Sequence[str], where: str, what: str = "columns") -> None:
    check_width(len(names), where, what)
    for name, count in Counter(names).items():
        if count > 1:
            many = "two" if count == 2 else count
            raise InputError(f"{where}: {many} {what} are called {name!r}. Rename or delete one.")


def is_text(kind: pa.DataType) -> bool:
    """Whether this is text. Cells that are not UTF-8 are held as bytes."""
    return kind in (pa.string(), pa.large_string(), pa.string_view(), pa.binary())


def text_column(cells: Sequence[str | None]) -> pa.Array:
    try:
        return pa.array(cells, pa.string())
    except UnicodeEncodeError:
        return pa.array(
            [cell and cell.encode(errors="surrogateescape") for cell in cells], "binary"
        )


def column_of(values: Sequence[Any]) -> pa.Array:
    """Python's values as a column: of their one type, or else as text."""
    kinds = set(map(type, values)) - {type(None)}
    keys = {key: None for value in values for key in value or ()} if kinds == {dict} else {}
    if 0 < len(keys) <= MOST_FIELDS:
        parts = [column_of([(value or {}).get(key) for value in values]) for key in keys]
        absent = pa.array([value is None for value in values])
        return pa.StructArray.from_arrays(parts, list(map(str, keys)), mask=absent)
    if not keys and (bool not in kinds or len(kinds) == 1):  # Arrow would take True for 1.0.
        try:
            return pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError, TypeError, ValueError):
            pass
    return text_column([None if value is None else as_text(value) for value in values])


def as_text(value: Any) -> str:
    """A cell as a text file holds it."""
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value)


def columns_of(matrix: np.ndarray) -> list[pa.Array]:
    """The columns of a matrix, with NaN as null. One conversion serves them all."""
    flat, rows = pa.array(matrix.ravel("F"), from_pandas=True), len(matrix)
    return [flat.slice(column * rows, rows) for column in range(matrix.shape[1])]
