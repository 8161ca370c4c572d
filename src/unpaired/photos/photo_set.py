"""What is kept in memory of one domain's photographs, and random crops of it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unpaired.formats.images import pixels
from unpaired.formats.images.photo import Photo
from unpaired.formats.images.pixels import Box
from unpaired.photos import reinhard
from unpaired.photos.colour import Palette
from unpaired.photos.exposure import statistics
from unpaired.training.loop import Run

PATCH = 256  # The side of the parts that stand for a picture too large to keep.
MOST_ROOM = 2**21  # The pixels that are kept of one picture.
COLOURS = 200_000  # In a domain's palette.
SMOOTHING = 4  # A palette's colours are means over squares of this side, so noise is no colour.


def floats(levels: np.ndarray | Tensor) -> Tensor:
    """(h, w, 1 or 3) levels from 0 to 255, as (1, 3, h, w) in [0, 1]."""
    planes = torch.as_tensor(levels).permute(2, 0, 1).expand(3, -1, -1).contiguous()
    return planes[None].float() / 255


def middle(patches: Tensor, side: int = PATCH) -> Tensor:
    """Up to `side` pixels each way from the middle of the first patch, as `floats`."""
    top, left = (max(0, length - side) // 2 for length in patches.shape[1:3])
    return floats(patches[0, top : top + side, left : left + side])


def whole_statistics(photo: Photo) -> Tensor:
    """The (1, 7) `statistics` of all that is visible in a picture, a strip at a time."""
    found, weights = [], []
    for box in pixels.strips(photo.size):
        strip = floats(photo.levels(box))
        if (visible := photo.visible(box)) is not None:
            strip = strip[:, :, None, torch.from_numpy(visible)]
        if strip.numel():
            found.append(statistics(strip))
            weights.append(strip.numel())
    parts, shares = torch.cat(found), torch.tensor(weights) / sum(weights)
    return torch.cat([parts[:, :3].amax(0), shares @ parts[:, 3:]])[None]


@dataclass(frozen=True)
class Crops:
    """(n, 3, s, s) `pictures`, with the statistics of their `whole` pictures, which are `rows`.

    `subjects` is (n, 1, s, s): how far each pixel shows what tells the domain, from 0 to 1.
    """

    pictures: Tensor
    whole: Tensor
    subjects: Tensor
    rows: list[int]


@dataclass(frozen=True)
class PhotoSet:
    """For each picture, its `patches` as (k, h, w, channels) levels, and its line of `palette`.

    `subjects` are levels over the same pixels. Without them, all of a picture is its subject.
    """

    patches: list[Tensor]
    palette: Palette
    subjects: list[Tensor] | None = None
    channels: int = 3

    @property
    def shape(self) -> tuple[int, int]:
        """Pictures and channels, which stand in for a tensor's rows and dimensions."""
        return len(self.patches), self.channels

    def to(self, device: torch.device) -> Self:
        """It stays in main memory, and only its crops go to a device."""
        return self

    def __getitem__(self, rows: slice) -> "PhotoSet":
        palette = Palette(self.palette.statistics[rows], self.palette.colours[rows])
        return PhotoSet(
            self.patches[rows], palette, self.subjects and self.subjects[rows], self.channels
        )

    @classmethod
    def of(cls, photos: Iterable[Photo], count: int, room: int, seed: int) -> Self:
        """Keep about `room` pixels of each of `count` pictures, at their own scale."""
        random, patches, each = np.random.default_rng(seed), [], -(-COLOURS // count)
        # Filled in place, since small results between large temporaries keep those from reuse.
        wholes, colours = torch.empty(count, 7), torch.empty(count, 3, 1, each)
        for row, photo in enumerate(photos):
            boxes = _boxes(photo, min(room, MOST_ROOM), random)
            wholes[row] = whole_statistics(photo)
            kept = np.stack([_shown(photo, box, float(wholes[row, 3:6].mean())) for box in boxes])
            patches.append(torch.from_numpy(kept.astype("f2") if kept.dtype.kind == "f" else kept))
            colours[row] = _colours(photo, each, random)
        return cls(patches, Palette(wholes, colours))

    @property
    def side(self) -> int:
        """The shorter side of a typical patch."""
        return int(np.median([min(kept.shape[1:3]) for kept in self.patches]))

    def evenly_spaced(self, count: int) -> list[int]:
        """Up to `count` rows from all over the set."""
        return np.unique(np.linspace(0, len(self.patches) - 1, count).round()).astype(int).tolist()

    def window(self, row: int, side: int = PATCH) -> tuple[Tensor, Tensor]:
        """The `middle` of a picture's patch, and the whole picture's statistics."""
        return middle(self.patches[row], side), self.palette.statistics[[row]]

    def windows(self, count: int) -> Iterator[tuple[Tensor, Tensor]]:
        return map(self.window, self.evenly_spaced(count))

    def moments(self, row: int) -> Tensor:
        """What Reinhard's transfer takes from a picture."""
        return reinhard.moments(torch.cat([floats(patch) for patch in self.patches[row]]))

    def crops(self, count: int, side: int, run: Run) -> Crops:
        """Random squares on the run's device, half of them mirrored."""
        found, rows = [], []
        for picture, patch, down, across, mirror in run.uniform(count, 5).tolist():
            rows.append(row := int(picture * len(self.patches)))
            number, *lengths = self.patches[row].shape[:3]
            top, left = (int(u * max(1, n - side + 1)) for u, n in zip((down, across), lengths))
            place = int(patch * number), slice(top, top + side), slice(left, left + side)
            crop = _filled(self.patches[row][place], side)
            subject = _filled(self.subjects[row][place], side) if self.subjects else crop * 0 + 1
            crop = torch.cat([crop, subject[:, :1]], 1)
            found.append(crop.flip(3) if mirror < 0.5 else crop)
        pictures, subjects = torch.cat(found).to(run.device).split(3, 1)
        whole = self.palette.statistics[rows].to(run.device)
        return Crops(pictures.contiguous(), whole, subjects, rows)


def _filled(levels: Tensor, side: int) -> Tensor:
    """As floats, with mirror images beside it if it is less than `side` pixels either way."""
    lacking = [(0, side - length) for length in levels.shape[:2]]
    return floats(np.pad(levels.numpy(), [*lacking, (0, 0)], "symmetric"))


def _shown(photo: Photo, box: Box, mean: float) -> np.ndarray:
    """A part's levels, with a plain grey in place of whatever lies under transparency."""
    levels = photo.levels(box)
    if (visible := photo.visible(box)) is not None:
        levels[~visible] = round(255 * mean)
    return levels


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
        if (visible := photo.visible(box)) is None:
            found.append(_smoothed(strip).flatten(2))
        else:
            weights = torch.from_numpy(visible)[None].float()
            shares = _smoothed(weights)
            found.append((_smoothed(strip * weights) / shares)[:, :, shares[0] > 0])
    colours = torch.cat(found, 2)
    return colours[:, :, None, random.integers(colours.shape[2], size=count)]


def _smoothed(planes: Tensor) -> Tensor:
    return functional.avg_pool2d(planes, SMOOTHING, ceil_mode=True)
