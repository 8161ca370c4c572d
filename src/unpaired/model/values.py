"""The values that each column takes in every domain, to which outputs are held."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from unpaired.model.extent import Extent
from unpaired.transport.sampling import LARGE_SAMPLE, row_limit, strided

PILED = 0.1  # The share of rows at a limit from which that value is a state, such as "none".


@dataclass(frozen=True)
class Values:
    """What holds for each of d columns in all the domains.

    Attributes:
        limits: (2, d), the floor and the ceiling, which are infinite where there is none.
        piled: (2, d), whether a value at that limit stays there, as zeros and 0/1 codes do.
        whole: (d,), whether it holds whole numbers.
    """

    limits: Tensor
    piled: Tensor
    whole: Tensor

    @classmethod
    def of(cls, domains: Sequence[Tensor], extents: Sequence[Extent]) -> Self:
        floor = torch.stack([extent.floor for extent in extents]).amin(0)
        ceiling = torch.stack([extent.ceiling for extent in extents]).amax(0)
        limits, shares, whole = torch.stack([floor, ceiling]), [], torch.ones_like(floor).bool()
        for rows in domains:
            some = strided(rows, row_limit(LARGE_SAMPLE, rows.shape[1])).cpu()
            shares.append((some == limits[:, None]).float().mean(1))
            whole &= (some == some.round()).all(0)
        least = torch.stack(shares).amin(0)
        code = whole & (ceiling - floor == 1) & least.any(0)
        return cls(limits, (least >= PILED) | code, whole)

    def __call__(self, rows: Tensor, outputs: Tensor) -> Tensor:
        """The (n, d) `outputs` of `rows`, as values that their columns can take.

        A number that broke a column's rule before it was mapped is not held to that rule.
        """
        rows, (floor, ceiling) = rows.to(outputs), self.limits.to(outputs)
        piled, whole = self.piled.to(rows.device), self.whole.to(rows.device)
        if whole.any():
            outputs = (outputs.round() + 0).where(whole & (rows == rows.round()), outputs)
        if floor.isfinite().any() or ceiling.isfinite().any():
            outputs = outputs.clamp(floor, ceiling).where(
                (floor <= rows) & (rows <= ceiling), outputs
            )
            outputs = rows.where(
                (piled[0] & (rows == floor)) | (piled[1] & (rows == ceiling)), outputs
            )
        return outputs
