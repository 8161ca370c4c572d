"""The arrays inside `.npy`, `.npz` and `.safetensors` files, as memory maps."""

import json
import math
import tempfile
import tokenize
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import IO, Any, Self

import numpy as np
from safetensors import SafetensorError, safe_open

from unpaired.core.errors import InputError
from unpaired.formats import base
from unpaired.formats.arrays import numbers

SUFFIXES = (".npy", ".npz", ".safetensors")
TENSOR_TYPES = {"BOOL": "bool", "BF16": "bfloat16", "F16": "float16"}
TENSOR_TYPES |= {f"F{bits}": f"float{bits}" for bits in (32, 64)}
TENSOR_TYPES |= {f"{t[0].upper()}{b}": f"{t}{b}" for t in ("int", "uint") for b in (8, 16, 32, 64)}
DAMAGE: tuple[type[Exception], ...] = (ValueError, RuntimeError, OverflowError, EOFError)
DAMAGE += (zipfile.BadZipFile, zlib.error, tokenize.TokenError, SafetensorError)


@dataclass(frozen=True)
class Stored:
    """An array that starts at `offset` in what `file` returns.

    Each read maps the file anew, since every page that a lasting map touched would stay resident.
    """

    file: Callable[[], Path | IO[bytes]]
    offset: int
    shape: tuple[int, ...]
    by_columns: bool
    dtype: np.dtype

    @property
    def T(self) -> Self:
        return replace(self, shape=self.shape[::-1], by_columns=not self.by_columns)

    def reshape(self, shape: tuple[int, ...]) -> Self:
        return replace(self, shape=shape, by_columns=False)

    def __getitem__(self, rows: slice) -> np.ndarray:
        if not self.by_columns:
            return self._mapped()[rows]
        step = max(1, base.BLOCK_BYTES // (self.shape[0] * self.dtype.itemsize))
        starts = range(0, self.shape[1], step)
        return np.hstack([self._mapped()[rows, at : at + step].copy() for at in starts])

    def _mapped(self) -> np.ndarray:
        order: Any = "F" if self.by_columns else "C"
        return np.memmap(self.file(), self.dtype, "r", self.offset, self.shape, order)


def contents(path: Path) -> dict[str, Stored]:
    """A file's arrays by name, from their headers alone. That of a `.npy` is called `array`."""
    found = {}
    with undamaged(path), path.open("rb") as file:
        if path.suffix.lower() == ".npy":
            return {"array": _npy(file, path.stat().st_size, lambda: path)}
        if path.suffix.lower() == ".safetensors":
            return _tensors(path)
        archive = zipfile.ZipFile(file)
        for entry in archive.infolist():
            if entry.filename.endswith(".npy"):
                with archive.open(entry) as member:
                    start = 0 if entry.compress_type else file.tell()
                    array = _npy(member, entry.file_size, cache(partial(_unzipped, path, entry)))
                found[entry.filename[:-4]] = replace(array, offset=start + array.offset)
    return found


def _npy(file: IO[bytes], size: int, source: Callable[[], Path | IO[bytes]]) -> Stored:
    npy = np.lib.format
    old = npy.read_magic(file) == (1, 0)
    header = npy.read_array_header_1_0(file) if old else npy.read_array_header_2_0(file)
    array = Stored(source, file.tell(), *header)
    needed = 0 if array.dtype.hasobject else math.prod(array.shape) * array.dtype.itemsize
    if array.offset + needed > size or min(array.shape, default=0) < 0:
        raise ValueError(f"the shape {array.shape} does not fit in its {size} bytes")
    return array


def _unzipped(path: Path, entry: zipfile.ZipInfo) -> Path | IO[bytes]:
    """Verify a member's checksum, and return a file in which its bytes lie uncompressed."""
    copy = tempfile.TemporaryFile() if entry.compress_type else None  # noqa: SIM115
    with undamaged(path), zipfile.ZipFile(path) as archive, archive.open(entry) as member:
        while block := member.read(base.BLOCK_BYTES):
            if copy:
                copy.write(block)
    return copy or path


def tensor_header(path: Path) -> tuple[dict[str, Any], int]:
    """A `.safetensors` header, and where the data begin. Its library checks it, but hides both."""
    with safe_open(path, "numpy"), path.open("rb") as file:
        return json.loads(file.read(int.from_bytes(file.read(8), "little"))), file.tell()


def _tensors(path: Path) -> dict[str, Stored]:
    (header, start), found = tensor_header(path), {}
    for name, entry in header.items():
        if name != "__metadata__":
            offset, shape = start + entry["data_offsets"][0], tuple(entry["shape"])
            dtype = numbers.dtype_of(TENSOR_TYPES.get(entry["dtype"], "void"))
            found[name] = Stored(lambda: path, offset, shape, False, dtype)
    return found


@contextmanager
def undamaged(path: Path) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        raise InputError(
            f"{path}: cut short, or not a {path.suffix} file of numbers ({error}). "
            "Get it again, or save the array with numpy.save."
        ) from None
