"""A scale and a shift for each column."""

from torch import Tensor

from unpaired.maps._scaling import ScalingMap
from unpaired.transport.shifts import Scaling


class Scale(ScalingMap):
    """Gives each column the target's mean and standard deviation."""

    name = "scale"
    by_column = True

    def _solve(self, x: Tensor, y: Tensor) -> Scaling:
        return Scaling.between((x.mean(0), x.var(0)), (y.mean(0), y.var(0)))
