"""Where a domain's rows lay, and what became of them there: what each new row is flagged by."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from unpaired.formats import Sample
from unpaired.transport.costs import squared_distances
from unpaired.transport.sampling import LARGE_SAMPLE, row_limit, strided

FLAGS = ("no_counterpart", "moved_far", "outside_fit")
FEWEST_MEMBERS = 4  # The mean of fewer would tell of single rows.
USUAL, UNUSUAL = 0.95, 2.0  # A quantile of the fitted rows' distances, and its multiple.
FAR = 3.0  # A far move, over the median one.
LEAST = (0.25, 0.5)  # Of a far move and of an unusual distance, over the domain's spread.


@dataclass(frozen=True)
class Regions:
    """The cells of a domain, in which its rows were compared with the other domains'.

    Attributes:
        origin, unit: (d,), from which and in which distances are measured.
        centres: (k, d), the mean of its rows in each cell, so measured.
        lone: (k,), whether those rows have no counterpart.
        limits: the distance of a move that is far, and that from the nearest centre.
    """

    origin: Tensor
    unit: Tensor
    centres: Tensor
    lone: Tensor
    limits: Tensor

    @classmethod
    def of(cls, rows: Tensor, moves: Tensor, unit: Tensor, cells: Tensor, lone: Tensor) -> Self:
        """From (n, d) rows, some `moves` in that `unit`, their cells, and which are lone."""
        most = row_limit(4 * LARGE_SAMPLE, rows.shape[1], 2**24)
        rows, cells, lone = (strided(own, most).cpu() for own in (rows, cells, lone))
        origin = rows.double().mean(0)
        points, sizes = ((rows - origin) / unit).float(), cells.bincount()
        kept = sizes >= sizes.max().clamp(max=FEWEST_MEMBERS)
        sums = points.new_zeros(len(sizes), len(unit)).index_add_(0, cells, points)
        centres = sums[kept] / sizes[kept, None]
        spread = points.var(0).sum().sqrt()
        far = FAR * moves.norm(dim=1).median()
        reach = UNUSUAL * squared_distances(points, centres).amin(1).sqrt().quantile(USUAL)
        limits = torch.stack([far, reach]).maximum(spread * torch.tensor(LEAST))
        apart = cells[lone].bincount(minlength=len(sizes))[kept] > 0
        return cls(origin, unit, centres, apart, limits)

    def flags(self, rows: Tensor, outputs: Tensor) -> Tensor:
        """Whether each of `FLAGS` holds for each of (n, d) rows with these outputs: (n, 3)."""
        rows, outputs = rows.cpu(), outputs.cpu()
        points = ((rows - self.origin) / self.unit).float()
        distances, cells = squared_distances(points, self.centres).min(1)
        far = ((outputs - rows) / self.unit).norm(dim=1) > self.limits[0]
        return torch.stack([self.lone[cells], far, distances.sqrt() > self.limits[1]], dim=1)


class Flags:
    """The flags of an input's rows, gathered a block at a time. A skipped row has none."""

    def __init__(self) -> None:
        self._total, self._raised = 0, list[tuple[np.ndarray, np.ndarray]]()

    def add(self, block: Sample, flags: Tensor | None) -> None:
        self._total = max(self._total, block.total, int(block.taken.max(initial=-1)) + 1)
        if flags is not None:
            rows, kinds = flags.numpy().nonzero()
            self._raised.append((kinds, block.taken[rows]))

    def columns(self) -> dict[str, np.ndarray]:
        """For each of `FLAGS`, whether it holds for each row."""
        table = np.zeros((len(FLAGS), self._total), bool)
        for places in self._raised:
            table[places] = True
        return dict(zip(FLAGS, table))
