"""`.npy` arrays of any size, which are mapped and never read whole."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from unpaired.core.errors import InputError
from unpaired.core.limits import MOST_DIMENSIONS

BLOCK_NUMBERS = 2**22


def mapped(path: Path) -> np.ndarray:
    """The array as (rows, columns). One of a single axis is a column."""
    try:
        array: np.ndarray = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"{path}: cut short, or not a .npy array of numbers ({error}). Use numpy.save."
        ) from None
    array = array[:, None] if array.ndim == 1 else array
    if array.dtype.kind not in "fiub" or array.ndim != 2 or array.size == 0:
        raise InputError(
            f"{path}: holds {array.dtype} of shape {array.shape}. "
            "Save real numbers as (rows, columns)."
        )
    if array.shape[1] > MOST_DIMENSIONS:
        raise InputError(f"{path}: {array.shape[1]} columns; the limit is {MOST_DIMENSIONS}.")
    return array


def take(path: Path, rows: np.ndarray) -> np.ndarray:
    """The given rising rows, checked. Each stretch has its own mapping, to let its pages go."""
    stretch = rows * mapped(path).shape[1] // (8 * BLOCK_NUMBERS)
    parts = np.split(rows, np.flatnonzero(np.diff(stretch)) + 1)
    values = np.concatenate([mapped(path)[part] for part in parts])
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        raise InputError(
            f"{path}, row {rows[row]}, column {column} (from 0): NaN or infinity. Drop or fill it."
        )
    return values


def blocks(path: Path) -> Iterator[np.ndarray]:
    """All the rows in order."""
    count, columns = mapped(path).shape
    size = max(1, BLOCK_NUMBERS // columns)
    for start in range(0, count, size):
        yield take(path, np.arange(start, min(count, start + size)))


def write(path: Path, parts: Iterable[np.ndarray], count: int) -> None:
    """Write `count` rows that arrive in parts."""
    parts = iter(parts)
    first = next(parts)
    header = np.lib.format.header_data_from_array_1_0(np.ascontiguousarray(first))
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header | {"shape": (count, *first.shape[1:])})
        for part in itertools.chain([first], parts):
            file.write(part.tobytes())
