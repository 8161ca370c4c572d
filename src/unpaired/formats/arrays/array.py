"""One array as an input: which way it lies, what is missing, and the type of its output."""

import tempfile
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from unpaired.core.errors import InputError
from unpaired.core.limits import MOST_DIMENSIONS
from unpaired.core.progress import progress
from unpaired.formats.arrays import blocks, numbers, stored, writing
from unpaired.formats.base import Format, Rewriting, Sample, Selection
from unpaired.formats.layout import Layout


class Array(Format):
    """A `.npy` file, or an array, tensor, sparse matrix or nested list in memory."""

    noun = "an array"
    options: ClassVar[tuple[str, ...]] = ("missing", "transpose", "bits")

    @classmethod
    def claims(cls, data: Any) -> bool:
        if isinstance(data, Path):
            return data.suffix.lower() == ".npy" and data.is_file()
        if hasattr(data, "columns") or blocks.are_pictures(data):
            return False
        is_list = isinstance(data, list | tuple)
        return is_list or hasattr(data, "__array__") or blocks.is_sparse(data)

    def survey(self) -> Layout:
        layout = self._layout(None)
        if layout.number_type in numbers.BYTES and not layout.bits:
            array = self._rows(layout)
            first = blocks.read(array, next(blocks.groups(*array.shape)))
            if first.dtype.kind in "iu" and numbers.may_be_bits(first):
                advice = (
                    f"If each byte of {self.name} packs eight dimensions of a binary embedding, "
                    "add --set bits=true."
                )
                return layout.replace(advice=[advice])
        return layout

    def adopt(self, fitted: Layout) -> Layout:
        layout, hint = self._layout(fitted), ""
        if layout.number_type in numbers.BYTES and 8 * layout.dimensions == fitted.dimensions:
            hint = " If each byte packs eight dimensions, add --set bits=true."
        elif self._rows(layout).shape[0] == fitted.dimensions:
            other = "false" if self.reading.transpose else "true"
            hint = f" If rows and columns are swapped, add --set transpose={other}."
        self.check_dimensions(layout.dimensions, fitted, hint)
        return layout if fitted.number_type else layout.replace(number_type=None)

    def sample(self, layout: Layout, selection: Selection) -> Sample:
        array = self._rows(layout)
        dtype, total = numbers.working(array.dtype.name), array.shape[0]
        taken = selection.of(total, layout.dimensions * dtype.itemsize)
        rows = np.empty((len(taken), layout.dimensions), dtype)
        for block in self._read(layout, (taken[group] for group in blocks.groups(*rows.shape))):
            rows[taken.searchsorted(block.taken)] = block.rows
        sample = self._sample(layout, rows, taken, total)
        if (finite := np.isfinite(rows).all(1)).all():
            return sample
        message = "%s: %d of %d rows have a missing value, and are left out"
        self.warn(message, self._label(layout), (~finite).sum(), len(taken))
        return sample.part(np.flatnonzero(finite))

    def rewrite(self, rewriting: Rewriting, output: Path | None = None) -> Any:
        layout, into = rewriting.layout, rewriting.into
        given, total = self._array(layout.part), self._rows(layout).shape[0]
        width = into.dimensions // 8 if into.bits else into.dimensions
        shape = (width,) if len(given.shape) == 1 and total == 1 else (total, width)
        turned = self.reading.transpose and len(given.shape) == 2
        preferred, safe = _output_types(given.dtype.name, rewriting, output)
        moved = self._moved(rewriting)
        if into.bits:
            moved = ((rows, numbers.pack(block, safe)) for rows, block in moved)
        if self.path is None:
            values = np.empty(shape, safe)
            for rows, block in moved:
                values.reshape(total, width)[rows] = block
            number_type = preferred if numbers.fit_in(values, preferred) else safe
            return blocks.like(self.data, values.T if turned else values, number_type)

        assert output is not None
        own, suffix = self.path.suffix.lower(), output.suffix.lower()
        if suffix not in stored.SUFFIXES:
            raise InputError(f"{output.name}: the output is an array, so end it in {own}.")
        if layout.passed and suffix != own:
            message = "%s holds the mapped array alone. End it in %s to keep the others"
            self.warn(message, output.name, own)
        with tempfile.TemporaryFile(dir=output.parent) as scratch:
            ready = (block for _, block in moved)
            if turned or preferred != safe:  # The first byte depends on the last row.
                for block in ready:
                    preferred = preferred if numbers.fit_in(block, preferred) else safe
                    scratch.write(block.astype(safe, copy=False).tobytes())
                kept = stored.Stored(lambda: scratch, 0, (total, width), False, np.dtype(safe))
                if turned:
                    kept, shape = kept.T, (width, total)
                ready = (blocks.read(kept, group) for group in blocks.groups(*kept.shape))
            array = writing.Output(layout.part or "array", shape, preferred, ready)
            array.save(output, self.path if suffix == own else None)
        return None

    @cached_property
    def _arrays(self) -> dict[str, Any]:
        if self.path is None:
            return {"array": blocks.as_array(self.data, self.name)}
        return stored.contents(self.path)

    def _array(self, part: str | None) -> Any:
        return self._arrays[part or "array"]

    def _choose(self, fitted: Layout | None) -> Layout:
        """A layout that says only which array is read."""
        return Layout()

    def _columns(self, layout: Layout) -> np.ndarray | None:
        """The positions of the columns that are read, if they are picked by name."""
        return None

    def _label(self, layout: Layout) -> str:
        return self.name if layout.part is None else f"{self.name}, array {layout.part!r}"

    def _place(self, layout: Layout, row: int, column: int) -> str:
        at = row, column // 8 if layout.bits else column
        row, column = at[::-1] if self.reading.transpose else at
        return f"{self._label(layout)}, row {row}, column {column} (from 0)"

    def _layout(self, fitted: Layout | None) -> Layout:
        layout = self._choose(fitted)
        array, label = self._array(layout.part), self._label(layout)
        if not is_usable(array):
            raise InputError(
                f"{label}: holds {array.dtype} of shape {array.shape}. Give an array of "
                "numbers that are real, as (rows, columns), or a table if the columns have names."
            )
        bits = self.reading.bits and array.dtype.kind in "iu"
        if bits and array.dtype.name not in numbers.BYTES:
            raise InputError(
                f"{label}: holds {array.dtype}, but --set bits=true unpacks bytes. Save as uint8."
            )
        layout = layout.replace(dimensions=fitted.dimensions if fitted else 0, bits=bits)
        dimensions = len(layout.columns) or self._rows(layout).shape[1] * (8 if bits else 1)
        if dimensions > MOST_DIMENSIONS:
            raise InputError(
                f"{label}: {dimensions} columns; the limit is {MOST_DIMENSIONS}. If each column "
                "is a sample, add --set transpose=true."
            )
        return layout.replace(dimensions=dimensions, number_type=array.dtype.name)

    def _rows(self, layout: Layout) -> Any:
        """The array with a sample in each row. One axis is a column, unless it is a whole row."""
        array = self._array(layout.part)
        if len(array.shape) == 1:
            (length,) = array.shape
            is_row = layout.dimensions == length * (8 if layout.bits else 1)
            return array.reshape((1, length) if is_row else (length, 1))
        array = array.T if self.reading.transpose else array
        return array.tocsr() if blocks.is_sparse(array) else array

    def _sample(self, layout: Layout, rows: np.ndarray, taken: np.ndarray, total: int) -> Sample:
        return Sample(rows, taken, total, lambda at, column: self._place(layout, taken[at], column))

    def _read(self, layout: Layout, groups: Iterable[np.ndarray]) -> Iterator[Sample]:
        """Each group of rows as floats. A missing value is an error, unless it may be skipped."""
        array, columns = self._rows(layout), self._columns(layout)
        for taken in progress(groups, f"Blocks of {self.name}"):
            rows = blocks.read(array, taken, columns)
            rows = numbers.unpack(rows) if layout.bits else rows
            rows = rows.astype(numbers.working(array.dtype.name), copy=False)
            block = self._sample(layout, rows, taken, array.shape[0])
            if self.reading.missing == "error" and not np.isfinite(rows).all():
                raise InputError(
                    f"{block.place(*np.argwhere(~np.isfinite(rows))[0])}: NaN or infinity. "
                    "Drop or fill it, or leave such rows out with --set missing=skip."
                )
            yield block

    def _moved(self, rewriting: Rewriting) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Row numbers and their mapped rows. A skipped row stays, or is NaN in another width."""
        layout, into, skipped = rewriting.layout, rewriting.into, 0
        groups = blocks.groups(self._rows(layout).shape[0], max(layout.dimensions, into.dimensions))
        for block in self._read(layout, groups):
            moved, finite = block.rows, np.isfinite(block.rows).all(1)
            if finite.all():
                moved = rewriting.move(block)
            elif into.bits:
                raise InputError(
                    f"{self._label(layout)}, row {block.taken[finite.argmin()]} (from 0): packed "
                    "bits cannot show that a row is missing. Drop or fill it."
                )
            else:
                if layout.dimensions != into.dimensions:
                    moved = np.full((len(moved), into.dimensions), np.nan, moved.dtype)
                if finite.any():
                    moved[finite] = rewriting.move(block.part(np.flatnonzero(finite)))
                skipped += int((~finite).sum())
            yield block.taken, moved
        if skipped:
            message = "%s: %d rows have a missing value, and are not mapped"
            self.warn(message, self._label(layout), skipped)


def is_usable(array: Any) -> bool:
    return numbers.is_real(array.dtype.name) and len(array.shape) in (1, 2) and all(array.shape)


def _output_types(own: str, rewriting: Rewriting, output: Path | None) -> tuple[str, str]:
    """The type that an output has if its numbers fit, and the one that it has otherwise."""
    layout, into, safe = rewriting.layout, rewriting.into, numbers.working(own).name
    if into.bits:
        return ("int8", "int8") if into.number_type == "int8" else ("uint8", "uint8")
    lacking = output and ("float128" if output.suffix.lower() == ".safetensors" else "bfloat16")
    is_format_1 = not (layout.number_type or into.number_type)
    return safe if layout.bits or is_format_1 or own == lacking else own, safe
