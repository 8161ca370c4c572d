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
from unpaired.formats import base
from unpaired.formats.arrays import held, numbers, stored, writing
from unpaired.formats.arrays.held import Held
from unpaired.formats.arrays.stored import SUFFIXES, Stored
from unpaired.formats.arrays.writing import Arriving
from unpaired.formats.base import Format, Journey, Sample, Selection
from unpaired.formats.layout import Layout


class Array(Format):
    """A `.npy` file, or an array, tensor, sparse matrix or nested list in memory."""

    noun = "an array"
    options: ClassVar[tuple[str, ...]] = ("missing", "transpose", "bits")

    @classmethod
    def claims(cls, data: Any) -> bool:
        if isinstance(data, Path):
            return data.suffix.lower() == ".npy" and data.is_file()
        if hasattr(data, "columns") or held.are_pictures(data):
            return False
        return isinstance(data, list | tuple) or hasattr(data, "__array__") or held.is_sparse(data)

    def survey(self) -> Layout:
        layout = self._layout(None)
        if layout.number_type in numbers.BYTES and not layout.bits:
            array = self._rows(layout)
            first = next(array.read(_groups(*array.shape)))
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
        dtype, total = numbers.working(array.number_type), array.shape[0]
        taken = selection.of(total, layout.dimensions * dtype.itemsize)
        rows, count = np.empty((len(taken), layout.dimensions), dtype), 0
        groups, kept = [taken[group] for group in _groups(len(taken), layout.dimensions)], []
        for group, values, finite in self._checked(layout, groups):
            kept.append(group[finite])
            rows[count : count + len(kept[-1])] = values[finite]
            count += len(kept[-1])
        if count < len(taken):
            message = "%s: %d of %d rows have a missing value, and are left out"
            self.warn(message, self._label(layout), len(taken) - count, len(taken))
        return self._sample(layout, rows[:count], np.concatenate([taken[:0], *kept]), total)

    def rewrite(self, journey: Journey, output: Path | None = None) -> Any:
        layout, into = journey.layout, journey.into
        given, total = self._array(layout.part), self._rows(layout).shape[0]
        shape = (total, into.dimensions // 8 if into.bits else into.dimensions)
        flat = self._is_one_row(given, layout.dimensions)
        turned = self.reading.transpose and len(given.shape) == 2
        # The output's type is the first of these that holds its numbers.
        types = [given.number_type, numbers.working(given.number_type).name]
        if into.bits:
            types = ["int8" if into.number_type == "int8" else "uint8"]
        elif layout.bits or not (layout.number_type or into.number_type):
            types = types[1:]
        if self.path is None:
            values = np.empty(shape, types[-1])
            for rows, block in self._moved(journey, types[-1]):
                values[rows] = block
            number_type = types[0] if numbers.fit_in(values, types[0]) else types[-1]
            values = values[0] if flat else values.T if turned else values
            return held.like(self.data, values, number_type)

        assert output is not None
        if output.suffix.lower() not in SUFFIXES:
            raise InputError(
                f"{output.name}: the output is an array, so end it in {self.path.suffix}."
            )
        lacking = "float128" if output.suffix.lower() == ".safetensors" else "bfloat16"
        types = [name for name in types if name != lacking]
        blocks = (block for _, block in self._moved(journey, types[-1]))
        with tempfile.TemporaryDirectory(dir=output.parent) as scratch:
            array = Arriving(shape, types[-1], blocks)
            if turned or types[0] != types[-1]:
                array = _settled(array, types[0], Path(scratch) / "moved", turned=turned)
            if flat:
                array = Arriving(shape[1:], array.number_type, array.blocks)
            self._save(output, array, layout)
        return None

    @cached_property
    def _arrays(self) -> dict[str, Held]:
        if self.path is None:
            return {"array": Held.of(self.data, self.name)}
        return {name: Held(array) for name, array in stored.contents(self.path).items()}

    def _array(self, part: str | None) -> Held:
        return self._arrays[part or "array"]

    def _choose(self, fitted: Layout | None) -> Layout:
        """A layout that says only which array is read."""
        return Layout()

    def _save(self, output: Path, array: Arriving, layout: Layout) -> None:
        writing.save(output, array)

    def _label(self, layout: Layout) -> str:
        return self.name if layout.part is None else f"{self.name}, array {layout.part!r}"

    def _layout(self, fitted: Layout | None) -> Layout:
        layout = self._choose(fitted)
        array, label = self._array(layout.part), self._label(layout)
        if not is_usable(array):
            raise InputError(
                f"{label}: holds {array.data.dtype} of shape {array.shape}. Give an array of "
                "numbers that are real, as (rows, columns), or a table if the columns have names."
            )
        bits = self._holds_bits(array)
        layout = layout.replace(dimensions=fitted.dimensions if fitted else 0)
        dimensions = self._rows(layout).shape[1] * (8 if bits else 1)
        if dimensions > MOST_DIMENSIONS:
            raise InputError(
                f"{label}: {dimensions} columns; the limit is {MOST_DIMENSIONS}. If each column "
                "is a sample, add --set transpose=true."
            )
        return layout.replace(dimensions=dimensions, number_type=array.number_type, bits=bits)

    def _holds_bits(self, array: Held) -> bool:
        if self.reading.bits and "int" in array.number_type:
            if array.number_type not in numbers.BYTES:
                raise InputError(
                    f"{self.name}: holds {array.number_type}, but --set bits=true unpacks bytes. "
                    "Save it as uint8."
                )
            return True
        return False

    def _is_one_row(self, array: Held, dimensions: int) -> bool:
        return len(array.shape) == 1 and dimensions == array.shape[0] * (
            8 if self._holds_bits(array) else 1
        )

    def _rows(self, layout: Layout) -> Held:
        """The array with a sample in each row. One axis is a column, unless it is a whole row."""
        array = self._array(layout.part)
        if len(array.shape) == 2:
            return array.transposed() if self.reading.transpose else array
        (length,) = array.shape
        one_row = self._is_one_row(array, layout.dimensions)
        return array.reshaped((1, length) if one_row else (length, 1))

    def _sample(self, layout: Layout, rows: np.ndarray, taken: np.ndarray, total: int) -> Sample:
        def place(row: int, column: int) -> str:
            at = taken[row], column // 8 if layout.bits else column
            row, column = at[::-1] if self.reading.transpose else at
            return f"{self._label(layout)}, row {row}, column {column} (from 0)"

        return Sample(rows, taken, total, place)

    def _checked(
        self, layout: Layout, groups: Iterable[np.ndarray]
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each group: its row numbers, its rows as floats, and which of them are finite."""
        array = self._rows(layout)
        for group in progress(groups, f"Blocks of {self.name}"):
            (given,) = array.read([group])
            values = numbers.unpack(given) if layout.bits else given
            values = values.astype(numbers.working(array.number_type), copy=False)
            finite = np.isfinite(values).all(1)
            if self.reading.missing == "error" and not finite.all():
                row = int(finite.argmin())
                column = int(np.isfinite(values[row]).argmin())
                raise InputError(
                    f"{self._sample(layout, values, group, 0).place(row, column)}: NaN or "
                    "infinity. Drop or fill it, or leave such rows out with --set missing=skip."
                )
            yield group, values, finite

    def _moved(self, journey: Journey, number_type: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Row numbers and their mapped rows. A skipped row stays, or is NaN in another width."""
        layout, into, skipped = journey.layout, journey.into, 0
        total = self._rows(layout).shape[0]
        groups = _groups(total, max(layout.dimensions, into.dimensions))
        for group, values, finite in self._checked(layout, groups):
            if finite.all():
                moved = journey.move(self._sample(layout, values, group, total))
            elif into.bits:
                raise InputError(
                    f"{self._label(layout)}, row {group[finite.argmin()]} (from 0): packed bits "
                    "cannot show that a row is missing. Drop or fill it."
                )
            else:
                moved = values
                if layout.dimensions != into.dimensions:
                    moved = np.full((len(values), into.dimensions), np.nan, values.dtype)
                if finite.any():
                    whole = self._sample(layout, values[finite], group[finite], total)
                    moved[finite] = journey.move(whole)
                skipped += int((~finite).sum())
            yield group, numbers.pack(moved, number_type) if into.bits else moved
        if skipped:
            message = "%s: %d rows have a missing value, and are not mapped"
            self.warn(message, self._label(layout), skipped)


def is_usable(array: Held) -> bool:
    return numbers.is_real(array.number_type) and len(array.shape) in (1, 2) and all(array.shape)


def _groups(count: int, width: int) -> Iterator[np.ndarray]:
    """The numbers up to `count`, as many at a time as there are rows of `width` in a block."""
    size = max(1, base.BLOCK_BYTES // (8 * width))
    return (np.arange(start, min(count, start + size)) for start in range(0, count, size))


def _settled(array: Arriving, preferred: str, scratch: Path, *, turned: bool) -> Arriving:
    """Pass through a file, to see whether every number fits the `preferred` type, or to turn."""
    fits = True
    with scratch.open("wb") as file:
        for block in array.blocks:
            fits = fits and numbers.fit_in(block, preferred)
            file.write(block.astype(array.number_type, copy=False).tobytes())
    kept = Held(Stored(lambda: scratch, 0, array.shape, False, np.dtype(array.number_type)))
    kept = kept.transposed() if turned else kept
    blocks = kept.read(_groups(*kept.shape))
    return Arriving(kept.shape, preferred if fits else array.number_type, blocks)
