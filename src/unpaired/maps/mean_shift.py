"""The translation between the two means."""

import torch
from torch import Tensor

from unpaired.maps._affine import AffineMap


class MeanShift(AffineMap):
    """x ↦ x + mean(target) − mean(source)."""

    name = "mean_shift"
    can_overfit = False

    def _solve(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        return torch.eye(x.shape[1]), y.mean(0) - x.mean(0)
