"""A picture at its own size and depth, with its transparency, and another made like it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from PIL import Image

from unpaired.formats.base import Journey
from unpaired.formats.images import depth, pixels
from unpaired.formats.images.pixels import Box, Span


@dataclass(frozen=True)
class Photo:
    """`values` is (height, width, 1 or 3), and `span` holds those of black and of white.

    `alpha` is (height, width), and 0 where the picture is transparent.
    """

    values: np.ndarray
    span: Span = pixels.BYTE_SPAN
    alpha: np.ndarray | None = None

    @property
    def size(self) -> tuple[int, int]:
        return self.values.shape[1], self.values.shape[0]

    @property
    def bounds(self) -> Box:
        """The box around all that is visible."""
        box = None if self._shown is None else Image.fromarray(self._shown).getbbox()
        return box or (0, 0, *self.size)

    def levels(self, box: Box) -> np.ndarray:
        """A copy of a part, on which black is 0 and white 255. Bytes stay bytes."""
        part, (black, white) = self.values[_slices(box)], self.span
        if part.dtype == np.uint8:
            return part.copy()
        return (
            ((part.astype(float) - black) * (255 / (white - black or 1))).clip(0, 255).astype("f4")
        )

    def visible(self, box: Box) -> np.ndarray | None:
        """Which pixels of a part show. None if they all count, as when nothing shows at all."""
        return None if self._shown is None else self._shown[_slices(box)]

    def clipped(self) -> int:
        """How many pixels have a channel at white."""
        found = 0
        for box in pixels.strips(self.size):
            white = self.values[_slices(box)] >= self.span[1]
            found += int(np.count_nonzero(reduce(np.logical_or, white.transpose(2, 0, 1))))
        return found

    def is_grey(self) -> bool:
        return bool((self.values == self.values[..., :1]).all())

    @cached_property
    def _shown(self) -> np.ndarray | None:
        return self.alpha > 0 if self.alpha is not None and self.alpha.any() else None


@dataclass(frozen=True, kw_only=True)
class WholeJourney(Journey):
    """A journey on which each picture keeps its own size, and `move` is not used.

    Attributes:
        tiles: from a picture to the boxes and the (3, h, w) pieces of its translation, in [0, 1].
        time: the share of the way that they go.
    """

    tiles: Callable[[Photo], Iterable[tuple[Box, np.ndarray]]]
    time: float = 1.0

    def translate(self, photo: Photo, number_type: str) -> Photo:
        """The translation, as deep as `photo`. A grey one gains colour only if its domain does."""
        channels, span = photo.values.shape[2], photo.span
        if number_type == "uint8" and self.layout.channels < self.into.channels:
            channels = 3
        elif number_type != "uint8" and channels == 1 and self.into.span:
            # Deep grey has units, which are part of its domain.
            if self.time and (needed := depth.output_type(number_type, self.into)) != number_type:
                number_type = needed if self.time == 1 else "float32"
            low, high = (a + self.time * (b - a) for a, b in zip(span, self.into.span))
            span = low, high
        values = np.empty((*photo.values.shape[:2], channels), number_type)
        for box, tile in self.tiles(photo):
            for channel, plane in enumerate(tile if channels == 3 else tile.mean(0)[None]):
                plane = plane if number_type == "uint8" else plane.astype(float)
                plane = span[0] + (span[1] - span[0]) * plane
                values[*_slices(box), channel] = (
                    plane if number_type == "float32" else plane.round()
                )
        return Photo(values, span, photo.alpha)


def _slices(box: Box) -> tuple[slice, slice]:
    return slice(box[1], box[3]), slice(box[0], box[2])
