"""The map that does nothing, beside which scores are read."""

import torch
from torch import Tensor

from unpaired.maps._affine import AffineMap


class Identity(AffineMap):
    """x ↦ x."""

    name = "identity"
    can_overfit = False

    def _solve(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        return torch.eye(x.shape[1]), torch.zeros(x.shape[1])
