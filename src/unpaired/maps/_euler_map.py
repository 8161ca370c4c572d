"""What the two ways of training a flow share: K Euler steps, forward and back."""

import copy
from typing import Literal, Self, TypeVar

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor

from unpaired.maps._shared_space import CostMap, CostSettings
from unpaired.networks import euler
from unpaired.networks.fields import Layers


class EulerSettings(CostSettings):
    layers: Layers = 9
    """Euler steps K of the flow."""
    width: PositiveInt = 128
    """Units in a hidden layer."""
    gain: PositiveFloat = 0.5
    """Each layer's weights start with standard deviation gain / √inputs."""
    inverse: Literal["exact", "explicit"] = "exact"
    """`exact` solves each step for its start; `explicit` is the paper's approximate reverse."""


S = TypeVar("S", bound=EulerSettings)


class EulerMap(CostMap[S]):
    """Step k of the path is at `time` = k / layers. Between steps the path is straight."""

    def with_explicit_reverse(self) -> Self:
        """The same map, with the paper's approximate reverse as its inverse."""
        twin = copy.copy(self)
        twin.settings = self.settings.replace(inverse="explicit")
        return twin

    def solves(self, reverse: bool) -> bool:
        return reverse and self.settings.inverse == "exact"

    def _carry(self, points: Tensor, reverse: bool, time: float) -> Tensor:
        layers = self.settings.layers
        if not reverse:
            path, _ = euler.integrate(self.network, points, layers)
        elif self.settings.inverse == "explicit":
            path = euler.explicit_reverse(self.network, points, layers)
        else:
            path, converged = euler.exact_inverse(self.network, points, layers)
            self._report_inverse(converged)
        k = min(int(time * layers), layers - 1)
        return torch.lerp(path[k], path[k + 1], time * layers - k)
