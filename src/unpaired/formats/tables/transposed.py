"""A table with a feature in each row and a sample in each column, seen the other way round."""

import re
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from unpaired.core.errors import InputError
from unpaired.formats.tables import names, numbers, store
from unpaired.formats.tables.reader import Reader
from unpaired.formats.tables.roles import roles_of
from unpaired.formats.tables.store import BLOCK_CELLS, Block, Change, Store, columns_of

FEATURE_NAME = re.compile(
    r"(entrez|gene|probe|feature|otu|taxon)(_?(gene|set)?_?id)?|wave(length|number).*|m/?z",
    re.IGNORECASE,
)


class Scratch:
    """A matrix on disk that is added a band of rows at a time, and read by columns."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self.file.close)
        self.bands: list[tuple[int, int]] = []  # Where each starts, and how many rows it has.

    def add(self, rows: np.ndarray) -> None:
        self.bands.append((self.file.seek(0, 2), len(rows)))
        self.file.write(rows.astype(np.float64).tobytes("F"))

    def columns(self, start: int, count: int) -> np.ndarray:
        """Some columns, as rows."""
        parts = []
        for offset, height in self.bands:
            self.file.seek(offset + 8 * start * height)
            parts.append(np.frombuffer(self.file.read(8 * count * height)).reshape(count, height))
        return np.hstack(parts)


class Transposed(Store):
    """Its numbers wait in a scratch file, so that it may be of any size."""

    def __init__(self, inner: Store) -> None:
        super().__init__(inner.data, inner.reading, inner.name)
        self.inner = inner

    @cached_property
    def samples(self) -> Reader:
        """Reads the inner table's columns of numbers."""
        roles = roles_of(self.inner)
        ignored = set(names.locate(self.reading.ignore, self.inner.names).values())
        samples = [n for n, r in roles.items() if not (r.passed or r.vector or n in ignored)]
        if len(samples) > 1 and samples[0] == self.inner.names[0] and self._is_labelled(samples):
            del samples[0]
        if not samples:
            raise InputError(f"{self.name}: no column of numbers among {names.listed(roles)}.")
        return Reader(self.inner, roles, samples)

    def _is_labelled(self, columns: list[str]) -> bool:
        """Whether the first column's numbers name the features, as genes' or wavelengths do."""
        cells = [self.inner.head[name] for name in columns[:2]]
        steps = np.diff(numbers.parse_all(cells, numbers.Spelling())[0], axis=0)
        first, second = ((step > 0).all() or (step < 0).all() for step in steps.T)
        ordered = len(steps) >= 7 and first and not second
        return bool(ordered or FEATURE_NAME.fullmatch(columns[0]))

    @cached_property
    def others(self) -> list[str]:
        """The inner columns that are no samples. The first names the features."""
        samples = set(self.samples.columns)
        return [name for name in self.inner.names if name not in samples]

    @cached_property
    def content(self) -> tuple[list[str], Scratch]:
        """The features' names, and their numbers."""
        features: list[str] = []
        scratch = Scratch()
        for block in self.inner.blocks():
            scratch.add(self.samples.read(block))
            labels: Any = range(len(features), len(features) + len(block.places))
            if not isinstance(self.data, Path):
                labels = self.data.index[block.places]
            if self.others:
                labels = block.cells[self.others[0]].to_pylist()
            features += [store.as_text(x).strip().encode(errors="replace").decode() for x in labels]
            store.check_names(features, self.name, "rows")
        return features, scratch

    def blocks(self, columns: Sequence[str] | None = None) -> Iterator[Block]:
        total = len(self.samples.columns)
        features, scratch = self.content
        step = max(1, BLOCK_CELLS // len(features))
        for start in range(0, total, step):
            count = min(step, total - start)
            cells = dict(zip(features, columns_of(scratch.columns(start, count))))
            yield Block(cells, np.arange(start, start + count))

    def place(self, number: int, column: str, shard: Path | None = None) -> str:
        return f"{self.name}, row {column!r}, column {self.samples.columns[number]!r}"

    def turned_back(self, changes: Iterator[Change]) -> tuple[Store, Iterator[Change]]:
        """The changes with a feature in each row again, and the table that they apply to."""
        scratch = Scratch()
        for change in changes:
            columns = change.columns()
            scratch.add(np.column_stack([np.asarray(column) for column in columns.values()]))
        if list(columns) == self.names:
            return self.inner, self._filled(self.inner.blocks(), scratch)
        # The other domain has other features, to which the inner table's notes do not apply.
        labels = {[*self.others, "feature"][0]: pa.array(list(columns))}
        rows = 1 + BLOCK_CELLS // len(self.samples.columns)
        return self, self._filled(Block(labels, np.arange(len(columns))).split(rows), scratch)

    def _filled(self, blocks: Iterator[Block], scratch: Scratch) -> Iterator[Change]:
        start = 0
        for block in blocks:
            values = scratch.columns(start, count := len(block.places))
            skipped, start = np.zeros(count, bool), start + count
            yield Change(block, self.samples.rebuilt(block, values, skipped), skipped)

    def write(self, changes: Iterator[Change], output: None) -> Any:
        """A DataFrame of other features."""
        frame = pa.concat_tables(pa.table(change.columns()) for change in changes).to_pandas()
        return frame.set_index(frame.columns[0]).rename_axis(self.data.index.name)
