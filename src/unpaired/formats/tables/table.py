"""The format of every table, whatever holds it: sampling its numbers, and rewriting them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from unpaired.core.errors import InputError
from unpaired.core.progress import progress
from unpaired.formats.arrays.numbers import pack
from unpaired.formats.base import SAMPLE_BYTES, Format, Journey, Sample, Selection
from unpaired.formats.columns import Column
from unpaired.formats.layout import Layout
from unpaired.formats.tables import containers, names
from unpaired.formats.tables.choice import Choice
from unpaired.formats.tables.reader import Reader
from unpaired.formats.tables.store import BLOCK_CELLS, Block, Change, Store, columns_of
from unpaired.formats.tables.transposed import Transposed


@dataclass(frozen=True)
class Numbers:
    """The fitted part of a block that starts at row `start`, and which rows lack a value."""

    values: np.ndarray
    skipped: np.ndarray
    start: int
    places: np.ndarray
    shard: Path | None

    @property
    def stop(self) -> int:
        return self.start + len(self.values)


class Table(Format):
    """CSV, TSV, Parquet, JSON Lines, a workbook or a DataFrame."""

    noun = "a table"
    options = ("use", "ignore", "missing", "columns", "transpose", "bits", "header", "decimal")

    @classmethod
    def claims(cls, data: Any) -> bool:
        return containers.container_of(data) is not None

    def writes_folder(self, output: Path) -> bool:
        return bool(self.path and self.path.is_dir() and not containers.container_named(output))

    @cached_property
    def container(self) -> Store:
        """The table as it is stored."""
        kind = containers.container_of(self.data)
        assert kind
        return kind(self.data, self.reading, self.name)

    @cached_property
    def store(self) -> Store:
        """The table with a sample in each row."""
        return Transposed(self.container) if self.reading.transpose else self.container

    @cached_property
    def choice(self) -> Choice:
        return Choice(self.store)

    def column_names(self) -> list[str]:
        return [] if self.reading.transpose else self.store.names

    def column(self, name: str) -> Column:
        blocks = self.store.blocks([name])
        return Column.of(cell for block in blocks for cell in block.cells[name].to_pylist())

    def survey(self) -> Layout:
        return self.choice.settle(self.choice.propose())

    def adopt(self, fitted: Layout) -> Layout:
        self.container.expected = fitted.columns
        return self.choice.adopt(fitted)

    def sample(self, layout: Layout, selection: Selection) -> Sample:
        reader = self.choice.reader(layout.columns)
        held: list[Numbers] = []
        size = total = missing = row_bytes = 0
        for _, part in self._read(reader, reader.columns, layout.dimensions):
            total, missing = part.stop, missing + part.skipped.sum()
            row_bytes = max(row_bytes, part.values[0].nbytes)
            held.append(part)
            if (size := size + part.values.nbytes + part.places.nbytes) > SAMPLE_BYTES // 2:
                held.clear()  # They do not fit in memory, so a second pass takes the sample.
        if missing:
            message = "%s: %d of %d rows have a missing value, and are left out"
            self.warn(message, self.name, missing, total)
        wanted = selection.of(total, row_bytes)
        again = (part for _, part in self._read(reader, reader.columns, layout.dimensions))
        rows, taken, places, shards = [], [], [], []
        for part in held or again:
            inside = wanted[slice(*np.searchsorted(wanted, [part.start, part.stop]))] - part.start
            inside = inside[~part.skipped[inside]]
            rows.append(part.values[inside])
            taken.append(part.start + inside)
            places.append(part.places[inside])
            shards += [part.shard] * len(inside)
            if not len(wanted) or part.stop > wanted[-1]:
                break
        held.clear()
        pa.default_memory_pool().release_unused()
        place = _placer(reader, np.concatenate(places), shards)
        return Sample(np.concatenate(rows), np.concatenate(taken), total, place)

    def rewrite(self, journey: Journey, output: Path | None = None) -> Any:
        store, changes = self.store, self._changes(journey)
        reader = self.choice.reader(journey.layout.columns)
        if isinstance(store, Transposed):
            reader = store.reader
            store, changes = store.turned_back(changes)
        self.container.decimal = reader.spelling.decimal
        return containers.deliver(store, changes, output)

    def _read(
        self, reader: Reader, columns: Sequence[str] | None, width: int
    ) -> Iterator[tuple[Block, Numbers]]:
        """Blocks that would still be small with `width` numbers in a row."""
        start = 0
        for large in progress(self.store.blocks(columns), f"Blocks of {Path(self.name).name}"):
            for block in large.split(max(1, BLOCK_CELLS // width)):
                part = Numbers(*reader.read(block), start, block.places, block.shard)
                yield block, part
                start = part.stop

    def _changes(self, journey: Journey) -> Iterator[Change]:
        layout, into = journey.layout, journey.into
        reader = self.choice.reader(layout.columns)
        renamed = [] if reader.lone_vector else self._new_names(layout, into)
        missing = total = 0
        for block, part in self._read(reader, None, max(layout.dimensions, into.dimensions)):
            moved, rows = _moved(part, journey, reader), np.flatnonzero(part.skipped).tolist()
            missing, total = missing + len(rows), part.stop
            if renamed:
                yield Change(block, dict(zip(renamed, columns_of(moved))), reader.columns, rows)
                continue
            if reader.lone_vector and into.bits:
                moved = pack(moved, into.number_type or "uint8").astype(np.float32)
            elif rows and not reader.lone_vector:
                moved = np.where(part.skipped[:, None], part.values, moved)
            yield Change(block, reader.rebuilt(block, moved, part.skipped), skipped=rows)
        if missing:
            message = "%s: %d of %d rows have a missing value, and are not mapped"
            self.warn(message, self.name, missing, total)

    def _new_names(self, layout: Layout, into: Layout) -> list[str]:
        """The columns that take the place of the mapped ones, if the other domain has others."""
        alike = any(
            names.same(into.columns, own) for own in (layout.columns, self.container.expected)
        )
        if layout.dimensions == into.dimensions and (alike or not names.has_names(into)):
            return []
        new = into.columns if into.named else [f"x{at}" for at in range(into.dimensions)]
        if set(new) & (staying := set(self.store.names) - set(layout.columns)):
            if names.has_names(into):
                raise InputError(
                    f"{self.name}: the output gets {names.listed(set(new) & staying)} from the "
                    "other domain, and a column of that name passes through. Rename this one."
                )
            return [f"mapped_{name}" for name in new]
        return new


def _moved(part: Numbers, journey: Journey, reader: Reader) -> np.ndarray:
    """The mapped rows, with NaN in those that are skipped."""
    kept = np.flatnonzero(~part.skipped)
    if not len(kept):
        return np.full((len(part.values), journey.into.dimensions), np.nan, part.values.dtype)
    place = _placer(reader, part.places[kept], [part.shard] * len(kept))
    mapped = journey.move(Sample(part.values[kept], part.start + kept, part.stop, place))
    moved = np.full((len(part.values), mapped.shape[1]), np.nan, mapped.dtype)
    moved[kept] = mapped
    return moved


def _placer(
    reader: Reader, places: np.ndarray, shards: Sequence[Path | None]
) -> Callable[[int, int], str]:
    return lambda row, at: reader.store.place(places[row], reader.column_at(at), shards[row])
