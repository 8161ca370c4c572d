"""The map that does nothing, beside which scores are read."""

import torch
from torch import Tensor

from unpaired.maps._scaling import ScalingMap
from unpaired.transport.shifts import Scaling


class Identity(ScalingMap):
    """x ↦ x."""

    name = "identity"

    def _solve(self, x: Tensor, y: Tensor) -> Scaling:
        return Scaling(torch.ones(x.shape[1]), torch.zeros(x.shape[1]))
