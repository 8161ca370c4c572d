"""The velocity field on pixels: a small U-Net that steers filters and draws texture."""

import torch
from torch import Tensor, nn
from torch.nn import functional

CELL = 4  # The network works on cells of this many pixels a side, and on coarser ones.
STRIDE = 16  # Of its coarsest cells. A picture's sides must be multiples of it.
REACH = 112  # No pixel's velocity depends on one farther away than this.
BANDS = 3
SLOPE = 0.2
# Brightness and two directions of colour, as an orthonormal basis.
OPPONENT = functional.normalize(torch.tensor([[1.0, 1, 1], [1, 0, -1], [1, -2, 1]]))


def blurred(pictures: Tensor, gap: int) -> Tensor:
    """Under the filter (1, 2, 1) / 4 in both directions, with its taps `gap` pixels apart."""
    x = functional.pad(pictures, (gap,) * 4, "replicate")
    x = x[..., :-gap] + x[..., gap:]
    x = x[..., :-gap] + x[..., gap:]
    x = x[..., :-gap, :] + x[..., gap:, :]
    return (x[..., :-gap, :] + x[..., gap:, :]) / 16


def bands(pictures: Tensor) -> list[Tensor]:
    """The detail at each scale, finest first."""
    found = []
    for scale in range(BANDS):
        smooth = blurred(pictures, 2**scale)
        found.append(pictures - smooth)
        pictures = smooth
    return found


def rotated(pictures: Tensor, basis: Tensor) -> Tensor:
    return torch.matmul(basis.to(pictures), pictures.flatten(2)).view_as(pictures)


def _convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, stride, 1, padding_mode="replicate")


def _enlarged(cells: Tensor, factor: int) -> Tensor:
    return functional.interpolate(cells, scale_factor=float(factor), mode="bilinear")


class Field(nn.Module):
    """From (n, 3, h, w) pictures to their velocities, which start at zero.

    A velocity is the sum of a smooth change of colour, a shrinking or a growth of the detail at
    each scale, and a drawn texture. No layer takes a statistic of the whole, so tiles agree.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        a, b, c = width, 2 * width, 4 * width
        self.read = nn.Conv2d(3, a, 2 * CELL, CELL, CELL // 2, padding_mode="replicate")
        self.read_detail = nn.Conv2d(3 * BANDS, a, 1)
        self.fine = nn.ModuleList(_convolution(a, a) for _ in range(3))
        self.middle = nn.ModuleList(_convolution(b, b) for _ in range(2))
        self.coarse = nn.ModuleList(_convolution(c, c) for _ in range(2))
        self.down = nn.ModuleList([_convolution(a, b, 2), _convolution(b, c, 2)])
        self.up = nn.ModuleList([nn.Conv2d(c, b, 1), nn.Conv2d(b, a, 1)])
        self.steer = nn.Conv2d(a, 3 + 3 * BANDS, 1)
        self.draw = nn.Conv2d(a, 3 * CELL**2, 3, bias=False)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")
        for weights in (*self.steer.parameters(), self.draw.weight):
            nn.init.zeros_(weights)

    def forward(self, pictures: Tensor) -> Tensor:
        opponent = rotated(pictures - 0.5, OPPONENT)
        details = bands(opponent)
        cells = self._features(opponent, details)
        shift, *amounts = (0.1 * self.steer(cells)).contiguous().split(3, 1)
        velocity = _enlarged(shift, CELL) + self._texture(cells)
        for detail, coarse in zip(details, amounts):
            # Detail much weaker than a negative amount is removed, and edges are kept.
            amount = _enlarged(coarse, CELL)
            velocity = (
                velocity + amount * detail * (amount * amount + detail * detail + 1e-5).rsqrt()
            )
        return rotated(velocity, OPPONENT.T)

    def _features(self, opponent: Tensor, details: list[Tensor]) -> Tensor:
        def act(x: Tensor) -> Tensor:
            return functional.leaky_relu(x, SLOPE)

        strengths = torch.cat([functional.avg_pool2d(d.abs(), CELL) for d in details], 1)
        strengths = torch.log(50 * strengths + 0.1)
        fine = act(self.read(3 * opponent) + 0.5 * self.read_detail(strengths))
        fine = fine + act(self.fine[0](fine))
        middle = act(self.down[0](fine))
        middle = middle + act(self.middle[0](middle))
        coarse = act(self.down[1](middle))
        coarse = coarse + self.coarse[1](act(self.coarse[0](coarse)))
        middle = act(self.middle[1](middle + _enlarged(self.up[0](act(coarse)), 2)))
        fine = act(self.fine[1](fine + _enlarged(self.up[1](middle), 2)))
        return act(self.fine[2](fine))

    def _texture(self, cells: Tensor) -> Tensor:
        """Each kernel sums to zero, so cells that are alike draw nothing, and so no grid."""
        weights = 0.1 * (self.draw.weight - self.draw.weight.mean((2, 3), keepdim=True))
        drawn = functional.conv2d(functional.pad(cells, (1,) * 4, "replicate"), weights)
        return functional.pixel_shuffle(drawn, CELL)
