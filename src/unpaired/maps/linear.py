"""The best linear map."""

import torch
from torch import Tensor, nn

from unpaired.maps._shared_space import SharedSpaceMap, SpaceSettings
from unpaired.problem import Problem
from unpaired.training.loop import Run
from unpaired.transport.gaussian import covariance, monge_matrix


class Linear(SharedSpaceMap[SpaceSettings]):
    """The optimal map between the Gaussians fitted to the two domains: x ↦ Ax + b."""

    name = "linear"
    settings_class = SpaceSettings
    always_cheapest = True

    def affine(self, reverse: bool) -> tuple[Tensor, Tensor]:
        if not reverse:
            return self.network.weight.T, self.network.bias
        inverse = torch.linalg.pinv(self.network.weight).T
        return inverse, -self.network.bias @ inverse

    def _network(self, dimensions: int) -> nn.Module:
        return nn.Linear(dimensions, dimensions)

    def _train(self, problem: Problem, run: Run) -> None:
        x, y = problem.domains
        matrix = monge_matrix(covariance(x), covariance(y)).float()
        self.network.load_state_dict({"weight": matrix, "bias": y.mean(0) - matrix @ x.mean(0)})

    def _carry(self, points: Tensor, reverse: bool, time: float) -> Tensor:
        matrix, offset = self.affine(reverse)
        return torch.lerp(points, points @ matrix + offset, time)
