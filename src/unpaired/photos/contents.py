"""Whether two sets of (1, 3, h, w) pictures show different things, by a pretrained network."""

from collections.abc import Iterable, Mapping

import torch
from torch import Tensor
from torch.nn import functional

from unpaired.photos.field import blurred
from unpaired.photos.pretrained import Backbone
from unpaired.transport.sampling import generator

SMALLEST, SIDE = 48, 128  # At which pictures are seen.
AROUND = 1, 2, 4, 8, 16  # The blurs that give a pixel's surroundings.
FLAT, CONTRAST, GRAIN = 0.03, 0.2, 0.08  # As deviations of values in [0, 1].
# Three standard errors. With n pictures a side, an accuracy on left-out ones has one of 0.5 / √n.
CHANCE = 1.5
UPRIGHT = 0.8  # The share told from their turned selves. Outdoor scenes give 0.9 or more.

Pictures = Iterable[Tensor]


def compare(backbone: Backbone, starts: Pictures, targets: Pictures) -> dict[str, float]:
    """The `accuracy` of a probe that tells the domains apart, and the most that `chance` gives.

    The network also sees haze and noise, so both sides are shown in one light and under one grain.
    """
    random = generator()

    def veiled(picture: Tensor) -> Tensor:
        side = min(SIDE, max(SMALLEST, min(picture.shape[2:]) // 2))  # This halves its own noise.
        picture = _resized(picture, side)
        detail = picture - blurred(picture, *AROUND)
        detail = detail / (blurred(detail.square().mean(1, True), *AROUND).sqrt() + FLAT)
        return 0.5 + CONTRAST * detail + GRAIN * torch.randn(picture.shape, generator=random)

    x, y = (_features(backbone, map(veiled, pictures)) for pictures in (starts, targets))
    return {"accuracy": _separability(x, y), "chance": 0.5 + CHANCE / min(len(x), len(y)) ** 0.5}


def differ(found: Mapping[str, float]) -> bool:
    """Whether `compare` found more than chance."""
    return found["accuracy"] > found["chance"]


def left(found: Mapping[str, float] | None) -> bool:
    """Whether the contents may differ, and no field was trained to make `progress` on that.

    `found` is None if the user said that they do not, and empty if there was no network to ask.
    """
    return found is not None and (not found or differ(found)) and "progress" not in found


def upright(backbone: Backbone, starts: list[Tensor], targets: list[Tensor]) -> bool:
    """Whether pictures can be told from themselves upside down, as slides and maps cannot."""
    both = starts + targets
    turns = _features(backbone, both) - _features(backbone, (p.flip(2, 3) for p in both))
    turns = turns / (turns.square().mean(0).sqrt() + 1e-6)
    told = (turns * (turns.sum(0) - turns)).sum(1) > 0  # By how all the others turn.
    return float(told.float().mean()) > UPRIGHT


def progress_made(backbone: Backbone, *stages: Pictures) -> float:
    """Of starts, outputs and targets: the % of the way that the outputs' mean features went."""
    starts, outputs, targets = (_features(backbone, pictures) for pictures in stages)
    units = torch.cat([starts, targets]).std(0) + 1e-3
    went, way = ((rows.mean(0) - starts.mean(0)) / units for rows in (outputs, targets))
    return 100 * float(went @ way / (way @ way + 1e-9))


@torch.no_grad()
def _features(backbone: Backbone, pictures: Pictures) -> Tensor:
    """For each picture, the mean of the last stage's features."""
    batches = torch.cat([_resized(picture, SIDE) for picture in pictures]).split(8)
    return torch.cat([backbone(batch, 4)[-1].mean((2, 3)) for batch in batches])


def _resized(picture: Tensor, side: int) -> Tensor:
    return functional.interpolate(picture, side, mode="bilinear", antialias=True)


def _separability(x: Tensor, y: Tensor) -> float:
    """How often ridge regression on all other rows gives a row its domain."""
    count = min(len(x), len(y))
    rows = torch.cat([x[:count], y[:count]]).double()
    rows = (rows - rows.mean(0)) / (rows.std(0) + 1e-3)
    sides = torch.cat([rows.new_ones(count), -rows.new_ones(count)])
    inverse = torch.linalg.inv(rows @ rows.T / rows.shape[1] + torch.diag(sides.abs()))
    left_out = sides - inverse @ sides / inverse.diagonal()
    return float((left_out * sides > 0).double().mean())
