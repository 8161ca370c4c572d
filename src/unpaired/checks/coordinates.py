"""Whether two sets of rows share their coordinates, or come from two unrelated spaces."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from unpaired.transport.copies import distinct, first_copies
from unpaired.transport.costs import squared_distances
from unpaired.transport.normalisation import equally_long
from unpaired.transport.sampling import COORDINATES_SAMPLE, row_limit, subsample
from unpaired.transport.wide import principal_axes

MOST_COLUMNS = 512  # Wider rows are compared in some of their columns, the same on both sides.
FEW = 8  # Embeddings have at least this many dimensions, and `WIDE` ones are hardly anything else.
WIDE = 128
SHARED_AXES = 0.5
CLUSTERED = 0.15
READINGS = (
    "If the columns mean the same on both sides, use --method potential; if they come from two "
    "embedding models, use --method procrustes"
)


@dataclass(frozen=True)
class Coordinates:
    """What the rows show.

    Attributes:
        shared: the likelier reading.
        clear: whether the other reading is ruled out, or nothing speaks for it.
        axes: how far the two sides vary along the same axes, from about 0 for a random rotation
            to 1.
    """

    shared: bool
    clear: bool
    sentence: str
    axes: float = 0.0


def compare(x: Tensor, y: Tensor, names: Sequence[Sequence[str]] = ((), ())) -> Coordinates:
    """The evidence of the rows, and of each side's column `names`."""
    dimensions = x.shape[1]
    if dimensions != y.shape[1]:
        return Coordinates(False, True, f"the sides have {dimensions} and {y.shape[1]} dimensions")
    if meaningful(names[0]) and meaningful(names[1]):
        return Coordinates(True, True, "the columns' names show that both sides share them", 1.0)
    x, y = _some(x), _some(y)
    level = equally_long(x) and equally_long(y) and dimensions > 2
    if min(len(x), len(y)) < 8 or (dimensions < FEW and not level):
        return Coordinates(True, True, "with so few columns the sides are taken to share them", 1.0)
    return _weigh(_Shape(x), _Shape(y), dimensions, level=level)


def _weigh(a: "_Shape", b: "_Shape", dimensions: int, *, level: bool) -> Coordinates:
    # A covariance is known only as well as two halves of the rows agree on it.
    halves = (a.stability * b.stability) ** 0.5
    cosine = _cosine(a.anisotropy, b.anisotropy)
    axes = min(1.0, cosine / max(2 * halves / (1 + halves), 0.2))
    beyond_chance = cosine * len(a.anisotropy) / 2**0.5
    spectra = float((a.spectrum - b.spectrum).norm())
    noise = (a.spectrum_noise + b.spectrum_noise) / 2
    rotated = spectra < 0.15 * noise or (spectra < max(0.05, noise) and a.clustered and b.clustered)
    wide = dimensions >= WIDE
    finding = f"(axes agree by {axes:.2f})"

    def reading(shared: bool, clear: bool, sentence: str) -> Coordinates:
        return Coordinates(shared, clear, f"{sentence} {finding}", axes)

    if beyond_chance > 3 and axes > (0.85 if rotated and not wide else SHARED_AXES):
        return reading(True, True, "both sides vary along the same axes, so they share them")
    if rotated:
        return reading(
            False, True, "the sides have one shape along different axes, as embeddings do"
        )
    if spectra > (0.35 if wide else 0.2) and not level:
        return reading(True, True, "no rotation could give one side the other's shape")
    if wide and halves > 0.3:
        return reading(False, True, "the sides vary along unrelated axes, as two embeddings do")
    if level:
        return reading(False, False, "the rows are equally long, and nothing shows shared axes")
    if not (a.clustered and b.clustered):
        return reading(True, True, "the rows have no pattern by which a rotation could be found")
    if beyond_chance > 3 and axes > 0.3:
        return reading(True, False, "the sides vary along partly the same axes")
    return reading(dimensions < 32, False, "the sides have similar shapes along different axes")


class _Shape:
    """A cloud's spread along each axis, and whether it is more than a Gaussian."""

    def __init__(self, rows: Tensor) -> None:
        rows = rows[:, :: math.ceil(rows.shape[1] / MOST_COLUMNS)]
        self.rows = rows - rows.mean(0)
        self.spectrum, self.axes, self.anisotropy = _spread(self.rows)
        (first, _, one), (second, _, other) = map(_spread, self.rows.chunk(2))
        self.stability = max(0.0, _cosine(one, other))
        self.spectrum_noise = float((first - second).norm())

    @property
    def clustered(self) -> bool:
        """Whether rows lie much nearer to each other than to rows mirrored along principal axes."""
        points = self.rows[:1000] @ self.axes[:, :32].flip(1)
        probes, others = points.chunk(2)
        signs = torch.where(torch.arange(points.shape[1]) % 2 == 0, -1, 1)
        own, mirrored = (
            squared_distances(p, others).amin(1).mean() for p in (probes, probes * signs)
        )
        return bool(own < (1 - CLUSTERED) * mirrored)


def _spread(rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Standard deviations of norm 1, their axes, and the covariance's root less its round part."""
    variances, axes = principal_axes((rows - rows.mean(0)).double(), rows.shape[1])
    spectrum = functional.normalize(variances.clamp(min=0).sqrt(), dim=0)
    return spectrum, axes.float(), (axes * (spectrum - spectrum.mean())) @ axes.T


def _some(rows: Tensor) -> Tensor:
    """Distinct rows from all of the input, shuffled, without any that dwarf the others."""
    rows = subsample([rows], row_limit(COORDINATES_SAMPLE, rows.shape[1]))[0].cpu().double()
    rows = rows[distinct(first_copies(rows))]
    rows = rows[rows.any(1)] if rows.any() else rows
    distances = (rows - rows[:200].median(0).values).norm(dim=1)
    rows = rows[distances <= 10 * distances.quantile(0.9)]
    return (rows / rows.abs().max().clamp(min=1e-300)).float()


def meaningful(names: Sequence[str]) -> bool:
    """Whether the names say more than `dim_0`, `dim_1` and so on."""
    if not names:
        return False
    stems = {re.sub(r"\d+", "", name) for name in names}
    numbers = sorted(int("0" + "".join(re.findall(r"\d+", name))) for name in names)
    counting = len(stems) == 1 and numbers[-1] - numbers[0] == len(names) - 1
    return not counting


def _cosine(a: Tensor, b: Tensor) -> float:
    return float(functional.cosine_similarity(a.flatten(), b.flatten(), dim=0))
