"""What every container of a table does: give blocks of cells, and write them back changed."""

import itertools
import json
import pkgutil
import re
import sys
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from unpaired.core.errors import InputError
from unpaired.core.limits import MOST_COLUMNS
from unpaired.formats.base import BLOCK_BYTES
from unpaired.formats.compressed import TEXT_ERRORS, ending, is_compressed
from unpaired.formats.layout import Layout
from unpaired.formats.reading import Reading
from unpaired.formats.shards import shards_in
from unpaired.formats.tables import nested

BLOCK_CELLS = BLOCK_BYTES // 8
JUDGED_CELLS = 2**18
MOST_FIELDS = 1000  # Objects with more keys than this are maps, such as bags of words.
INDEX_NAME = re.compile(r"|Unnamed: \d+(\.\d+)?|__index_level_\d+__|__null_dask_index__")
# Imported only when needed, since pandas and openpyxl are slow to load.
TEXT_STORES = {
    ".csv": "delimited:Delimited",
    ".tsv": "delimited:Delimited",
    ".jsonl": "json_lines:JsonLines",
    ".ndjson": "json_lines:JsonLines",
}
STORES = TEXT_STORES | {".parquet": "parquet:Parquet", ".xlsx": "workbook:Workbook"}

Columns = dict[str, pa.Array]


@dataclass(frozen=True)
class Block:
    """Some rows of a table.

    Attributes:
        places: each row's number in its file, for messages.
        records: each row as it was parsed, where `cells` cannot hold all of it.
        shard: the file that they come from, in a folder of files.
    """

    cells: Columns
    places: np.ndarray
    records: Sequence[Any] = ()
    shard: Path | None = None

    @cached_property
    def columns(self) -> Columns:
        """Every column by its name, and after them the fields of those that are nested."""
        fields = (nested.fields(*entry).items() for entry in self.cells.items())
        return self.cells | dict(itertools.chain(*fields)) | self.cells

    def __getitem__(self, name: str) -> pa.Array:
        """One of `columns`. A field that no row of this block has is empty."""
        return self.columns.get(name) or pa.nulls(len(self.places))

    def split(self, rows: int) -> Iterator["Block"]:
        """The same rows, in blocks of at most `rows`."""
        for start in range(0, len(self.places), rows):
            part = slice(start, start + rows)
            cells = {name: column[part] for name, column in self.cells.items()}
            yield Block(cells, self.places[part], self.records[part], self.shard)


@dataclass(frozen=True)
class Change:
    """A block, its `new` columns, which rows were left unmapped, and the columns that go."""

    block: Block
    new: Columns
    skipped: np.ndarray
    dropped: Sequence[str] = ()

    @cached_property
    def added(self) -> list[str]:
        """The `new` columns that go at the end of the row."""
        return [name for name in self.new if self.dropped or name not in self.block.columns]

    def columns(self) -> Columns:
        """Every column of the output, in order."""
        dropped = set(self.dropped)
        kept = (name for name in self.block.cells if name not in dropped)
        changed = {name: nested.with_fields(name, self.block[name], self.new) for name in kept}
        return changed | {name: self.new[name] for name in self.added}

    def rows(self) -> Iterator[dict[str, Any]]:
        """The new values of each row. One that is left unmapped has none."""
        for skipped, *values in zip(self.skipped, *(one.to_pylist() for one in self.new.values())):
            yield {} if skipped else dict(zip(self.new, values))


class Store(ABC):
    """One container of a table.

    Attributes:
        unit: what messages call the thing that `Block.places` counts.
        typed: whether it tells numbers from text, so that text is never taken for numbers.
        part: the sheet that is read.
        semicolons: whether it is written as in the countries that have a decimal comma.
        decimal: the decimal mark with which to write numbers as text.
        fitted: a model's layout, whose names settle the sheet and the header.
    """

    unit: ClassVar[str] = "row"
    typed: ClassVar[bool] = True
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

    def converted(self, change: Change) -> Columns:
        """The columns for another kind of container."""
        return change.columns()

    @classmethod
    def create(cls, tables: Iterator[Columns], output: Path) -> None:
        """Write a table that came from another kind of container."""
        raise NotImplementedError

    @cached_property
    def head(self) -> Block:
        """The first block."""
        for block in self.blocks():
            return block
        raise InputError(f"{self.name}: no rows. It needs a header, then one row a sample.")

    @cached_property
    def judged(self) -> Block:
        """As many of the leading rows as are quick to judge."""
        return next(self.head.split(max(50, JUDGED_CELLS // max(1, len(self.names)))))

    @cached_property
    def names(self) -> list[str]:
        return list(self.head.columns)

    def blocks_of(self, columns: Sequence[str]) -> Iterator[Block]:
        """`blocks` with at least these columns, which may be fields of others."""
        return self.blocks(columns if self.head.cells.keys() >= set(columns) else None)

    def declared(self) -> dict[str, str]:
        """The columns that the container itself says are no measurements, with the reason."""
        return {}

    def check_output(self, mapped: Sequence[str], output: Path) -> None:
        """Refuse an `output` that would lose cells outside the `mapped` columns."""
        return

    def place(self, number: int, column: str, shard: Path | None = None) -> str:
        """What a message calls a cell."""
        return f"{shard or self.name}, {self.unit} {number}, column {column!r}"


def store_for(data: Any) -> Any:
    """The class of `Store` for a file's name, a folder of shards or a DataFrame, or else None."""
    if not isinstance(data, Path):
        pandas = sys.modules.get("pandas")
        entry = "frame:Frame" if pandas and isinstance(data, pandas.DataFrame) else None
    elif data.is_dir():
        entry = STORES[".parquet"] if shards_in(data) else None
    else:
        entry = (TEXT_STORES if is_compressed(data) else STORES).get(ending(data))
    return entry and pkgutil.resolve_name(f"{__package__}.{entry}")


def check_names(names: Sequence[str], where: str, what: str = "columns") -> None:
    if len(names) > MOST_COLUMNS:
        raise InputError(f"{where}: {len(names):,} {what}, over the limit of {MOST_COLUMNS:,}.")
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{where}: {count} {what} are called {name!r}. Rename or delete one.")


def is_text(kind: pa.DataType) -> bool:
    """Whether this is text. Cells that are not UTF-8 are held as bytes."""
    return kind in (pa.string(), pa.large_string(), pa.string_view(), pa.binary())


def column_of(values: Sequence[Any]) -> pa.Array:
    """Python's values as a column: of their one type, or else as text."""
    kinds = set(map(type, values)) - {type(None)}
    keys = {key: None for value in values for key in value or ()} if kinds == {dict} else {}
    if 0 < len(keys) <= MOST_FIELDS:
        parts = [column_of([(value or {}).get(key) for value in values]) for key in keys]
        absent = pa.array([value is None for value in values])
        return pa.StructArray.from_arrays(parts, list(map(str, keys)), mask=absent)
    if not keys and (bool not in kinds or len(kinds) == 1):  # Arrow would take True for 1.0.
        with suppress(pa.ArrowException, OverflowError, TypeError, ValueError):
            return pa.array(values, from_pandas=True)
    texts = [None if one is None else as_text(one).encode(errors=TEXT_ERRORS) for one in values]
    with suppress(pa.ArrowInvalid):
        return pa.array(texts, pa.binary()).cast(pa.string())
    return pa.array(texts, pa.binary())


def as_text(value: Any) -> str:
    """A cell as a text file holds it."""
    if isinstance(value, bytes):
        return value.decode(errors=TEXT_ERRORS)
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value)


def columns_of(matrix: np.ndarray) -> list[pa.Array]:
    """The columns of a matrix, with NaN as null. One conversion serves them all."""
    flat, rows = pa.array(matrix.ravel("F"), from_pandas=True), len(matrix)
    return [flat.slice(column * rows, rows) for column in range(matrix.shape[1])]
