"""Fitted maps as plain tensor operations on raw rows, which can be traced or written out."""

from collections.abc import Callable

from torch import Tensor, nn
from torch.nn import functional

from unpaired.transport.normalisation import Standardisation, uncentred


class Affine(nn.Module):
    """x ↦ xA + b, in double precision."""

    matrix: Tensor
    offset: Tensor

    def __init__(self, matrix: Tensor, offset: Tensor) -> None:
        super().__init__()
        self.register_buffer("matrix", matrix)
        self.register_buffer("offset", offset)

    def forward(self, rows: Tensor) -> Tensor:
        return (rows.double() @ self.matrix + self.offset).float()

    def then(self, other: "Affine") -> "Affine":
        return Affine(self.matrix @ other.matrix, self.offset @ other.matrix + other.offset)


class Alignment(nn.Module):
    """Normalise, centre, multiply, and go from the other centre to the unit sphere."""

    source_centre: Tensor
    matrix: Tensor
    target_centre: Tensor

    def __init__(self, source_centre: Tensor, matrix: Tensor, target_centre: Tensor) -> None:
        super().__init__()
        self.register_buffer("source_centre", source_centre)
        self.register_buffer("matrix", matrix.contiguous())
        self.register_buffer("target_centre", target_centre)

    def forward(self, rows: Tensor) -> Tensor:
        unit = functional.normalize(rows)
        direction = functional.normalize((unit - self.source_centre) @ self.matrix)
        return uncentred(direction, self.target_centre) * unit.abs().sum(1, keepdim=True).sign()


class Network(nn.Module):
    """A network between the standardisation and its inverse."""

    def __init__(
        self, scaler: Standardisation, network: nn.Module, move: Callable[[Tensor], Tensor]
    ) -> None:
        super().__init__()
        self.scaler, self.network, self.move = scaler, network, move

    def forward(self, rows: Tensor) -> Tensor:
        points = self.scaler.points(rows.double())
        return self.scaler.displace(rows.double(), self.move(points) - points).float()
