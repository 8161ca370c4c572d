"""From a table's cells to rows of numbers, and back, a block at a time."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from unpaired.core.errors import InputError
from unpaired.core.progress import progress
from unpaired.formats.arrays.numbers import fit_in, pack, unpack
from unpaired.formats.base import BLOCK_BYTES, SAMPLE_BYTES, Rewriting, Sample, Selection
from unpaired.formats.tables import numbers, vectors
from unpaired.formats.tables.roles import Role
from unpaired.formats.tables.store import Block, Change, Store, as_text, columns_of, is_text


class Reader:
    """Some columns of a table, each of numbers or of vectors, side by side."""

    def __init__(self, store: Store, roles: dict[str, Role], columns: Sequence[str]) -> None:
        self.store, self.columns = store, list(columns)
        self.widths = {n: self._width(n, roles[n]) for n in columns if roles[n].vector}
        self.lone_vector = len(self.columns) == len(self.widths) == 1
        self.packed = None  # The type of the bytes that are unpacked into bits.
        if store.reading.bits and self.bytes is not None:
            self.packed = self.bytes.dtype.name
        spans = [self.widths.get(name, 1) * (8 if self.packed else 1) for name in columns]
        self.starts = np.cumsum([0, *spans])
        self.dimensions = int(self.starts[-1])

    def _width(self, name: str, role: Role) -> int:
        for block in () if role.passed else self.store.blocks_of([name]):
            if width := vectors.width_of(block[name]):
                return width
        raise InputError(
            f"{self.store.name}, column {name!r}: cannot be read as vectors. Store them as lists "
            "of numbers: bytes, base64 and hex do not say their type, which numpy.frombuffer "
            f"needs. Or add --set ignore={name}, or say what to fit with --use."
        )

    def sample(self, selection: Selection, warn: Callable[..., None]) -> Sample:
        def parts() -> Iterator[Sample]:
            blocks = self.store.blocks_of(self.columns)
            return (part for *_, part in self._parts(blocks, self.dimensions, warn, "left out"))

        held, size = [], 0
        for part in parts():
            held.append(part)
            if (size := size + part.rows.nbytes + 2 * part.taken.nbytes) > SAMPLE_BYTES // 2:
                held.clear()  # They do not fit in memory, so a second pass takes the sample.
        total, chosen = part.total, []
        wanted = selection.of(total, part.rows.itemsize * self.dimensions)
        for part in held or parts():
            chosen.append(part.part(np.flatnonzero(np.isin(part.taken, wanted))))
            if part.total > wanted.max(initial=0):
                break
        held.clear()
        pa.default_memory_pool().release_unused()
        return _joined(chosen, total)

    def changes(
        self, rewriting: Rewriting, renamed: list[str], warn: Callable[..., None]
    ) -> Iterator[Change]:
        """Every block, mapped. If there are `renamed` columns, they take the place of these."""
        into, blocks = rewriting.into, self.store.blocks()
        width = max(self.dimensions, into.dimensions)
        for block, values, part in self._parts(blocks, width, warn, "not mapped"):
            nothing = np.empty((0, into.dimensions), values.dtype)
            mapped = rewriting.move(part) if len(part.rows) else nothing
            skipped = ~np.isfinite(values).all(1)
            moved = np.full((len(values), mapped.shape[1]), np.nan, mapped.dtype)
            moved[~skipped] = mapped
            if renamed:
                yield Change(block, dict(zip(renamed, columns_of(moved))), skipped, self.columns)
                continue
            if self.lone_vector and into.bits:
                moved = pack(moved, into.number_type or "uint8").astype(np.float32)
            elif skipped.any() and not self.lone_vector:
                moved = np.where(skipped[:, None], values, moved)
            yield Change(block, self.rebuilt(block, moved, skipped), skipped)

    def _parts(
        self, blocks: Iterator[Block], width: int, warn: Callable[..., None], fate: str
    ) -> Iterator[tuple[Block, np.ndarray, Sample]]:
        """Blocks that stay small at `width` numbers a row, their numbers, and their whole rows.

        `fate` says what becomes of a row with a missing value.
        """
        total = missing = 0
        for large in progress(blocks, f"Blocks of {Path(self.store.name).name}"):
            for block in large.split(max(1, BLOCK_BYTES // (8 * width))):
                values = self.read(block)
                kept = np.flatnonzero(np.isfinite(values).all(1))
                place = partial(self._place, block.places[kept], block.shard)
                yield block, values, Sample(values[kept], total + kept, total + len(values), place)
                total, missing = total + len(values), missing + len(values) - len(kept)
        if missing:
            message = f"%s: %d of %d rows have a missing value, and are {fate}"
            warn(message, self.store.name, missing, total)

    def _place(self, places: np.ndarray, shard: Path | None, row: int, dimension: int) -> str:
        return self.store.place(places[row], self._column_at(dimension), shard)

    def _column_at(self, dimension: int) -> str:
        return self.columns[np.searchsorted(self.starts, dimension, "right") - 1]

    @cached_property
    def bytes(self) -> np.ndarray | None:
        """The first rows as bytes, if one column holds vectors of numbers that bytes can hold."""
        if not self.lone_vector:
            return None
        ((name, width),) = self.widths.items()
        values = vectors.parse(self.store.head[name][: 1 + 2**15 // width], width)[0]
        values = values[np.isfinite(values).all(1)]
        kind = "int8" if (values < 0).any() else "uint8"
        return values.astype(kind) if len(values) and fit_in(values, kind) else None

    @cached_property
    def spelling(self) -> numbers.Spelling:
        if decimal := self.store.reading.decimal:
            return numbers.Spelling("," if decimal == "comma" else ".", grouped=True)
        cells = self.store.judged
        names = [n for n in self.columns if n not in self.widths and is_text(cells[n].type)][:500]
        if not names:
            return numbers.Spelling()
        columns = [cells[name] for name in names]
        spelling, doubts = numbers.spelling_of(columns, semicolons=self.store.semicolons)
        if len(doubts):
            column, row = doubts[0]
            cause = (
                "may be a fraction or a number of thousands. Say which mark is decimal, with "
                "--set decimal=point or --set decimal=comma."
            )
            raise self._error(cells, row, names[column], cause)
        return spelling

    def read(self, block: Block) -> np.ndarray:
        """A block's (rows, dimensions) numbers. With `missing=skip`, some may not be finite."""
        parts = []
        for vector, run in itertools.groupby(self.columns, self.widths.__contains__):
            if vector:
                parts += [self._vectors(block, name) for name in run]
                continue
            names = list(run)
            values, unreadable = numbers.parse_all([block[name] for name in names], self.spelling)
            if unreadable.any():
                row, column = np.argwhere(unreadable)[0]
                cause = (
                    "is not a plain number. Put one in its place, or add --set "
                    f"ignore={names[column]}. If a mark groups thousands, give --set decimal=point "
                    "or --set decimal=comma."
                )
                raise self._error(block, row, names[column], cause)
            parts.append(values)
        values = np.hstack(parts) if len(parts) > 1 else parts[0]
        finite = np.isfinite(values)
        if self.store.reading.missing == "error" and not finite.all():
            row, at = np.argwhere(~finite)[0]
            cause = "lacks a finite number. Mend it, or add --set missing=skip to skip such rows."
            raise self._error(block, row, self._column_at(at), cause)
        return np.ascontiguousarray(values)

    def _vectors(self, block: Block, name: str) -> np.ndarray:
        width = self.widths[name]
        values, unreadable = vectors.parse(block[name], width)
        if self.packed:
            given, limits = np.nan_to_num(values), np.iinfo(self.packed)
            unreadable = unreadable | (given != given.clip(limits.min, limits.max).round()).any(1)
        if unreadable.any():
            cause = (
                f"is not a vector of {width} {'bytes' if self.packed else 'numbers'}, or was cut "
                "short when it was printed. Mend it, or say what to fit with --use."
            )
            raise self._error(block, int(unreadable.argmax()), name, cause)
        if not self.packed:
            return values
        bits = unpack(given.astype(self.packed))
        return np.where(np.isfinite(values).all(1, keepdims=True), bits, np.nan)

    def rebuilt(self, block: Block, values: np.ndarray, skipped: np.ndarray) -> dict[str, pa.Array]:
        """The columns with `values` in them. A lone column of vectors takes any width."""
        new, starts = {}, self.starts
        alike: dict[pa.DataType, list[int]] = {}
        for at, name in enumerate(self.columns):
            column = block[name]
            if name in self.widths:
                part = values if self.lone_vector else values[:, starts[at] : starts[at + 1]]
                new[name] = vectors.rebuilt(column, np.where(skipped[:, None], 0, part), skipped)
            else:
                alike.setdefault(column.type, []).append(at)
        for kind, ats in alike.items():
            columns = numbers.retyped(values[:, starts[ats]], kind)
            if is_text(kind) and self.store.typed:
                columns = [column.cast(pa.string()).cast(kind) for column in columns]
            new |= zip((self.columns[at] for at in ats), columns)
        return {name: new[name] for name in self.columns}

    def _error(self, block: Block, row: int, name: str, cause: str) -> InputError:
        cell = as_text(block[name][int(row)].as_py())
        shown = repr(cell[:40]) + "..." * (len(cell) > 40) if cell.strip() else "the cell"
        place = self.store.place(block.places[row], name, block.shard)
        return InputError(f"{place}: {shown} {cause}")


def _joined(parts: list[Sample], total: int) -> Sample:
    starts, places = np.cumsum([0, *(len(p.rows) for p in parts)]), [p.place for p in parts]

    def place(row: int, column: int) -> str:
        at = np.searchsorted(starts, row, "right") - 1
        return places[at](row - starts[at], column)

    rows, taken = np.concatenate([p.rows for p in parts]), np.concatenate([p.taken for p in parts])
    return Sample(rows, taken, total, place)
