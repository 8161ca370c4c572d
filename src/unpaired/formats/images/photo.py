"""A picture at its own size and depth, with its transparency, and another made like it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from PIL import Image

from unpaired.formats.base import Journey
from unpaired.formats.images import pixels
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
        box = None if self.alpha is None else Image.fromarray(self.alpha > 0).getbbox()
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
        if self.alpha is None or not self.alpha.any():
            return None
        return self.alpha[_slices(box)] > 0

    def like(
        self, tiles: Iterable[tuple[Box, np.ndarray]], channels: int, span: Span, number_type: str
    ) -> "Photo":
        """Another of this size and transparency, from (h, w, 3) tiles in [0, 1]."""
        values = np.empty((*self.values.shape[:2], channels), number_type)
        for box, tile in tiles:
            part = tile if channels == 3 else tile.mean(2, keepdims=True)
            part = part if number_type == "uint8" else part.astype(float)
            part = span[0] + (span[1] - span[0]) * part
            values[_slices(box)] = part if number_type == "float32" else part.round()
        return Photo(values, span, self.alpha)


@dataclass(frozen=True, kw_only=True)
class WholeJourney(Journey):
    """A journey on which each picture keeps its own size, and `move` is not used.

    Attributes:
        tiles: from a picture to the boxes and the pieces of its translation.
        time: the share of the way that they go.
    """

    tiles: Callable[[Photo], Iterable[tuple[Box, np.ndarray]]]
    time: float = 1.0


def _slices(box: Box) -> tuple[slice, slice]:
    return slice(box[1], box[3]), slice(box[0], box[2])
