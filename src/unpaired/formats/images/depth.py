"""The range of values in grey pictures of 16 or 32 bits, and the type that an output needs."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from unpaired.core.errors import InputError
from unpaired.formats.images import pixels
from unpaired.formats.images.pixels import Span
from unpaired.formats.layout import Layout

RARE = 0.001  # The share of a picture's pixels, at each end, that may be hot or dead.
STRETCH = 4  # How many times wider those may make the range before they are left outside it.


def extremes(image: Image.Image, path: Path) -> np.ndarray:
    """The least value, the least and the greatest but for rare ones, and the greatest."""
    found = []
    for box in pixels.strips(image.size):
        values = np.asarray(image.crop(box))
        if not np.isfinite(values).all():
            raise InputError(f"{path}: holds NaN or infinity. Fill those pixels, or remove it.")
        found.append(np.quantile(values, [0, RARE, 1 - RARE, 1], method="nearest"))
    return _widest(found)


def span_of(found: list[np.ndarray], folder: str, warn: Callable[..., None]) -> Span:
    """The range of a folder, from the `extremes` of its pictures."""
    least, low, high, greatest = map(float, _widest(found))
    if not 0 < STRETCH * (high - low) < greatest - least:
        return least, greatest
    message = (
        "%s: values reach from %g to %g, but nearly all lie in %g to %g. The others are clipped"
    )
    warn(message, folder, least, greatest, low, high)
    return low, high


def span_for(image: Image.Image, layout: Layout, path: Path, warn: Callable[..., None]) -> Span:
    """The values of black and white: the model's if it knows any, else those of the type."""
    if not pixels.is_deep(image):
        return pixels.BYTE_SPAN
    least, low, high, greatest = extremes(image, path)
    if layout.span is None:
        top = 1 if image.mode == "F" else 65535
        if least < 0 or greatest > top:
            raise InputError(
                f"{path}: values lie outside 0 to {top}. Rescale it to 8 or 16 bits, or fit a "
                "model on pictures that are all of its type."
            )
        return 0, top
    black, white = layout.span
    if max(black - low, high - white) > (white - black) / 10:
        message = "%s: values of %g to %g are clipped to the model's %g to %g, as others' may be"
        warn(message, path, least, greatest, black, white)
    return layout.span


def output_type(own: str, into: Layout) -> str:
    """A deep picture's own type if that holds the values of the other domain, else that one's."""
    if into.span is None or into.number_type is None:
        return "uint8"
    if own == "uint8" or into.number_type == "float32":
        return into.number_type
    return own if own == "float32" or _holds(own, into.span) else into.number_type


def _holds(number_type: str, span: Span) -> bool:
    return bool(np.iinfo(number_type).min <= span[0] and span[1] <= np.iinfo(number_type).max)


def _widest(found: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.min(found, 0)[:2], np.max(found, 0)[2:]]).astype(float)
