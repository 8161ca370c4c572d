"""Transport costs c(x, y), between batches of rows."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unpaired.core.errors import InputError
from unpaired.core.settings import unknown

CostFunction = Callable[[Tensor, Tensor], Tensor]
Embedding = Callable[[Tensor], Tensor]


def squared_distances(x: Tensor, y: Tensor) -> Tensor:
    """|xᵢ − yⱼ|² for (n, d) and (m, d) rows: (n, m)."""
    norms = x.square().sum(1, keepdim=True) + y.square().sum(1)
    return norms.addmm_(x, y.T, alpha=-2).clamp_(min=0)


@dataclass(frozen=True)
class Norm:
    """c(x, y) = Σᵢ wᵢ |xᵢ − yᵢ|ᵖ. These costs have the dynamical form of equation 2."""

    p: float = 2.0
    weights: Tensor | None = None

    def of(self, displacement: Tensor) -> Tensor:
        terms = displacement.square() if self.p == 2 else displacement.abs() ** self.p
        return terms.sum(-1) if self.weights is None else terms @ self.weights

    def matrix(self, x: Tensor, y: Tensor) -> Tensor:
        if self.weights is not None:
            x, y = x * self.weights ** (1 / self.p), y * self.weights ** (1 / self.p)
        return squared_distances(x, y) if self.p == 2 else torch.cdist(x, y, self.p) ** self.p


@dataclass(frozen=True)
class FeatureDistance:
    """c(x, y) = |H(x) − H(y)|², for a feature map H."""

    features: Embedding

    def matrix(self, x: Tensor, y: Tensor) -> Tensor:
        return squared_distances(self.features(x), self.features(y))

    def paired(self, x: Tensor, y: Tensor) -> Tensor:
        return (self.features(x) - self.features(y)).square().sum(1)


@dataclass(frozen=True)
class UserCost:
    """A user's function of n sources and m targets, which `view` puts in the user's own terms."""

    function: CostFunction
    view: Embedding
    name: str

    def matrix(self, x: Tensor, y: Tensor) -> Tensor:
        if not (costs := self._called(x, y)).isfinite().all():
            raise InputError("cost: the function returned NaN or infinity. Make it finite.")
        return costs

    def _called(self, x: Tensor, y: Tensor) -> Tensor:
        sources, targets = self.view(x), self.view(y)
        try:
            costs = torch.as_tensor(self.function(sources, targets)).to(x)
        except Exception as error:  # The user's code may raise anything.
            raise InputError(
                f"cost: {self.name} failed on tensors of shapes {tuple(sources.shape)} and "
                f"{tuple(targets.shape)} with {type(error).__name__}: {error}"
            ) from error
        if costs.shape != (len(x), len(y)):
            raise InputError(
                f"cost: for {len(x)} sources and {len(y)} targets the function must return one "
                f"number a pair, shape {(len(x), len(y))}, but it returned {tuple(costs.shape)}."
            )
        return costs

    def paired(self, x: Tensor, y: Tensor) -> Tensor:
        """For a training step, which reads nothing back. Its loop notices a NaN."""
        costs = self._called(x, y).diagonal()
        if y.requires_grad and not costs.requires_grad:
            raise InputError("cost: the function has no gradient. Use the method matching.")
        return costs


Cost = Norm | FeatureDistance | UserCost


def probe_weights(codes: Tensor, labels: Tensor, groups: Tensor | None = None) -> Tensor:
    """Footnote 12: zero weight for the coordinates from which a sparse probe reads `labels`.

    With `groups`, such as the digits, there is a probe for each: a coordinate that tells a zero's
    position one way and a one's the other way would escape a single linear probe. The weights
    average one.
    """
    groups = torch.zeros(len(labels)) if groups is None else groups
    free = torch.ones(codes.shape[1], dtype=torch.bool)
    values = labels.unique()
    probed = values[1:] if len(values) == 2 else values  # Each against the rest.
    for group, value in itertools.product(groups.unique(), probed):
        free[_probed(codes.cpu()[groups == group], labels[groups == group] == value)] = False
    return free * (len(free) / max(1, int(free.sum())))


def _probed(codes: Tensor, labels: Tensor) -> list[int]:
    """A label is spread over more coordinates than one probe needs, so refit on what is left."""
    from sklearn.linear_model import LogisticRegression

    x = ((codes - codes.mean(0)) / codes.std(0).clamp(min=1e-8)).numpy()
    # This penalty passes over coordinates whose correlation with the label is under about 0.3.
    probe = LogisticRegression(l1_ratio=1, C=7 / len(x), solver="liblinear", random_state=0)
    used: list[int] = []
    while found := np.flatnonzero(probe.fit(x, labels.numpy()).coef_[0]).tolist():
        used += found
        x[:, found] = 0
    return used


def row_spectra(images: Tensor) -> Tensor:
    """The Fourier magnitudes of each row of pixels, which a horizontal shift leaves alone."""
    return torch.fft.rfft(images, dim=-1, norm="ortho").abs().flatten(1)


def colour_histogram(images: Tensor, bins: int = 12) -> Tensor:
    """H(x) of section 4.3: soft cumulative histograms of each channel, in a 4×4 grid of regions.

    Accumulating makes black nearer to brown than to blond, so there is always a gradient.
    """
    small = functional.adaptive_avg_pool2d(images, 16)
    # The edges are evenly spaced in log brightness, as the eye is, from 0.03 to 0.8.
    edges = torch.linspace(math.log(0.08), math.log(0.85), bins, device=images.device)
    brightness = (small.clamp(min=0) + 0.05).log().unsqueeze(2)
    below = torch.sigmoid((edges.view(-1, 1, 1) - brightness) * 5)
    return functional.avg_pool2d(below.flatten(1, 2), 4).flatten(1)


IMAGE_FEATURES: dict[str, Embedding] = {
    "shift_invariant": row_spectra,
    "histogram": colour_histogram,
}
NAMES = ("euclidean", "probe", *IMAGE_FEATURES)


def check_name(name: str, path: str = "cost") -> None:
    if name not in NAMES and ":" not in name:
        raise InputError(f"{path}: {unknown('cost', name, [*NAMES, 'module:function'])}")
