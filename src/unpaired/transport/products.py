"""Large products, in fewer bits where that is faster, and their largest entries."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from unpaired.core.processor import has_bfloat16, has_int8, is_amd

BLOCK_ENTRIES = 2**24
CACHED_ENTRIES, FEWEST_BLOCK_ROWS = 2**22, 512  # On a CPU. Fewer rows make a slow product.
LEAST_WORK, LEAST_DIMENSIONS = 2**24, 48  # Below these, rounding costs more than it saves.
LARGEST_BYTE = 127


def product(a: Tensor, b: Tensor, out: Tensor | None = None) -> Tensor:
    """a @ b, with no gradient.

    On AMD processors NumPy's is up to twice as fast as torch's. It loses on Intel's, and with
    several threads, because each library's threads spin while the other's work.
    """
    large = a.numel() * b.shape[1] >= LEAST_WORK
    if not (large and a.is_cpu and is_amd() and torch.get_num_threads() == 1):
        return torch.mm(a, b, out=out)
    out = a.new_empty(len(a), b.shape[1]) if out is None else out
    with np.errstate(all="ignore"):
        np.matmul(a.numpy(), b.numpy(), out=out.numpy())
    return out


def rough(a: Tensor, b: Tensor) -> Tensor:
    """a @ b to two or three digits, which is enough for a step of a search."""
    small = a.numel() * b.shape[1] < LEAST_WORK or min(*b.shape, len(a)) < LEAST_DIMENSIONS
    if small or not (a.is_cpu and a.dtype == torch.float32 and has_bfloat16()):
        return product(a, b)
    return (a.bfloat16() @ b.bfloat16()).float()


def suits_bytes(x: Tensor, y: Tensor) -> bool:
    """Whether x yᵀ is faster in int8."""
    large = x.numel() * len(y) >= 8 * LEAST_WORK and x.shape[1] >= LEAST_DIMENSIONS
    return large and x.is_cpu and x.dtype == torch.float32 and has_int8()


def to_bytes(rows: Tensor) -> tuple[Tensor, float]:
    """The rows as int8, and the step that a unit stands for."""
    least, most = rows.aminmax()
    step = max(-float(least), float(most), 1e-30) / LARGEST_BYTE
    rounded, size = rows.new_empty(rows.shape, dtype=torch.int8), 2**17 // rows.shape[1] + 1
    for part, place in zip(rows.split(size), rounded.split(size)):
        place.copy_((part / step).round_())
    return rounded, step


def block_rows(y: Tensor) -> int:
    """How many rows are multiplied with all of `y` at once."""
    size = max(1, BLOCK_ENTRIES // len(y))
    return min(size, max(FEWEST_BLOCK_ROWS, CACHED_ENTRIES // len(y))) if y.is_cpu else size


def similarities(x: Tensor, y: Tensor) -> Iterator[Tensor]:
    """Blocks of rows of x yᵀ, in int32 if both are int8. Each overwrites the last."""
    size, whole = max(1, min(len(x), block_rows(y))), x.dtype == torch.int8
    buffer = x.new_empty(size, len(y), dtype=torch.int32 if whole else x.dtype)
    for rows in x.split(size):
        yield (torch._int_mm if whole else product)(rows, y.T, out=buffer[: len(rows)])


def largest(block: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`block.topk(count)`, several times faster for long rows on a CPU.

    The largest entries lie in the `count` groups of columns that have the largest maxima.
    """
    size = math.isqrt(block.shape[1] // count)
    if size < 6 or not block.is_cpu:
        return block.topk(count)
    width = block.shape[1] // size
    grouped, rest = block[:, : size * width].unflatten(1, (size, width)), block[:, size * width :]
    groups = grouped.amax(1).topk(count, sorted=False).indices
    members = grouped.gather(2, groups[:, None].expand(-1, size, -1)).flatten(1)
    values, places = torch.cat([members, rest], dim=1).topk(count)
    columns = places // count * width + groups.gather(1, places % count)
    return values, columns.where(places < size * count, places + size * (width - count))
