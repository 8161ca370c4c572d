"""The velocity field on pixels: a small U-Net that steers filters and draws texture."""

import torch
from torch import Tensor, nn
from torch.nn import functional

CELL = 4  # The network works on cells of this many pixels a side, and on coarser ones.
STRIDE = 16  # Of its coarsest cells. A picture's sides must be multiples of it.
REACH = 96  # No pixel's velocity depends on one farther away. It is a multiple of STRIDE.
BANDS = 3
SLOPE = 0.2
FADE = 1.2  # How far below 0 the subject's logit falls before nothing moves.
# Brightness and two directions of colour, as an orthonormal basis.
OPPONENT = functional.normalize(torch.tensor([[1.0, 1, 1], [1, 0, -1], [1, -2, 1]]))
# A constant and two ramps over 3 × 3 cells, likewise.
EVEN = functional.normalize(torch.tensor([[1.0] * 9, [-1, 0, 1] * 3, [-1] * 3 + [0] * 3 + [1] * 3]))


def blurred(x: Tensor, *dilations: int) -> Tensor:
    """Pictures under the filter (1, 2, 1) / 4 in both directions, at each dilation in turn."""
    for gap in dilations:
        x = functional.pad(x, (gap,) * 4, "replicate")
        x = x[..., :-gap] + x[..., gap:]
        x = x[..., :-gap] + x[..., gap:]
        x = x[..., :-gap, :] + x[..., gap:, :]
        x = (x[..., :-gap, :] + x[..., gap:, :]).mul_(1 / 16)
    return x


def bands(pictures: Tensor, count: int = BANDS) -> list[Tensor]:
    """The detail at each scale, finest first."""
    found = []
    for scale in range(count):
        smooth = blurred(pictures, 2**scale)
        found.append(pictures - smooth)
        pictures = smooth
    return found


def in_basis(pictures: Tensor, basis: Tensor) -> Tensor:
    return torch.matmul(basis.to(pictures), pictures.flatten(2)).view_as(pictures)


class Convolution(nn.Conv2d):
    """Its weights are stored at unit scale, so that one learning rate suits layers of any width."""

    def __init__(self, inputs: int, outputs: int, size: int = 3, stride: int = 1) -> None:
        super().__init__(inputs, outputs, size, stride)
        self.margins = ((size - stride + 1) // 2,) * 4
        nn.init.normal_(self.weight)
        self.scale = (inputs * size**2) ** -0.5

    def forward(self, x: Tensor) -> Tensor:
        x = functional.pad(x, self.margins, "replicate") if any(self.margins) else x
        return functional.conv2d(x, self.scale * self.weight, self.bias, self.stride)


class PixelField(nn.Module):
    """From (n, 3, h, w) pictures to their velocities, which start at zero.

    A velocity is the sum of a smooth change of colour, a shrinking or a growth of the detail at
    each scale, and, if it `draws`, a new texture. No layer takes a statistic of the whole
    picture, so tiles agree.
    """

    def __init__(self, width: int, *, draws: bool) -> None:
        super().__init__()
        a, b, c = width, 2 * width, 4 * width
        self.read = Convolution(3, a, 2 * CELL, CELL)
        self.read_detail = Convolution(3 * BANDS, a, 1)
        self.fine = nn.ModuleList(Convolution(a, a) for _ in range(3))
        self.middle = nn.ModuleList(Convolution(b, b) for _ in range(2))
        self.coarse = nn.ModuleList(Convolution(c, c) for _ in range(2))
        self.down = nn.ModuleList([Convolution(a, b, 3, 2), Convolution(b, c, 3, 2)])
        self.up = nn.ModuleList([Convolution(c, b, 1), Convolution(b, a, 1)])
        self.seek = Convolution(b, 1, 1)
        self.steer = Convolution(a, 3 + 3 * BANDS, 1)
        self.draw = nn.Parameter(torch.zeros(CELL**2, a, 9)) if draws else None
        for weights in (*self.steer.parameters(), *self.seek.parameters()):
            nn.init.zeros_(weights)

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """The velocities, and the logits of the `subject`, outside which they fade to zero."""
        details, fine, middle = self._read(pictures)
        fine = _leaky_relu(self.fine[1](fine + _upsampled(self.up[1](middle), 2)))
        cells, subject = _bounded(_leaky_relu(self.fine[2](fine))), self.seek(middle)
        freedom = (_upsampled(subject.detach(), 2) / FADE + 1).clamp(0, 1)
        shift, *amounts = (0.2 * freedom * self.steer(cells)).contiguous().split(3, 1)
        velocity = _upsampled(shift, CELL)
        for detail, coarse in zip(details, amounts):
            # Detail much weaker than a negative amount is removed, and edges are kept.
            amount = _upsampled(coarse, CELL)
            strength = (amount * amount).add_(1e-5).addcmul_(detail, detail).rsqrt_()
            velocity = velocity.addcmul_(amount * detail, strength)
        velocity = in_basis(velocity, OPPONENT.T)
        if self.draw is not None:
            velocity = velocity + _texture(cells, self.draw, freedom)
        return velocity, subject

    def subject(self, pictures: Tensor) -> Tensor:
        """For each square of 8 pixels, the logit that it shows what is to change."""
        return self.seek(self._read(pictures)[2])

    def _read(self, pictures: Tensor) -> tuple[list[Tensor], Tensor, Tensor]:
        """The bands of detail, and the features of the fine and of the middle cells."""
        opponent = in_basis(pictures - 0.5, OPPONENT)
        details = bands(opponent)
        strengths = torch.cat([functional.avg_pool2d(d.abs(), CELL) for d in details], 1)
        strengths = torch.log(50 * strengths + 0.1)
        fine = _leaky_relu(self.read(3 * opponent) + 0.5 * self.read_detail(strengths))
        fine = fine.contiguous(memory_format=torch.channels_last)
        fine = fine + _leaky_relu(self.fine[0](fine))
        middle = _leaky_relu(self.down[0](fine))
        middle = middle + _leaky_relu(self.middle[0](middle))
        coarse = _bounded(_leaky_relu(self.down[1](middle)))
        coarse = _bounded(_leaky_relu(coarse + self.coarse[1](_leaky_relu(self.coarse[0](coarse)))))
        middle = _bounded(_leaky_relu(self.middle[1](middle + _upsampled(self.up[0](coarse), 2))))
        return details, fine, middle


def _texture(cells: Tensor, weights: Tensor, freedom: Tensor) -> Tensor:
    """A grey one. The kernels are blind to cells that change evenly, and so draw no grid."""
    even = EVEN.to(weights)
    kernels = 0.03 * (weights - weights @ even.T @ even).view(CELL**2, -1, 3, 3)
    drawn = functional.conv2d(functional.pad(cells, (1,) * 4, "replicate"), kernels)
    return functional.pixel_shuffle(freedom * drawn, CELL)


def _leaky_relu(cells: Tensor) -> Tensor:
    return functional.leaky_relu(cells, SLOPE, inplace=True)


def _bounded(cells: Tensor) -> Tensor:
    """Each cell on its own, softly held to a mean square of 2, so that training cannot run away."""
    return cells * (0.5 + 0.5 * (cells * cells).mean(1, keepdim=True)).rsqrt()


def _upsampled(cells: Tensor, factor: int) -> Tensor:
    return functional.interpolate(cells, scale_factor=float(factor), mode="bilinear")
