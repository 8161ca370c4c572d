"""Parts of a picture, and Pillow's view of an array. Strips bound the memory for large ones."""

from collections.abc import Iterator

import numpy as np
from PIL import Image

from unpaired.formats import base

Box = tuple[int, int, int, int]  # Left, top, right and bottom.


def strips(size: tuple[int, int]) -> Iterator[Box]:
    """Boxes of whole lines that cover a picture of this width and height."""
    width, height = size
    step = max(1, base.BLOCK_BYTES // (12 * width))
    return ((0, top, width, min(height, top + step)) for top in range(0, height, step))


def slices(box: Box) -> tuple[slice, slice]:
    return slice(box[1], box[3]), slice(box[0], box[2])


def values_of(image: Image.Image) -> np.ndarray:
    """As (height, width, channels)."""
    return np.atleast_3d(np.asarray(image))


def image_of(values: np.ndarray) -> Image.Image:
    """From (height, width, channels)."""
    return Image.fromarray(values[..., 0] if values.shape[2] == 1 else values)
