"""The adversarial discrepancy between outputs and a domain's photographs."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import spectral_norm

from unpaired.photos.field import OPPONENT, SLOPE, bands, in_basis
from unpaired.photos.pretrained import Backbone
from unpaired.training.loop import Run

CLOSE = 2 / 3  # The side of a close-up, as a share of a crop's.
HIDDEN = 64
BACKGROUND = 0.15  # How much a patch counts outside the subject, where it counts 1 more.


@dataclass(frozen=True)
class Features:
    """What each head sees of some crops, and their subjects."""

    views: list[Tensor]
    subjects: Tensor

    def mean(self, losses: Tensor) -> Tensor:
        height, width = losses.shape[2:]
        weights = BACKGROUND + functional.adaptive_avg_pool2d(self.subjects, (height, width))
        return (weights * losses).sum() / weights.sum()


class Critic(nn.Module):
    """Small networks that score patches: one on pixels, and one on each stage of any backbone.

    The first also sees the finest bands of detail, each under one of the `magnifications`, so that
    faint noise and faint grids show. `features` gives what they all read, so that the backbone
    runs once for both players.
    """

    def __init__(
        self, backbone: Backbone | None, real: Tensor, magnifications: tuple[float, ...]
    ) -> None:
        super().__init__()
        self.magnifications = magnifications
        # A function, so that the frozen weights stay out of the optimiser and the checkpoints.
        self._features: Callable[[Tensor], list[Tensor]] = (
            (lambda pictures: backbone(pictures, 3)) if backbone else (lambda pictures: [])
        )
        planes = 3 + 3 * len(magnifications)
        self.heads = nn.ModuleList([_head((planes, 24, 4, 2), (24, 32, 3, 2), (32, 32, 3, 2))])
        self._units = []
        for stage, features in enumerate(self._features(real)):
            stride = 2 if stage == 0 else 1
            self.heads.append(_head((features.shape[1], HIDDEN, 1), (HIDDEN, HIDDEN, 3, stride, 1)))
            deviation, mean = torch.std_mean(features, (0, 2, 3), keepdim=True)
            self._units.append((mean, deviation + 0.1 * features.std() + 1e-6))

    def features(self, pictures: Tensor, subjects: Tensor) -> Features:
        opponent = in_basis(pictures - 0.5, OPPONENT)
        details = zip(self.magnifications, bands(opponent, len(self.magnifications)))
        raw = torch.cat([2 * opponent, *(torch.asinh(times * own) for times, own in details)], 1)
        staged = zip(self._features(pictures), self._units)
        views = [(features - mean) / unit for features, (mean, unit) in staged]
        return Features([raw.contiguous(memory_format=torch.channels_last), *views], subjects)

    def loss(self, fake: Features, real: Features) -> Tensor:
        """The logistic loss of telling the two apart."""
        losses = []
        for head, ours, theirs in zip(self.heads, fake.views, real.views):
            low, high = head(torch.cat([ours.detach(), theirs])).split([len(ours), len(theirs)])
            losses.append(
                fake.mean(functional.softplus(low)) + real.mean(functional.softplus(-high))
            )
        return torch.stack(losses).sum()

    def discrepancy(self, fake: Features) -> Tensor:
        scores = (head(view) for head, view in zip(self.heads, fake.views))
        return torch.stack([fake.mean(functional.softplus(-score)) for score in scores]).sum()


def close_ups(pictures: Tensor, subjects: Tensor, run: Run) -> tuple[Tensor, Tensor]:
    """A random square of each crop and of its subject, most likely one that is full of it."""
    side = int(CLOSE * pictures.shape[2])
    sums = functional.pad(subjects[:, 0].cumsum(1).cumsum(2), (1, 0, 1, 0))
    sums = sums[:, side:] - sums[:, :-side]
    shares = (sums[:, :, side:] - sums[:, :, :-side]) / side**2
    chances = (shares.flatten(1) ** 4 + 1e-9).cumsum(1)
    drawn = run.uniform(len(pictures), 1) * chances[:, -1:]
    corners = [divmod(place, shares.shape[2]) for place in (chances < drawn).sum(1).tolist()]

    def cut(planes: Tensor) -> Tensor:
        return torch.stack([p[:, y : y + side, x : x + side] for p, (y, x) in zip(planes, corners)])

    return cut(pictures), cut(subjects)


def _head(*shapes: tuple[int, ...]) -> nn.Module:
    """Convolutions of these arguments and then a score, each with a slope of at most about 1."""
    layers: list[nn.Module] = []
    for shape in (*shapes, (shapes[-1][1], 1, 1)):
        layers += [spectral_norm(nn.Conv2d(*shape)), nn.LeakyReLU(SLOPE)]  # type: ignore[arg-type]
    return nn.Sequential(*layers[:-1])
