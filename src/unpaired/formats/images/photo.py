"""A picture at its own size and depth, and its way through a model: whole, or as a square."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from PIL import Image

from unpaired.formats.base import Rewriting
from unpaired.formats.images import depth
from unpaired.formats.images.depth import BYTE_SPAN, Span
from unpaired.formats.images.pixels import Box, image_of, slices, strips, values_of

LUMA = np.array([0.299, 0.587, 0.114])
BICUBIC = Image.Resampling.BICUBIC


@dataclass(frozen=True)
class Photo:
    """`values` is (height, width, 1 or 3), and `span` holds those of black and of white.

    `alpha` is (height, width), and 0 where the picture is transparent.
    """

    values: np.ndarray
    span: Span = BYTE_SPAN
    alpha: np.ndarray | None = None

    @property
    def size(self) -> tuple[int, int]:
        return self.values.shape[1], self.values.shape[0]

    @property
    def bounds(self) -> Box:
        """The box around all that is visible."""
        box = None if self._shown is None else Image.fromarray(self._shown).getbbox()
        return box or (0, 0, *self.size)

    @property
    def is_deep_grey(self) -> bool:
        """Whether its values are in units of their own, which are part of its domain."""
        return self.values.dtype != np.uint8 and self.values.shape[2] == 1

    def levels(self, box: Box) -> np.ndarray:
        """A copy of a part, on which black is 0 and white 255. Bytes stay bytes."""
        part, (black, white) = self.values[slices(box)], self.span
        if part.dtype == np.uint8:
            return part.copy()
        return (
            ((part.astype(float) - black) * (255 / (white - black or 1))).clip(0, 255).astype("f4")
        )

    def visible(self, box: Box) -> np.ndarray | None:
        """Which pixels of a part show. None if they all count, as when nothing shows at all."""
        return None if self._shown is None else self._shown[slices(box)]

    def clipped(self) -> int:
        """How many pixels have a channel at white."""
        white = (self.values[slices(box)] >= self.span[1] for box in strips(self.size))
        return sum(int(np.count_nonzero(reduce(np.logical_or, part.T))) for part in white)

    def is_grey(self) -> bool:
        """Whether no colour shows."""
        for box in strips(self.size):
            part, visible = self.values[slices(box)], self.visible(box)
            if (part != part[..., :1])[... if visible is None else visible].any():
                return False
        return True

    def on_white(self, box: Box) -> np.ndarray:
        """The `levels` of a part, laid on white where it is transparent."""
        if self.alpha is None:
            return self.levels(box)
        shares = self.alpha[*slices(box), None] / np.float32(depth.opaque(self.alpha.dtype))
        return shares * self.levels(box) + (1 - shares) * 255

    def square(self, size: int, channels: int) -> np.ndarray:
        """The whole picture on white, squeezed to (size, size, channels) bytes."""
        narrow = []  # Pillow too resizes the lines first, and then the columns.
        for box in strips(self.size):
            levels = self.on_white(box)
            strip = image_of(levels if levels.dtype == np.uint8 else levels.round().astype("u1"))
            narrow.append(values_of(strip.resize((size, strip.height), BICUBIC)))
        small = values_of(image_of(np.concatenate(narrow)).resize((size, size), BICUBIC))
        if small.shape[2] <= channels:
            return small.repeat(channels // small.shape[2], axis=2)
        return (small @ LUMA[:, None]).round().astype(np.uint8)

    def paint(self, box: Box, planes: np.ndarray, original: "Photo | None" = None) -> None:
        """Set a part from (channels, h, w) floats, on which black is 0 and white 1.

        Whatever lay beyond the span of a deep grey `original`, unseen by the model, is added back.
        """
        (black, white), number_type = self.span, self.values.dtype
        planes = planes.clip(0, 1).astype("f4" if number_type == np.uint8 else float, copy=False)
        if original is not None and original.is_deep_grey:
            part, (low, high) = original.values[*slices(box), 0].astype(float), original.span
            planes = planes + (part - part.clip(low, high)) / (high - low or 1)
        for channel, plane in enumerate(planes):
            plane = (black + (white - black) * plane).clip(*depth.limits(number_type))
            self.values[*slices(box), channel] = plane if number_type.kind == "f" else plane.round()

    @cached_property
    def _shown(self) -> np.ndarray | None:
        return self.alpha > 0 if self.alpha is not None and self.alpha.any() else None


@dataclass(frozen=True, kw_only=True)
class WholeRewriting(Rewriting):
    """A rewriting in which each picture keeps its own size, and `move` is not used.

    Attributes:
        tiles: from a picture to the boxes and the (3, h, w) pieces of its translation, in [0, 1].
    """

    tiles: Callable[[Photo], Iterable[tuple[Box, np.ndarray]]]

    def translate(self, photo: Photo) -> Photo:
        """The translation, as deep as `photo`. A grey one gains colour only if its domain does."""
        channels, own, span = photo.values.shape[2], photo.values.dtype, photo.span
        if self.layout.channels < self.into.channels:
            channels = 3
            own, span = (np.dtype("u2"), (0, 65535)) if photo.is_deep_grey else (own, span)
        elif photo.is_deep_grey and self.into.span:
            own, span = depth.grey_output(own, span, self.into, self.time)
        result = Photo(np.empty((*photo.values.shape[:2], channels), own), span, photo.alpha)
        for box, tile in self.tiles(photo):
            if channels == 1:
                tile = tile.mean(0)[None]
            elif self.layout.channels == self.into.channels == 1:  # It knows only brightness.
                before = photo.levels(box).transpose(2, 0, 1) / 255
                tile = before + (tile - before).mean(0)
            result.paint(box, tile, photo)
        return result


def enlarge(square: np.ndarray, photo: Photo, rewriting: Rewriting) -> Photo:
    """A model's (side, side, channels) square at the size and the depth of `photo`.

    Where detail is kept, the square is a change, which is added to `photo`.
    """
    into, original = rewriting.into, photo if rewriting.reconstruct else None
    channels, own, span = square.shape[2], photo.values.dtype, photo.span
    if original:  # A model of format 1 gave RGB.
        channels = max(channels, photo.values.shape[2]) if into.number_type else 3
    if into.span and photo.is_deep_grey:
        channels, (own, span) = 1, depth.grey_output(own, span, into, rewriting.time)
    elif into.span:
        channels, own, span = 1, np.dtype(into.number_type), into.span
    elif photo.is_deep_grey:
        own, span = np.dtype("u1"), BYTE_SPAN
    (width, height), side = photo.size, len(square)
    result = Photo(np.empty((height, width, channels), own), span)
    bands = [Image.fromarray(band) for band in square.astype(np.float32).transpose(2, 0, 1)]
    for box in strips(photo.size):
        size = width, box[3] - box[1]
        part = 0, box[1] * side / height, side, box[3] * side / height
        if own == square.dtype == np.uint8:
            result.values[slices(box)] = values_of(image_of(square).resize(size, BICUBIC, part))
            continue
        planes = np.array([band.resize(size, BICUBIC, part) for band in bands])
        if original:
            planes = planes + original.on_white(box).transpose(2, 0, 1)
        if len(planes) > channels:
            planes = np.tensordot(LUMA, planes.clip(0, 255), 1)[None]
        result.paint(box, np.broadcast_to(planes / 255, (channels, *size[::-1])), original)
    return result
