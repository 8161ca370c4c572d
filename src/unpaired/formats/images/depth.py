"""The values that stand for black and white in a picture, and the type that an output needs."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np

from unpaired.core.errors import InputError
from unpaired.formats.images import pixels
from unpaired.formats.layout import Layout

Span = tuple[float, float]
BYTE_SPAN = (0.0, 255.0)
RARE = 0.001  # The share of a picture's pixels, at each end, that may be hot or dead.
STRETCH = 4  # How many times wider those may make the range before they are left outside it.
STEPS = 30  # A range is rounded to the largest power of ten that fits into it this many times.


def limits(number_type: np.dtype) -> Span:
    info = np.finfo(number_type) if number_type.kind == "f" else np.iinfo(number_type)
    return float(info.min), float(info.max)


def opaque(number_type: np.dtype) -> float:
    """The alpha of a pixel that hides all behind it."""
    return 1.0 if number_type.kind == "f" else limits(number_type)[1]


def extremes(values: np.ndarray, path: Path) -> np.ndarray:
    """The least value, the least and the greatest but for rare ones, and the greatest."""
    found = []
    for box in pixels.strips(values.shape[1::-1]):
        if not np.isfinite(strip := values[pixels.slices(box)]).all():
            raise InputError(f"{path}: holds NaN or infinity. Fill those pixels, or remove it.")
        found.append(np.quantile(strip, [0, RARE, 1 - RARE, 1], method="nearest"))
    return _widest(found)


def span_of(
    found: list[np.ndarray], number_type: np.dtype, folder: str, warn: Callable[..., None]
) -> Span:
    """A folder's range from its pictures' `extremes`, rounded outwards to hide any one pixel."""
    least, low, high, greatest = map(float, _widest(found))
    if 0 < STRETCH * (high - low) < greatest - least:
        message = "%s: values reach from %g to %g, but the model sees them clipped to %g to %g"
        warn(message, folder, least, greatest, low, high)
        least, greatest = low, high
    step = 10.0 ** math.floor(math.log10((greatest - least or abs(greatest) or 1) / STEPS))
    step = step if number_type.kind == "f" else max(step, 10)
    black, white = math.floor(least / step) * step, math.ceil(greatest / step) * step
    return max(black, limits(number_type)[0]), min(white, limits(number_type)[1])


def span_for(values: np.ndarray, layout: Layout, path: Path, warn: Callable[..., None]) -> Span:
    """The values of black and white: the model's for deep grey, or else those of the type."""
    if values.dtype == np.uint8:
        return BYTE_SPAN
    if layout.span and values.shape[2] == 1:
        (black, white), (least, low, high, greatest) = layout.span, extremes(values, path)
        if max(black - low, high - white) > (white - black) / 10:
            message = "%s: values of %g to %g are clipped to the model's %g to %g. Check the units"
            warn(message, path, least, greatest, black, white)
        return layout.span
    white = 1.0 if values.dtype.kind == "f" else 255.0 if values.itemsize == 1 else 65535.0
    if not 0 <= values.min() <= values.max() <= white:
        raise InputError(
            f"{path}: values lie outside 0 to {white:g}. Rescale it to 8 or 16 bits or, if it is "
            "grey, fit a model on pictures that are all of its type."
        )
    return 0.0, white


def grey_output(own: np.dtype, span: Span, into: Layout, time: float) -> tuple[np.dtype, Span]:
    """The type and the range of deep grey that has gone a share `time` of the way to `into`.

    The picture keeps its own type if that holds the values of the other domain.
    """
    assert into.span and into.number_type
    theirs, (least, greatest) = np.dtype(into.number_type), limits(own)
    holds = theirs.kind != "f" and least <= into.span[0] and into.span[1] <= greatest
    if time and own.kind != "f" and not holds:
        own = theirs if time == 1 else np.dtype("float32")
    black, white = ((1 - time) * start + time * end for start, end in zip(span, into.span))
    return own, (black, white)


def _widest(found: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.min(found, 0)[:2], np.max(found, 0)[2:]]).astype(float)
