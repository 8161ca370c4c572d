"""Arrays inside `.npy`, `.npz` and `.safetensors` files, read a stretch at a time."""

import json
import math
import shutil
import tempfile
import tokenize
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, Self

import numpy as np

from unpaired.core.errors import InputError
from unpaired.core.limits import LONGEST_ARRAY_HEADER
from unpaired.formats import base
from unpaired.formats.arrays import numbers

SAFETENSORS_TYPES = {"BOOL": "bool", "BF16": "bfloat16"} | {
    f"{name[0].upper()}{bits}": f"{name}{bits}"
    for name in ("int", "uint", "float")
    for bits in (8, 16, 32, 64)
    if (name, bits) != ("float", 8)
}
GAP_BYTES = 2**16  # Between two wanted rows, less than this is read rather than skipped.
DAMAGE = (
    ValueError,
    RuntimeError,
    OverflowError,
    EOFError,
    zipfile.BadZipFile,
    zlib.error,
    tokenize.TokenError,
)


@dataclass(frozen=True)
class Stored:
    """Where an array's numbers lie: from `offset` in a file, or in a `member` of a zip file."""

    path: Path
    shape: tuple[int, ...]
    number_type: str
    offset: int = 0
    member: str | None = None
    by_columns: bool = False
    byte_order: Any = "<"

    @property
    def dtype(self) -> np.dtype:
        return numbers.storage(self.number_type).newbyteorder(self.byte_order)

    def reshaped(self, shape: tuple[int, int]) -> Self:
        """An array of one axis, as a row or a column."""
        return replace(self, shape=shape, by_columns=False)

    def transposed(self) -> Self:
        return replace(self, shape=self.shape[::-1], by_columns=not self.by_columns)

    def read(self, groups: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """The rows of each group of row numbers, which rise from the first group to the last."""
        with undamaged(self.path), self._open() as file:
            for rows in groups:
                parts = [self._stretch(file, part) for part in self._stretches(rows)]
                yield numbers.from_storage(np.concatenate(parts), self.number_type)

    def _stretches(self, rows: np.ndarray) -> list[np.ndarray]:
        row_bytes = self.shape[1] * self.dtype.itemsize
        apart = np.diff(rows * row_bytes // base.BLOCK_BYTES) > 0
        if not self.by_columns:
            apart |= (np.diff(rows) - 1) * row_bytes > GAP_BYTES
        return np.split(rows, np.flatnonzero(apart) + 1)

    def _stretch(self, file: IO[bytes], rows: np.ndarray) -> np.ndarray:
        (total, width), dtype = self.shape, self.dtype
        first, count = int(rows[0]), int(rows[-1] - rows[0]) + 1

        def run(start: int, length: int) -> np.ndarray:
            file.seek(self.offset + start * dtype.itemsize)
            return np.frombuffer(file.read(length * dtype.itemsize), dtype, length)

        if self.by_columns:
            values = np.array([run(column * total + first, count) for column in range(width)]).T
        else:
            values = run(first * width, count * width).reshape(count, width)
        return values[rows - first]

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        with ExitStack() as stack:
            file: IO[bytes] = stack.enter_context(self.path.open("rb"))
            if self.member:
                file = stack.enter_context(zipfile.ZipFile(file).open(self.member))
            if self.member and self.by_columns:  # Going back in a zip file means starting again.
                copy = stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(file, copy)
                file = copy
            yield file


def contents(path: Path) -> dict[str, Stored]:
    """A file's arrays by name, from their headers alone. That of a `.npy` is called `array`."""
    with undamaged(path), path.open("rb") as file:
        if path.suffix.lower() == ".npy":
            return {"array": _npy(path, file, path.stat().st_size)}
        if path.suffix.lower() == ".safetensors":
            return _tensors(path, file)
        archive, found = zipfile.ZipFile(file), {}
        for entry in archive.infolist():
            if entry.filename.endswith(".npy"):
                with archive.open(entry) as member:
                    array = _npy(path, member, entry.file_size)
                found[entry.filename.removesuffix(".npy")] = replace(array, member=entry.filename)
        return found


def safetensors_header(file: IO[bytes]) -> tuple[dict[str, Any], int]:
    """The header, and where the data begin. The library would read a tensor whole, or map it."""
    length = int.from_bytes(file.read(8), "little")
    if length > LONGEST_ARRAY_HEADER:
        raise ValueError("it has no header")
    return json.loads(file.read(length)), 8 + length


def _npy(path: Path, file: IO[bytes], size: int) -> Stored:
    npy = np.lib.format
    first = npy.read_magic(file) == (1, 0)
    shape, by_columns, dtype = (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(
        file
    )
    array = Stored(path, shape, dtype.name, file.tell(), None, by_columns, dtype.byteorder)
    return _complete(array, size)


def _tensors(path: Path, file: IO[bytes]) -> dict[str, Stored]:
    (header, start), found = safetensors_header(file), {}
    try:
        for name, entry in header.items():
            if name != "__metadata__":
                begin, end = (start + offset for offset in entry["data_offsets"])
                number_type = SAFETENSORS_TYPES.get(entry["dtype"], entry["dtype"])
                array = Stored(path, tuple(entry["shape"]), number_type, begin)
                found[name] = _complete(array, min(end, path.stat().st_size))
    except (AttributeError, KeyError, TypeError):
        raise ValueError("its header lists no tensors") from None
    return found


def _complete(array: Stored, size: int) -> Stored:
    if numbers.is_real(array.number_type):
        needed = array.offset + math.prod(array.shape) * array.dtype.itemsize
        if needed > size or min(array.shape, default=0) < 0:
            raise ValueError(f"the shape {array.shape} does not fit in its {size} bytes")
    return array


@contextmanager
def undamaged(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except DAMAGE as error:
        raise InputError(
            f"{path}: cut short, or not a {path.suffix} file of numbers ({error}). "
            "Get it again, or save the array with numpy.save."
        ) from None
