"""The translation between the two means."""

import torch
from torch import Tensor

from unpaired.maps._scaling import ScalingMap
from unpaired.transport.shifts import Scaling


class MeanShift(ScalingMap):
    """x ↦ x + mean(target) − mean(source)."""

    name = "mean_shift"

    def _solve(self, x: Tensor, y: Tensor) -> Scaling:
        return Scaling(torch.ones(x.shape[1]), y.mean(0) - x.mean(0))
