"""Rows that stand more than once."""

import numpy as np
import torch
from torch import Tensor

from unpaired.transport.sampling import generator
from unpaired.transport.wide import blocks

SKETCH = 16  # Random projections that stand for a row.
ALIKE = 1e-3  # Directions this close, relative to the cloud's spread, differ only by rounding.
FEWEST_DIMENSIONS = 8  # In fewer, rows come that close by chance.


def distinct(firsts: Tensor) -> Tensor:
    """The rows that are their own first copy."""
    return (firsts == torch.arange(len(firsts), device=firsts.device)).nonzero()[:, 0]


def first_copies(rows: Tensor) -> Tensor:
    """For each of (n, d) rows, the number of the first row that equals it."""
    seen: dict[int, int] = {}
    parts = ((part + 0).cpu().contiguous().numpy() for part in blocks(rows))  # −0 becomes 0.
    keys = (key for part in parts for key in map(hash, map(np.ndarray.tobytes, part)))
    firsts = [seen.setdefault(key, number) for number, key in enumerate(keys)]
    return torch.tensor(firsts, dtype=torch.long, device=rows.device)


def first_directions(rows: Tensor) -> Tensor:
    """For each row, the first that points the same way but for rounding; −1 for a zero row."""
    axes = torch.randn(rows.shape[1], SKETCH, generator=generator()).to(rows.device, torch.float64)
    parts = (part.double() for part in blocks(rows, 16 * rows.shape[1]))
    sketch = torch.cat([part @ axes / part.norm(dim=1, keepdim=True) for part in parts])
    firsts = torch.full((len(rows),), -1, device=rows.device)
    (kept,) = sketch.isfinite().all(1).nonzero(as_tuple=True)
    firsts[kept] = kept[first_copies(sketch[kept].float())]
    if rows.shape[1] < FEWEST_DIMENSIONS or len(kept) < 2:
        return firsts
    for axis in range(3):
        # In the order of one projection, copies follow each other unless another row intrudes.
        left = distinct(firsts)
        order = left[sketch[left, axis].argsort()]
        steps = sketch[order].diff(dim=0).norm(dim=1)
        apart = steps > ALIKE * sketch[kept].var(0).sum().sqrt()
        runs = torch.cat([apart.new_zeros(1), apart]).cumsum(0)
        earliest = torch.full_like(order, len(rows)).scatter_reduce(0, runs, order, "amin")
        firsts[order] = earliest[runs]
        firsts[kept] = firsts[firsts[kept]]
    return firsts
