"""What is kept in memory of one domain's photographs, and random crops of it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unpaired.formats.images import pixels
from unpaired.formats.images.photo import Photo
from unpaired.formats.images.pixels import Box
from unpaired.photos.colour import Palette, statistics
from unpaired.training.loop import Run

PATCH = 256  # The side of the parts that stand for a picture too large to keep.
COLOURS = 200_000  # In a domain's palette.
SMOOTHING = 4  # A palette's colours are means over squares of this side, so noise is no colour.


def floats(levels: np.ndarray | Tensor) -> Tensor:
    """(h, w, 1 or 3) levels from 0 to 255, as (1, 3, h, w) in [0, 1]."""
    planes = torch.as_tensor(levels).permute(2, 0, 1).expand(3, -1, -1).contiguous()
    return planes[None].float() / 255


def whole_statistics(photo: Photo) -> Tensor:
    """The (1, 4) `statistics` of all that is visible in a picture, a strip at a time."""
    found, weights = [], []
    for box in pixels.strips(photo.size):
        strip = floats(photo.levels(box))
        if (visible := photo.visible(box)) is not None:
            strip = strip[:, :, None, torch.from_numpy(visible)]
        if strip.numel():
            found.append(statistics(strip))
            weights.append(strip.numel())
    parts, shares = torch.cat(found), torch.tensor(weights) / sum(weights)
    return torch.cat([(shares @ parts[:, 0])[None], parts[:, 1:].amax(0)])[None]


@dataclass(frozen=True)
class Album:
    """For each picture, its `patches` as (k, h, w, channels) levels, and its line of `palette`."""

    patches: list[Tensor]
    palette: Palette

    @classmethod
    def of(cls, photos: Iterable[Photo], count: int, room: int, seed: int) -> Self:
        """Keep about `room` pixels of each of `count` pictures, at their own scale."""
        random, patches, wholes, colours = np.random.default_rng(seed), [], [], []
        for photo in photos:
            boxes = _boxes(photo, room, random)
            kept = torch.from_numpy(np.stack([photo.levels(box) for box in boxes]))
            patches.append(kept.half() if kept.is_floating_point() else kept)
            wholes.append(whole_statistics(photo))
            colours.append(_colours(photo, -(-COLOURS // count), random))
        return cls(patches, Palette(torch.cat(wholes), torch.cat(colours)))

    @property
    def side(self) -> int:
        """The shorter side of a typical patch."""
        return int(np.median([min(kept.shape[1:3]) for kept in self.patches]))

    def crops(self, count: int, side: int, run: Run) -> tuple[Tensor, Tensor]:
        """Random squares on the run's device, half of them mirrored, and their pictures' rows."""
        found, rows = [], []
        for picture, patch, down, across, mirror in run.uniform(count, 5).tolist():
            rows.append(row := int(picture * len(self.patches)))
            levels = self.patches[row][int(patch * len(self.patches[row]))]
            top, left = (
                int(share * max(1, length - side + 1))
                for share, length in zip((down, across), levels.shape)
            )
            crop = square(levels[top : top + side, left : left + side], side)
            found.append(crop.flip(3) if mirror < 0.5 else crop)
        return torch.cat(found).to(run.device), torch.tensor(rows)


def square(levels: Tensor, side: int) -> Tensor:
    """The middle of a patch as floats, with mirror images around it if it is too small."""
    top, left = (max(0, length - side) // 2 for length in levels.shape[:2])
    middle = levels[top : top + side, left : left + side].numpy()
    lacking = [(0, side - length) for length in middle.shape[:2]]
    return floats(np.pad(middle, [*lacking, (0, 0)], "symmetric"))


def _boxes(photo: Photo, room: int, random: np.random.Generator) -> list[Box]:
    """All that is visible if there is room for it, or else random patches of that."""
    left, top, right, bottom = photo.bounds
    if (right - left) * (bottom - top) <= room:
        return [photo.bounds]
    width, height = min(PATCH, right - left), min(PATCH, bottom - top)
    count = max(1, room // (width * height))
    corners = random.integers((left, top), (right - width + 1, bottom - height + 1), (count, 2))
    return [(x, y, x + width, y + height) for x, y in corners.tolist()]


def _colours(photo: Photo, count: int, random: np.random.Generator) -> Tensor:
    """(1, 3, 1, count) colours from all over what is visible."""
    found = []
    for box in pixels.strips(photo.size):
        strip = floats(photo.levels(box))
        strip = functional.avg_pool2d(strip, SMOOTHING, ceil_mode=True)
        if (visible := photo.visible(box)) is not None:
            shares = torch.from_numpy(visible)[None].float()
            shown = floats(photo.levels(box)) * shares
            shown, shares = (
                functional.avg_pool2d(x, SMOOTHING, ceil_mode=True) for x in (shown, shares)
            )
            strip = (shown / shares)[:, :, shares[0] > 0]
        found.append(strip.flatten(2))
    colours = torch.cat(found, 2)
    return colours[:, :, None, random.integers(colours.shape[2], size=count)]
