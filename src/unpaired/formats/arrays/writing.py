"""Writing an array that arrives in blocks, alone or among the other arrays of its file."""

import itertools
import json
import math
import shutil
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from unpaired.formats import base
from unpaired.formats.arrays import numbers
from unpaired.formats.arrays.stored import SAFETENSORS_TYPES, safetensors_header, undamaged


@dataclass(frozen=True)
class Arriving:
    """An array whose rows come in order, in `blocks`."""

    shape: tuple[int, ...]
    number_type: str
    blocks: Iterable[np.ndarray]

    def write_numbers(self, file: IO[bytes]) -> None:
        dtype = numbers.storage(self.number_type).newbyteorder("<")
        for block in self.blocks:
            stored = numbers.to_storage(block, self.number_type)
            file.write(stored.astype(dtype, copy=False).tobytes())

    def write_npy(self, file: IO[bytes]) -> None:
        header = {
            "descr": np.dtype(self.number_type).newbyteorder("<").str,
            "fortran_order": False,
            "shape": tuple(map(int, self.shape)),
        }
        np.lib.format.write_array_header_1_0(file, header)
        self.write_numbers(file)


def write(path: Path, parts: Iterable[np.ndarray], count: int) -> None:
    """Write a `.npy` of `count` rows that arrive in parts."""
    parts = iter(parts)
    first = next(parts)
    array = Arriving((count, *first.shape[1:]), first.dtype.name, itertools.chain([first], parts))
    save(path, array)


def save(path: Path, array: Arriving, name: str = "array", original: Path | None = None) -> None:
    """Write the format that `path` names. All but `name` is copied from `original`, of its kind."""
    with path.open("wb") as file:
        if path.suffix.lower() == ".npz":
            _npz(file, array, f"{name}.npy", original)
        elif path.suffix.lower() == ".safetensors":
            _safetensors(file, array, name, original)
        else:
            array.write_npy(file)


def _npz(file: IO[bytes], array: Arriving, member: str, original: Path | None) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        if original is None:
            with archive.open(member, "w", force_zip64=True) as output:
                return array.write_npy(output)
        with zipfile.ZipFile(original) as given:
            archive.comment = given.comment
            for entry in given.infolist():
                fresh = zipfile.ZipInfo(entry.filename, entry.date_time)
                fresh.compress_type = entry.compress_type
                with archive.open(fresh, "w", force_zip64=True) as output:
                    if entry.filename == member:
                        array.write_npy(output)
                    else:
                        with undamaged(original), given.open(entry) as other:
                            shutil.copyfileobj(other, output)


def _safetensors(file: IO[bytes], array: Arriving, name: str, original: Path | None) -> None:
    header: dict[str, dict] = {}
    if original:
        with original.open("rb") as given:
            header, start = safetensors_header(given)
    code = {number_type: code for code, number_type in SAFETENSORS_TYPES.items()}
    size = math.prod(array.shape) * numbers.storage(array.number_type).itemsize
    header[name] = {
        "dtype": code[array.number_type],
        "shape": array.shape,
        "data_offsets": (0, size),
    }
    spans = {key: entry["data_offsets"] for key, entry in header.items() if key != "__metadata__"}
    # Wider types come first, so that each tensor starts at a multiple of its numbers' size.
    order = sorted(
        spans,
        key=lambda key: (spans[key][0] - spans[key][1]) / (math.prod(header[key]["shape"]) or 1),
    )
    end = 0
    for key in order:
        begin, end = end, end + spans[key][1] - spans[key][0]
        header[key]["data_offsets"] = begin, end
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    file.write(len(text).to_bytes(8, "little") + text)
    for key in order:
        if key == name:
            array.write_numbers(file)
        elif original:
            file.writelines(_pieces(original, start + spans[key][0], start + spans[key][1]))


def _pieces(path: Path, begin: int, end: int) -> Iterator[bytes]:
    with path.open("rb") as file:
        file.seek(begin)
        for start in range(begin, end, base.BLOCK_BYTES):
            yield file.read(min(base.BLOCK_BYTES, end - start))
