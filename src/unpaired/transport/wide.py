"""Principal axes, and work on rows that are too wide or too many to copy."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor

BLOCK_NUMBERS = 2**22
PASSES = 4


def blocks(rows: Tensor, width: int = 0) -> tuple[Tensor, ...]:
    """Views of a few rows each, which stay small even if they grow to `width` numbers."""
    return rows.split(max(1, BLOCK_NUMBERS // max(1, width, rows.shape[1:].numel())))


def by_blocks(function: Callable[[Tensor], Tensor], rows: Tensor, width: int = 0) -> Tensor:
    """`function(rows)` for one that treats each row alone, with no large copy but the result."""
    parts = blocks(rows, width)
    first = function(parts[0])
    if len(parts) == 1:
        return first
    result = first.new_empty(len(rows), *first.shape[1:])
    for number, (part, place) in enumerate(zip(parts, result.split(len(first)))):
        place.copy_(function(part) if number else first)
    return result


def principal_axes(rows: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """PCA of (n, d) rows about the origin: falling sums of squares, and (d, count) axes."""
    if count <= len(rows) < rows.shape[1]:
        _, values, vh = torch.linalg.svd(rows, full_matrices=False)
        return values[:count].square(), vh[:count].T.contiguous()
    values, axes = torch.linalg.eigh(rows.T @ rows)
    return values[-count:].flip(0), axes[:, -count:].flip(1)


def leading_axes(parts: Callable[[], Iterable[Tensor]], count: int) -> Tensor:
    """`count` orthonormal columns that nearly span the rows' leading principal axes.

    This is subspace iteration, which needs only a few passes over the blocks that `parts` gives.
    It is exact if the rows span no more than `count` dimensions.
    """
    first = next(iter(parts()))
    random = torch.Generator().manual_seed(0)
    axes = torch.randn(first.shape[1], count, generator=random).to(first)
    for _ in range(PASSES):
        total = torch.zeros_like(axes)
        for part in parts():
            total.addmm_(part.T, part @ axes)
        del axes
        axes = torch.linalg.qr(total).Q
    return axes.contiguous()
