"""How near one picture is to another. Both are floats (n, channels, h, w) in [0, 1]."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

WINDOW, SIGMA = 11, 1.5
STRIP = 256  # Lines that are compared at once.


@dataclass(frozen=True)
class PairedScores:
    """How near some pictures come to their partners, the worst first.

    Attributes:
        scores: for `map`, `identity` and perhaps `reinhard`, (n, 2) of PSNR and SSIM.
        same_scenes: whether the partners are true ones.
        shown: for the worst few, the middles of those three and of the `partner`.
    """

    names: list[str]
    scores: dict[str, np.ndarray]
    same_scenes: bool
    shown: list[dict[str, Tensor]]

    def lead(self, rival: str) -> np.ndarray:
        """For each pair, the dB by which the map is ahead."""
        return (self.scores["map"] - self.scores[rival])[:, 0]

    def add_to(self, summary: dict[str, Any]) -> None:
        def named(row: np.ndarray) -> dict[str, float]:
            return dict(zip(("psnr", "ssim"), row.tolist()))

        for method, scores in self.scores.items():
            summary[method] |= named(scores.mean(0))
        summary["paired_pictures"] = len(self.names)
        summary["pictures"] = [
            {"name": name} | {method: named(scores[at]) for method, scores in self.scores.items()}
            for at, name in enumerate(self.names)
        ]


def psnr(x: Tensor, y: Tensor) -> float:
    """The peak signal-to-noise ratio in dB, up to 100."""
    return -10 * math.log10(max(1e-10, float((x - y).square_().mean())))


def ssim(x: Tensor, y: Tensor) -> float:
    """Structural similarity (Wang et al., 2004), with its Gaussian window, over the channels."""
    size = min(WINDOW, *x.shape[2:])
    taps = torch.exp(-((torch.arange(size) - (size - 1) / 2) ** 2) / (2 * SIGMA**2))
    weights = (taps / taps.sum()).tolist()

    total = 0.0
    for top in range(0, x.shape[2] - size + 1, STRIP):
        a, b = (whole[:, :, top : top + STRIP + size - 1] for whole in (x, y))
        first, second, product, squares = (
            _smoothed(plane, weights) for plane in (a, b, a * b, a * a + b * b)
        )
        both, each = first * second, first * first + second * second
        luminance = (2 * both + 0.01**2) / (each + 0.01**2)
        structure = (2 * (product - both) + 0.03**2) / (squares - each + 0.03**2)
        total += float((luminance * structure).mean((0, 1, 3)).sum())
    return total / (x.shape[2] - size + 1)


def _smoothed(planes: Tensor, weights: list[float]) -> Tensor:
    """A separable convolution, which takes a seventh of the time of `conv2d`'s on a CPU."""
    for axis in (2, 3):
        length = planes.shape[axis] - len(weights) + 1
        total = torch.zeros_like(planes.narrow(axis, 0, length))
        for start, weight in enumerate(weights):
            total.add_(planes.narrow(axis, start, length), alpha=weight)
        planes = total
    return planes
