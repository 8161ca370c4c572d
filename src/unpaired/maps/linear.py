"""The best linear map."""

from torch import Tensor

from unpaired.maps._affine import AffineMap
from unpaired.transport.gaussian import covariance, monge_matrix


class Linear(AffineMap):
    """The optimal map between the Gaussians fitted to the two domains."""

    name = "linear"

    def _solve(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        matrix = monge_matrix(covariance(x), covariance(y)).float()
        return matrix, y.mean(0) - matrix @ x.mean(0)
