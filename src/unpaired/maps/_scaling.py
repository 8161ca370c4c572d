"""The maps that treat each column by itself, and have a closed form."""

from abc import abstractmethod

import torch
from torch import Tensor, nn

from unpaired.maps._shared_space import SharedSpaceMap, SpaceSettings
from unpaired.problem import Problem
from unpaired.training.loop import Run
from unpaired.transport.shifts import Scaling


class ScalingMap(SharedSpaceMap[SpaceSettings]):
    """xᵢ ↦ aᵢxᵢ + bᵢ, along straight paths."""

    settings_class = SpaceSettings
    always_cheapest = True
    can_overfit = False

    def affine(self, reverse: bool) -> tuple[Tensor, Tensor]:
        weight, bias = self.network.weight, self.network.bias
        return ((1 / weight).diag(), -bias / weight) if reverse else (weight.diag(), bias)

    def rebuild(
        self, dimensions: tuple[int, int], tensors: dict[str, Tensor], device: torch.device
    ) -> None:
        weight = tensors["network.weight"]  # Formats 1 and 2 hold it as a diagonal matrix.
        own = {"network.weight": weight.diagonal() if weight.ndim == 2 else weight}
        super().rebuild(dimensions, tensors | own, device)

    @abstractmethod
    def _solve(self, x: Tensor, y: Tensor) -> Scaling: ...

    def _network(self, dimensions: int) -> nn.Module:
        return Scaling(torch.ones(dimensions), torch.zeros(dimensions))

    def _train(self, problem: Problem, run: Run) -> None:
        self.network.load_state_dict(self._solve(*problem.domains).state_dict())

    def _carry(self, points: Tensor, reverse: bool, time: float) -> Tensor:
        return torch.lerp(points, (self.network.inverse if reverse else self.network)(points), time)
