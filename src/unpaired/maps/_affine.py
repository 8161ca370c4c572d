"""The baselines that have a closed form."""

from abc import abstractmethod

import torch
from torch import Tensor, nn

from unpaired.maps._shared_space import SharedSpaceMap, SpaceSettings
from unpaired.problem import Problem
from unpaired.training.loop import Run


class AffineMap(SharedSpaceMap[SpaceSettings]):
    """x ↦ Ax + b, along straight paths."""

    settings_class = SpaceSettings
    always_cheapest = True

    def affine(self, reverse: bool) -> tuple[Tensor, Tensor]:
        if not reverse:
            return self.network.weight.T, self.network.bias
        inverse = torch.linalg.pinv(self.network.weight).T
        return inverse, -self.network.bias @ inverse

    @abstractmethod
    def _solve(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        """A and b."""

    def _network(self, dimensions: int) -> nn.Module:
        return nn.Linear(dimensions, dimensions)

    def _train(self, problem: Problem, run: Run) -> None:
        matrix, shift = self._solve(*problem.domains)
        self.network.load_state_dict({"weight": matrix, "bias": shift})

    def _carry(self, points: Tensor, reverse: bool, time: float) -> Tensor:
        matrix, offset = self.affine(reverse)
        return torch.lerp(points, points @ matrix + offset, time)
