"""The closed-form part of a translation: exposure, a curve for each channel, and a mixing.

Each is an optimal transport map. The first is between the domains' mean brightnesses, one number
a picture. The others are between all their pixels: by quantiles, and then as Gaussians.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

KNOTS = 256
QUANTILES = np.linspace(0, 1, 201)[1:-1]
SHOULDER = 0.2  # The least share of their contrast that a picture's highlights keep.
STEEPEST = 4.0  # Of a curve, after the exposure. A steeper one would draw bands.
COLOUR_FLOOR = 1e-4  # A variance below which a direction of colour counts as unused.


def statistics(pictures: Tensor) -> Tensor:
    """All that is taken from whole pictures, as (n, 4): the mean, and each channel's maximum."""
    mean = pictures.mean(3).mean(2).mean(1, keepdim=True)
    return torch.cat([mean, pictures.amax((2, 3))], 1)


def level(mean: Tensor) -> Tensor:
    """Brightness as a logit, on which a change of exposure is a shift."""
    mean = mean.clamp(1e-3, 1 - 1e-3)
    return torch.log(mean / (1 - mean))


@dataclass(frozen=True)
class Palette:
    """A domain's colours: each picture's `statistics`, and (n, 3, 1, k) of its smoothed pixels."""

    statistics: Tensor
    colours: Tensor

    def to(self, device: torch.device) -> "Palette":
        return Palette(self.statistics.to(device), self.colours.to(device))


class ColourTransport(nn.Module):
    """Maps each pixel by its own colour and its picture's `statistics`. It starts as the identity.

    Attributes:
        exposure: the source's mean level and the target's, the ratio of their spreads, and the
            target's least and greatest level.
        white: the source's greatest value in each channel.
    """

    exposure: Tensor
    white: Tensor
    curves: Tensor
    mixing: Tensor
    offset: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("exposure", torch.tensor([0.0, 0.0, 1.0, -7.0, 7.0]))
        self.register_buffer("white", torch.ones(3))
        self.register_buffer("curves", torch.linspace(0, 1, KNOTS).repeat(3, 1))
        self.register_buffer("mixing", torch.eye(3))
        self.register_buffer("offset", torch.zeros(3))

    @property
    def levels(self) -> list[float]:
        """The least and the greatest level among the target's pictures."""
        return self.exposure[3:].tolist()

    def forward(self, pictures: Tensor, whole: Tensor) -> Tensor:
        """Map (n, 3, h, w) parts of the pictures whose `statistics` are `whole`."""
        mixed = torch.matmul(self.mixing, self._toned(pictures, whole).flatten(2))
        mixed = mixed.view_as(pictures).add_(self.offset[:, None, None])
        return torch.minimum(mixed, self.ceiling(pictures, whole)).clamp(min=0)

    def ceiling(self, pictures: Tensor, whole: Tensor) -> Tensor:
        """The most that each value may become: only a picture's brightest may turn white."""
        top = ((whole[:, 1:] / self.white).amax(1, keepdim=True) * self.white).clamp(max=1)
        return torch.add((1 - SHOULDER * top)[:, :, None, None], pictures, alpha=SHOULDER)

    def statistics_after(self, palette: Palette) -> Tensor:
        """Nearly the `statistics` of the mapped pictures."""
        whole = palette.statistics
        mean = self(palette.colours, whole).mean((1, 2, 3))
        return torch.cat([mean[:, None], self(whole[:, 1:, None, None], whole).flatten(1)], 1)

    def fit(self, source: Palette, target: Palette) -> None:
        own, other = level(source.statistics[:, 0]), level(target.statistics[:, 0])
        self.white.copy_(_rounded_up(source.statistics[:, 1:].amax(0).clamp(min=1e-3)))
        ends = -_rounded_up(-other.min()), _rounded_up(other.max())
        self.exposure.copy_(torch.stack([own.mean(), other.mean(), own.new_ones(()), *ends]))
        self._fit_curves(source, target)
        toned = self._toned(source.colours, source.statistics)
        self.exposure[2] = _ratio_of_spreads(toned, target.colours)
        self._fit_curves(source, target)
        self._fit_mixing(self._toned(source.colours, source.statistics), target.colours)

    def _exposed(self, values: Tensor, whole: Tensor) -> Tensor:
        """A gain that fades towards white. It takes no picture beyond the target's levels."""
        start, end, ratio, least, greatest = self.exposure.unbind()
        own = level(whole[:, 0])
        aim = end + ratio * (own - start)
        aim = torch.minimum(aim, torch.maximum(own, greatest))
        aim = torch.maximum(aim, torch.minimum(own, least))
        gain = (aim - own).exp()[:, None, None, None]
        return values / torch.addcmul(1 / gain, 1 - 1 / gain, values)

    def _toned(self, pictures: Tensor, whole: Tensor) -> Tensor:
        place = (self._exposed(pictures, whole) * (KNOTS - 1)).flatten(2)
        knots = place.long()
        rises = functional.pad(self.curves[:, 1:] - self.curves[:, :-1], (0, 1))
        starts = self.curves - rises * torch.arange(KNOTS, device=rises.device)
        start, rise = (
            t.expand(pictures.shape[0], 3, KNOTS).gather(2, knots) for t in (starts, rises)
        )
        return start.addcmul_(rise, place).view_as(pictures)

    def _fit_curves(self, source: Palette, target: Palette) -> None:
        exposed = self._exposed(source.colours, source.statistics)
        for channel, curve in enumerate(self.curves):
            x, y = (colours[:, channel].cpu().numpy() for colours in (exposed, target.colours))
            curve.copy_(torch.from_numpy(_curve(x, y)))

    def _fit_mixing(self, toned: Tensor, target: Tensor) -> None:
        x, y = (colours.transpose(0, 1).flatten(1).double() for colours in (toned, target))
        floor = COLOUR_FLOOR * torch.eye(3, device=x.device)
        root, inverse = (_power(x.cov() + floor, p) for p in (0.5, -0.5))
        mixing = inverse @ _power(root @ (y.cov() + floor) @ root, 0.5) @ inverse
        self.mixing.copy_(mixing)
        self.offset.copy_(y.mean(1) - mixing @ x.mean(1))


def _rounded_up(values: Tensor) -> Tensor:
    """So that a model holds no single picture's own value."""
    return (64 * values).ceil() / 64


def _curve(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The rising map between two sets of values, which goes on at slope 1 or less beyond them."""
    start, end = np.quantile(x, QUANTILES), np.quantile(y, QUANTILES)
    start, tied = np.unique(start, return_inverse=True)
    end = np.bincount(tied, end) / np.bincount(tied)
    black, white = max(0, end[0] - start[0]), min(1, end[-1] + 1 - start[-1])
    curve = np.interp(np.linspace(0, 1, KNOTS), [-1e-6, *start, 1 + 1e-6], [black, *end, white])
    # The mean of the highest curve below it and the lowest above it that are nowhere too steep.
    ramp = STEEPEST * np.linspace(0, 1, KNOTS)
    below = np.minimum.accumulate(curve - ramp)
    above = np.maximum.accumulate((curve - ramp)[::-1])[::-1]
    return ramp + (below + above) / 2


def _ratio_of_spreads(source: Tensor, target: Tensor) -> float:
    """Of the pictures' levels. It is shrunk towards 1 by what chance would give so few."""
    own, other = (float(level(c.mean((1, 2, 3))).var()) + 0.01 for c in (source, target))
    found = math.log(other / own) / 2
    chance = 1 / len(source) + 1 / len(target)
    return min(2.0, math.exp(found * max(0.0, 1 - chance / (found**2 + 1e-12))))


def _power(matrix: Tensor, exponent: float) -> Tensor:
    values, axes = torch.linalg.eigh(matrix)
    return (axes * values**exponent) @ axes.T
