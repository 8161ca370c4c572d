"""ICC profiles, which say what colours the values stand for. They are in base64, and "" is sRGB."""

from base64 import b64decode, b64encode
from functools import lru_cache

import imagecodecs
import numpy as np

from unpaired.core.errors import InputError
from unpaired.formats.base import Rewriting
from unpaired.formats.images import pixels

_dated = imagecodecs.cms_profile("adobergb")  # Bytes 24 to 35 say when it was made.
ADOBE_RGB = b64encode(_dated[:24] + bytes(12) + _dated[36:]).decode()
PROBE = np.mgrid[0:256:51, 0:256:51, 0:256:51].reshape(3, 1, -1).T.astype(np.uint8)


def channels(profile: str) -> int:
    """3 for RGB, 1 for grey, and 0 for any other space."""
    return {b"": 3, b"RGB ": 3, b"GRAY": 1}.get(b64decode(profile[:28])[16:20], 0)


@lru_cache(64)
def alike(first: str, second: str) -> bool:
    """Whether they give the same colours, as the many profiles for sRGB do."""
    if first == second or not channels(first) == channels(second) == 3:
        return first == second
    try:
        colours = [_transform(PROBE, profile, "").astype(int) for profile in (first, second)]
    except InputError:
        return True  # A damaged profile says nothing, and viewers ignore it too.
    return bool(abs(colours[0] - colours[1]).mean() < 0.5)


def convert(values: np.ndarray, own: str, wanted: str, share: float = 1.0) -> str:
    """Convert (height, width, n) values in place, and return the profile that they then have.

    Grey stays as it is. With a `share` below 1, the values go only that part of the way.
    """
    if not values.shape[2] == channels(own) == channels(wanted) == 3 or alike(own, wanted):
        return own
    for box in pixels.strips(values.shape[1::-1]):
        strip = values[pixels.slices(box)]
        blend = share * _transform(strip, own, wanted) + (1 - share) * strip
        strip[:] = blend if strip.dtype.kind == "f" else blend.round()
    return wanted


def on_arrival(values: np.ndarray, own: str, rewriting: Rewriting) -> str:
    """The profile of mapped values, whose input had `own`: that of the domain at which they arrive.

    Part of the way, they are a blend of two domains' values, and are converted in place.
    """
    start, end = rewriting.layout.profile, rewriting.into.profile
    if start is None or end is None or not rewriting.time or alike(start, end):
        return own
    if rewriting.time < 1:
        convert(values, start, end, 1 - rewriting.time)
    return end if channels(end) == values.shape[2] else ""


def _transform(values: np.ndarray, own: str, wanted: str) -> np.ndarray:
    both = (b64decode(profile) or imagecodecs.cms_profile("srgb") for profile in (own, wanted))
    try:
        return imagecodecs.cms_transform(
            values.copy(), *both, colorspace="rgb", outcolorspace="rgb"
        )
    except imagecodecs.CmsError:
        raise InputError(
            "Colours cannot be converted into the colour profile of the fitted pictures. "
            "Convert those to sRGB or Display P3, and fit again."
        ) from None
