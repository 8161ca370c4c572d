"""From a table's cells to rows of numbers, and back."""

import itertools
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from unpaired.core.errors import InputError
from unpaired.formats.arrays.numbers import fit_in, unpack
from unpaired.formats.tables import numbers, vectors
from unpaired.formats.tables.roles import Role, judged_rows
from unpaired.formats.tables.store import Block, Store, as_text, is_text

SPELLED_CELLS = 2**15


class Reader:
    """Some columns of a table, each of numbers or of vectors, side by side."""

    def __init__(self, store: Store, roles: dict[str, Role], columns: Sequence[str]) -> None:
        self.store, self.columns = store, list(columns)
        self.widths = {name: self._width(name) for name in columns if roles[name].vector}
        self.lone_vector = len(self.columns) == len(self.widths) == 1
        self.packed = None  # The type of the bytes that are unpacked into bits.
        if store.reading.bits and self.bytes is not None:
            self.packed = self.bytes.dtype.name
        spans = [self.widths.get(name, 1) * (8 if self.packed else 1) for name in columns]
        self.starts = np.cumsum([0, *spans])
        self.dimensions = int(self.starts[-1])

    def _width(self, name: str) -> int:
        cells = self.store.head[name]
        blocks = (block[name] for block in self.store.blocks_of([name]))
        if vectors.holds_vectors(cells):
            for column in itertools.chain([cells], blocks):
                if width := vectors.width_of(column):
                    return width
        raise InputError(
            f"{self.store.name}, column {name!r}: cannot be read as vectors. Store them as lists "
            "of numbers: bytes, base64 and hex do not say their type, which numpy.frombuffer "
            f"needs. Or add --set ignore={name}, or say what to fit with --use."
        )

    def place(self, places: np.ndarray, shard: Path | None, row: int, dimension: int) -> str:
        """What a message calls a number in some rows, whose `places` are those of a block."""
        return self.store.place(places[row], self._column_at(dimension), shard)

    def _column_at(self, dimension: int) -> str:
        return self.columns[np.searchsorted(self.starts, dimension, "right") - 1]

    @cached_property
    def bytes(self) -> np.ndarray | None:
        """The first rows as bytes, if one column holds vectors of numbers that bytes can hold."""
        if not self.lone_vector:
            return None
        ((name, width),) = self.widths.items()
        values = vectors.parse(self.store.head[name][: 1 + SPELLED_CELLS // width], width)[0]
        values = values[np.isfinite(values).all(1)]
        kind = "int8" if (values < 0).any() else "uint8"
        return values.astype(kind) if len(values) and fit_in(values, kind) else None

    @cached_property
    def spelling(self) -> numbers.Spelling:
        if decimal := self.store.reading.decimal:
            return numbers.Spelling("," if decimal == "comma" else ".", grouped=True)
        cells = judged_rows(self.store)
        names = [n for n in self.columns if n not in self.widths and is_text(cells[n].type)][:500]
        if not names:
            return numbers.Spelling()
        for rows in (
            SPELLED_CELLS // len(names),
            len(cells.places),
        ):  # A few rows mostly settle it.
            text = [numbers.tidy(cells[name][:rows].combine_chunks()) for name in names]
            if mark := numbers.certain_mark(text):
                return numbers.Spelling(mark, numbers.shows_groups(text))
        mark, doubtful = numbers.likely_mark(text, semicolons=self.store.semicolons)
        if doubtful.any():
            column, row = np.argwhere(doubtful)[0]
            own, other = ("point", "comma") if mark == "." else ("comma", "point")
            whole = text[column][row].as_py().replace(mark, "")
            cause = (
                f"may be a fraction or {whole}. Add --set decimal={own} if it is a fraction, or "
                f"--set decimal={other} if the {own} marks thousands."
            )
            raise self._error(self.store.head, row, names[column], cause)
        return numbers.Spelling(mark)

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
                raise self._not_a_number(block, row, names[column])
            parts.append(values)
        values = np.hstack(parts) if len(parts) > 1 else parts[0]
        finite = np.isfinite(values)
        if self.store.reading.missing == "error" and not finite.all():
            row, at = np.argwhere(~finite)[0]
            cause = "infinite" if np.isinf(values[row, at]) else "missing"
            cure = "Mend it, or add --set missing=skip to leave such rows out."
            raise self._error(block, row, self._column_at(at), f"is {cause}. {cure}")
        return np.ascontiguousarray(values)

    def _vectors(self, block: Block, name: str) -> np.ndarray:
        width = self.widths[name]
        values, unreadable = vectors.parse(block[name], width)
        if unreadable.any():
            row = int(unreadable.argmax())
            cause = f"is not a vector of {width} numbers. Mend it"
            if "..." in as_text(block[name][int(row)].as_py()):
                cause = "was cut short with '...' when it was printed. Export it as a list"
            raise self._error(block, row, name, f"{cause}, or say what to fit with --use.")
        if not self.packed:
            return values
        given = np.nan_to_num(values)
        if not fit_in(given, self.packed):
            row = next(at for at, one in enumerate(given) if not fit_in(one, self.packed))
            raise self._error(block, row, name, "is not bytes, which --set bits=true needs.")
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

    def _not_a_number(self, block: Block, row: int, name: str) -> InputError:
        cell = as_text(block[name][int(row)].as_py()).strip().lower()
        cause = "is not a plain number. Mend it"
        if re.match(numbers.CENSORED, cell):
            cause = "is a limit, not a measured number. Put a number in its place"
        elif re.fullmatch(r"[-+]?\d+([.,'’\s]\d+)+", cell):
            cause = (
                "is not spelled like the other numbers. Say which mark is decimal, with "
                "--set decimal=point or --set decimal=comma"
            )
        cure = f"or set the column aside with --set ignore={name}."
        return self._error(block, row, name, f"{cause}, {cure}")

    def _error(self, block: Block, row: int, name: str, cause: str) -> InputError:
        cell = as_text(block[name][int(row)].as_py())
        shown = repr(cell[:40]) + "..." * (len(cell) > 40) if cell.strip() else "the value"
        if name in self.widths and cell and cause.startswith(("is missing", "is infinite")):
            shown = f"an entry of {shown}"
        place = self.store.place(block.places[row], name, block.shard)
        return InputError(f"{place}: {shown} {cause}")
