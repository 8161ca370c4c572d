"""Tables, on disk or in memory. Columns of measurements are fitted, and the rest pass through."""

import pkgutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from unpaired.core.errors import InputError
from unpaired.core.progress import progress
from unpaired.formats.arrays.numbers import pack
from unpaired.formats.base import SAMPLE_BYTES, Format, Journey, Sample, Selection
from unpaired.formats.columns import Column
from unpaired.formats.compressed import ending, is_compressed
from unpaired.formats.layout import Layout
from unpaired.formats.reading import Reading
from unpaired.formats.shards import shards_in
from unpaired.formats.tables import names
from unpaired.formats.tables.choice import Choice
from unpaired.formats.tables.reader import Reader
from unpaired.formats.tables.store import BLOCK_CELLS, Block, Change, Store, columns_of
from unpaired.formats.tables.transposed import Transposed

# Imported only when needed, since pandas and openpyxl are slow to load.
TEXT_STORES = {
    ".csv": "delimited:Delimited",
    ".tsv": "delimited:Delimited",
    ".jsonl": "json_lines:JsonLines",
    ".ndjson": "json_lines:JsonLines",
}
STORES = TEXT_STORES | {".parquet": "parquet:Parquet", ".xlsx": "workbook:Workbook"}


def store_for(data: Any) -> Any:
    """The class of `Store` for a file's name, a folder of shards or a DataFrame, or else None."""
    if not isinstance(data, Path):
        pandas = sys.modules.get("pandas")
        entry = "frame:Frame" if pandas and isinstance(data, pandas.DataFrame) else None
    elif data.is_dir():
        entry = STORES[".parquet"] if shards_in(data) else None
    else:
        entry = (TEXT_STORES if is_compressed(data) else STORES).get(ending(data))
    return entry and pkgutil.resolve_name(f"{__name__}.{entry}")


class Table(Format):
    """CSV, TSV, Parquet, JSON Lines, a workbook or a DataFrame.

    Attributes:
        container: the table as it is stored.
        store: the table with a sample in each row.
    """

    noun = "a table"
    options = tuple(Reading.model_fields)

    def __init__(self, data: Any, reading: Reading, name: str) -> None:
        super().__init__(data, reading, name)
        self.container: Store = store_for(data)(data, reading, self.name)
        self.store = Transposed(self.container) if reading.transpose else self.container
        self.choice = Choice(self.store)

    @classmethod
    def claims(cls, data: Any) -> bool:
        return store_for(data) is not None

    def writes_folder(self, output: Path) -> bool:
        return bool(self.path and self.path.is_dir() and ending(output) not in STORES)

    def column_names(self) -> list[str]:
        return ["sample"] if self.reading.transpose else self.store.names

    def column(self, name: str) -> Column:
        if isinstance(self.store, Transposed):
            return Column.of(self.store.reader.columns)
        parts = (block[name] for block in self.store.blocks_of([name]))
        # As one of Python's floats, a single-precision 0.1 would be spelled 0.10000000149.
        parts = (part.cast("str") if part.type == pa.float32() else part for part in parts)
        return Column.of(cell for part in parts for cell in part.to_pylist())

    def survey(self) -> Layout:
        return self.choice.settle(self.choice.propose())

    def adopt(self, fitted: Layout) -> Layout:
        self.container.fitted = fitted
        return self.choice.adopt(fitted)

    def sample(self, layout: Layout, selection: Selection) -> Sample:
        reader = self.choice.reader(layout.columns)

        def parts() -> Iterator[Sample]:
            blocks = self.store.blocks_of(reader.columns)
            return (part for *_, part in self._read(reader, blocks, layout.dimensions, "left out"))

        held, size = [], 0
        for part in parts():
            held.append(part)
            if (size := size + part.rows.nbytes + 2 * part.taken.nbytes) > SAMPLE_BYTES // 2:
                held.clear()  # They do not fit in memory, so a second pass takes the sample.
        total, chosen = part.total, []
        wanted = selection.of(total, part.rows.itemsize * layout.dimensions)
        for part in held or parts():
            chosen.append(part.part(np.flatnonzero(np.isin(part.taken, wanted))))
            if part.total > wanted.max(initial=0):
                break
        held.clear()
        pa.default_memory_pool().release_unused()
        return _joined(chosen, total)

    def rewrite(self, journey: Journey, output: Path | None = None) -> Any:
        store, reader = self.store, self.choice.reader(journey.layout.columns)
        changes = self._changes(reader, journey)
        if isinstance(store, Transposed):
            reader, (store, changes) = store.reader, store.turned_back(changes)
        if output is None:
            return store.write(changes, None)
        store.check_output(reader.columns, output)
        store.decimal = reader.spelling.decimal
        kind = store_for(self.data if self.writes_folder(output) else output)
        if kind is type(store):
            return store.write(changes, output)
        if kind is None or self.writes_folder(output):
            raise InputError(f"{output.name}: the output is a table: end it {' or '.join(STORES)}.")
        return kind.create(map(store.converted, changes), output)

    def _read(
        self, reader: Reader, blocks: Iterator[Block], width: int, fate: str
    ) -> Iterator[tuple[Block, np.ndarray, Sample]]:
        """Blocks that stay small at `width` numbers a row, their numbers, and their whole rows.

        `fate` says what becomes of a row with a missing value.
        """
        total = missing = 0
        for large in progress(blocks, f"Blocks of {Path(self.name).name}"):
            for block in large.split(max(1, BLOCK_CELLS // width)):
                values = reader.read(block)
                kept = np.flatnonzero(np.isfinite(values).all(1))
                place = partial(reader.place, block.places[kept], block.shard)
                yield block, values, Sample(values[kept], total + kept, total + len(values), place)
                total, missing = total + len(values), missing + len(values) - len(kept)
        if missing:
            message = f"%s: %d of %d rows have a missing value, and are {fate}"
            self.warn(message, self.name, missing, total)

    def _changes(self, reader: Reader, journey: Journey) -> Iterator[Change]:
        layout, into = journey.layout, journey.into
        renamed = [] if reader.lone_vector else self._new_names(layout, into)
        width = max(layout.dimensions, into.dimensions)
        for block, values, part in self._read(reader, self.store.blocks(), width, "not mapped"):
            nothing = np.empty((0, into.dimensions), values.dtype)
            mapped = journey.move(part) if len(part.rows) else nothing
            skipped = ~np.isfinite(values).all(1)
            moved = np.full((len(values), mapped.shape[1]), np.nan, mapped.dtype)
            moved[~skipped] = mapped
            if renamed:
                yield Change(block, dict(zip(renamed, columns_of(moved))), skipped, reader.columns)
                continue
            if reader.lone_vector and into.bits:
                moved = pack(moved, into.number_type or "uint8").astype(np.float32)
            elif skipped.any() and not reader.lone_vector:
                moved = np.where(skipped[:, None], values, moved)
            yield Change(block, reader.rebuilt(block, moved, skipped), skipped)

    def _new_names(self, layout: Layout, into: Layout) -> list[str]:
        """The columns that take the place of the mapped ones, if the other domain has others."""
        own = (layout.columns, self.container.fitted.columns)
        alike = any(names.same(into.columns, columns) for columns in own)
        if layout.dimensions == into.dimensions and (alike or not names.has_names(into)):
            return []
        new = into.names or [f"x{at}" for at in range(into.dimensions)]
        taken = set(new) & (set(self.store.names) - set(layout.columns))
        if taken and names.has_names(into):
            raise InputError(
                f"{self.name}: the output gets {names.listed(taken)} from the other domain, and a "
                "column of that name passes through. Rename this one."
            )
        return [f"mapped_{name}" for name in new] if taken else new


def _joined(parts: list[Sample], total: int) -> Sample:
    starts, places = np.cumsum([0, *(len(p.rows) for p in parts)]), [p.place for p in parts]

    def place(row: int, column: int) -> str:
        at = np.searchsorted(starts, row, "right") - 1
        return places[at](row - starts[at], column)

    rows, taken = np.concatenate([p.rows for p in parts]), np.concatenate([p.taken for p in parts])
    return Sample(rows, taken, total, place)
