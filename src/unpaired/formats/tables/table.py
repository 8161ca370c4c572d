"""The format of every table, whatever holds it: sampling its numbers, and rewriting them."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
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
from unpaired.formats.reading import Reading
from unpaired.formats.tables import containers, names
from unpaired.formats.tables.choice import Choice
from unpaired.formats.tables.reader import Reader
from unpaired.formats.tables.store import BLOCK_CELLS, Block, Change, Store, columns_of
from unpaired.formats.tables.transposed import Transposed


class Table(Format):
    """CSV, TSV, Parquet, JSON Lines, a workbook or a DataFrame."""

    noun = "a table"
    options = tuple(Reading.model_fields)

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

        held, size, row_bytes = [], 0, 0
        for part in parts():
            held.append(part)
            row_bytes = max(row_bytes, part.rows.itemsize * layout.dimensions)
            if (size := size + part.rows.nbytes + 2 * part.taken.nbytes) > SAMPLE_BYTES // 2:
                held.clear()  # They do not fit in memory, so a second pass takes the sample.
        total, chosen = part.total, []
        wanted = selection.of(total, row_bytes)
        for part in held or parts():
            chosen.append(part.part(np.flatnonzero(np.isin(part.taken, wanted))))
            if part.total > wanted.max(initial=0):
                break
        held.clear()
        pa.default_memory_pool().release_unused()
        return _joined(chosen, total)

    def rewrite(self, journey: Journey, output: Path | None = None) -> Any:
        store, changes = self.store, self._changes(journey)
        reader = self.choice.reader(journey.layout.columns)
        if isinstance(store, Transposed):
            reader = store.reader
            store, changes = store.turned_back(changes)
        if output:
            self.container.check_output(reader.columns, output)
        self.container.decimal = reader.spelling.decimal
        return containers.deliver(store, changes, output)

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

    def _changes(self, journey: Journey) -> Iterator[Change]:
        layout, into = journey.layout, journey.into
        reader = self.choice.reader(layout.columns)
        renamed = [] if reader.lone_vector else self._new_names(layout, into)
        width = max(layout.dimensions, into.dimensions)
        for block, values, part in self._read(reader, self.store.blocks(), width, "not mapped"):
            nothing = np.empty((0, into.dimensions), values.dtype)
            mapped = journey.move(part) if len(part.rows) else nothing
            skipped = ~np.isfinite(values).all(1)
            rows = np.flatnonzero(skipped).tolist()
            moved = np.full((len(values), mapped.shape[1]), np.nan, mapped.dtype)
            moved[~skipped] = mapped
            if renamed:
                yield Change(block, dict(zip(renamed, columns_of(moved))), reader.columns, rows)
                continue
            if reader.lone_vector and into.bits:
                moved = pack(moved, into.number_type or "uint8").astype(np.float32)
            elif rows and not reader.lone_vector:
                moved = np.where(skipped[:, None], values, moved)
            yield Change(block, reader.rebuilt(block, moved, skipped), skipped=rows)

    def _new_names(self, layout: Layout, into: Layout) -> list[str]:
        """The columns that take the place of the mapped ones, if the other domain has others."""
        alike = any(
            names.same(into.columns, own) for own in (layout.columns, self.container.fitted.columns)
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


def _joined(parts: Sequence[Sample], total: int) -> Sample:
    starts, places = np.cumsum([0, *(len(p.rows) for p in parts)]), [p.place for p in parts]

    def place(row: int, column: int) -> str:
        at = np.searchsorted(starts, row, "right") - 1
        return places[at](row - starts[at], column)

    rows, taken = np.concatenate([p.rows for p in parts]), np.concatenate([p.taken for p in parts])
    return Sample(rows, taken, total, place)
