"""Writing an array that arrives in blocks, alone or among the other arrays of its file."""

import json
import math
import shutil
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from unpaired.formats import base
from unpaired.formats.arrays.stored import TENSOR_TYPES, tensor_header, undamaged


@dataclass(frozen=True)
class Arriving:
    """An array whose rows come in order, in `blocks`."""

    shape: tuple[int, ...]
    number_type: str
    blocks: Iterable[np.ndarray]

    def write_numbers(self, file: IO[bytes]) -> None:
        for block in self.blocks:
            file.write(block.astype(self.number_type, copy=False).tobytes())

    def write_npy(self, file: IO[bytes]) -> None:
        header = {"descr": np.dtype(self.number_type).str, "fortran_order": False}
        np.lib.format.write_array_header_1_0(file, header | {"shape": self.shape})
        self.write_numbers(file)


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
    """The library's own writer needs every tensor in memory."""
    header, start = tensor_header(original) if original else ({}, 0)
    code = next(code for code, known in TENSOR_TYPES.items() if known == array.number_type)
    size = math.prod(array.shape) * np.dtype(array.number_type).itemsize
    header[name] = {"dtype": code, "shape": array.shape, "data_offsets": (0, size)}
    spans = {key: range(*header[key]["data_offsets"]) for key in header if key != "__metadata__"}
    # Wider types come first, so that each tensor starts at a multiple of its numbers' size.
    order = sorted(spans, key=lambda key: -len(spans[key]) / (math.prod(header[key]["shape"]) or 1))
    end = 0
    for key in order:
        header[key]["data_offsets"] = end, (end := end + len(spans[key]))
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    file.write(len(text).to_bytes(8, "little") + text)
    for key in order:
        if key == name:
            array.write_numbers(file)
        elif original:
            for at in spans[key][:: base.BLOCK_BYTES]:
                count = min(base.BLOCK_BYTES, spans[key].stop - at)
                file.write(np.fromfile(original, "u1", count, offset=start + at).data)
