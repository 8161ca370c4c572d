"""The smaller, rounder space in which an alignment is searched for."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional


@dataclass(frozen=True)
class Reduction:
    """A cloud's leading principal axes, each scaled by its variance to the power −whitening / 2.

    The strongest axes tend to be peculiar to one model (frequency, case, language), and partial
    whitening keeps them from deciding the match.
    """

    axes: Tensor
    scales: Tensor

    @classmethod
    def fit(cls, rows: Tensor, components: int, whitening: float) -> Self:
        variances, axes = torch.linalg.eigh(rows.T @ rows)
        variances = variances.flip(0)[:components].clamp(min=1e-4 * float(variances[-1]) + 1e-12)
        axes = axes.flip(1)[:, :components].clone()  # A view would keep all the axes in memory.
        return cls(axes, variances ** (-whitening / 2))

    def __call__(self, rows: Tensor) -> Tensor:
        points = rows @ (self.axes * self.scales)
        return functional.normalize(points, out=points)
