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
class Output:
    """An array whose rows come in order, in `blocks`. The libraries' writers need it whole."""

    name: str
    shape: tuple[int, ...]
    number_type: str
    blocks: Iterable[np.ndarray]

    def save(self, path: Path, original: Path | None) -> None:
        """Write the format that `path` names, with the other arrays of an `original` like it."""
        with path.open("wb") as file:
            if path.suffix.lower() == ".npy":
                self._npy(file)
            elif path.suffix.lower() == ".npz":
                self._npz(file, original)
            else:
                self._safetensors(file, original)

    def _numbers(self, file: IO[bytes]) -> None:
        for block in self.blocks:
            file.write(block.astype(self.number_type, copy=False).tobytes())

    def _npy(self, file: IO[bytes]) -> None:
        header = {"descr": np.dtype(self.number_type).str, "fortran_order": False}
        np.lib.format.write_array_header_1_0(file, header | {"shape": self.shape})
        self._numbers(file)

    def _npz(self, file: IO[bytes], original: Path | None) -> None:
        with zipfile.ZipFile(file, "w") as archive:
            if original is None:
                with archive.open(f"{self.name}.npy", "w", force_zip64=True) as output:
                    return self._npy(output)
            with zipfile.ZipFile(original) as given:
                archive.comment = given.comment
                for entry in given.infolist():
                    fresh = zipfile.ZipInfo(entry.filename, entry.date_time)
                    fresh.compress_type = entry.compress_type
                    with archive.open(fresh, "w", force_zip64=True) as output:
                        if entry.filename == f"{self.name}.npy":
                            self._npy(output)
                        else:
                            with undamaged(original), given.open(entry) as other:
                                shutil.copyfileobj(other, output)

    def _safetensors(self, file: IO[bytes], original: Path | None) -> None:
        header, start = tensor_header(original) if original else ({}, 0)
        code = next(code for code, known in TENSOR_TYPES.items() if known == self.number_type)
        size = math.prod(self.shape) * np.dtype(self.number_type).itemsize
        header[self.name] = {"dtype": code, "shape": self.shape, "data_offsets": (0, size)}
        spans = {k: range(*header[k]["data_offsets"]) for k in header if k != "__metadata__"}
        # Wider types come first, so that each tensor starts at a multiple of its numbers' size.
        order = sorted(spans, key=lambda k: -len(spans[k]) / (math.prod(header[k]["shape"]) or 1))
        end = 0
        for key in order:
            header[key]["data_offsets"] = end, (end := end + len(spans[key]))
        text = json.dumps(header, separators=(",", ":")).encode()
        text += b" " * (-len(text) % 8)
        file.write(len(text).to_bytes(8, "little") + text)
        for key in order:
            if key == self.name:
                self._numbers(file)
            elif original:
                for at in spans[key][:: base.BLOCK_BYTES]:
                    count = min(base.BLOCK_BYTES, spans[key].stop - at)
                    file.write(np.fromfile(original, "u1", count, offset=start + at).data)
