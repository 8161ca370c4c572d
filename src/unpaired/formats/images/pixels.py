"""From a picture to the square of bytes that a model takes, and back.

Large pictures are worked on in strips, so that at most two copies of one are in memory.
"""

import io
from collections.abc import Callable, Iterator

import numpy as np
from PIL import Image

from unpaired.formats import base

Span = tuple[float, float]
Box = tuple[int, int, int, int]
BYTE_SPAN = (0.0, 255.0)
LUMA = [[0.299], [0.587], [0.114]]
BICUBIC = Image.Resampling.BICUBIC


def is_deep(image: Image.Image) -> bool:
    """Whether it is grey of more than 8 bits."""
    return image.mode[0] in "IF"


def strips(size: tuple[int, int]) -> Iterator[Box]:
    width, height = size
    step = max(1, base.BLOCK_BYTES // (12 * width))
    return ((0, top, width, min(height, top + step)) for top in range(0, height, step))


def plain(image: Image.Image) -> Image.Image:
    """Deep grey as it is. All else as 8-bit grey or RGB, on white where it is transparent."""
    if is_deep(image) or (image.mode in ("L", "RGB") and not image.has_transparency_data):
        return image
    if image.has_transparency_data:
        return _by_strips(image.size, lambda box: _on_white(image.crop(box)))
    if image.mode == "LAB" or (image.mode == "CMYK" and image.info.get("icc_profile")):
        from PIL import ImageCms

        try:
            own = io.BytesIO(image.info["icc_profile"]) if image.mode == "CMYK" else None
            profiles = own or ImageCms.createProfile("LAB"), ImageCms.createProfile("sRGB")
            return ImageCms.buildTransform(*profiles, image.mode, "RGB").apply(image)
        except ImageCms.PyCMSError as error:
            raise ValueError(f"its colour profile: {error}") from None
    return image.convert("RGB")


def is_grey(image: Image.Image) -> bool:
    if image.mode != "RGB":
        return True
    parts = (np.asarray(image.crop(box)) for box in strips(image.size))
    return all((part == part[..., :1]).all() for part in parts)


def square(image: Image.Image, size: int, channels: int, span: Span) -> np.ndarray:
    """The whole picture, squeezed to (size, size, channels) bytes. Deep grey lies in `span`."""
    if is_deep(deep := image):
        image = _by_strips(deep.size, lambda box: _image(_levels(deep, box, span), None, "uint8"))
    small = np.atleast_3d(np.asarray(image.resize((size, size), BICUBIC)))
    if small.shape[2] <= channels:
        return small.repeat(channels // small.shape[2], axis=2)
    return (small @ LUMA).round().astype(np.uint8)


def enlarged(
    picture: np.ndarray, size: tuple[int, int], span: Span | None, number_type: str
) -> Image.Image:
    """A model's square at the given size: as bytes, or as deep grey that lies in `span`."""
    if span is None:
        return _image(picture, None, "uint8").resize(size, BICUBIC)
    return _by_strips(size, lambda box: _image(_stretched(picture, size, box), span, number_type))


def with_change(
    original: Image.Image, change: np.ndarray, spans: tuple[Span, Span | None], number_type: str
) -> Image.Image:
    """`original` plus the enlarged difference of two squares, from one span into another."""

    def strip(box: Box) -> Image.Image:
        levels = _levels(original, box, spans[0])
        levels = levels.round() if spans[1] is None else levels
        return _image(levels + _stretched(change, original.size, box), spans[1], number_type)

    return _by_strips(original.size, strip)


def image_of(values: np.ndarray) -> Image.Image:
    """From (height, width, channels). Signed 16-bit values keep their bytes, as unsigned ones."""
    values = values.view("uint16") if values.dtype == np.int16 else values
    return Image.fromarray(values[..., 0] if values.shape[2] == 1 else values)


def _on_white(image: Image.Image) -> Image.Image:
    white = Image.new("RGBA", image.size, "white")
    return Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")


def _by_strips(size: tuple[int, int], make: Callable[[Box], Image.Image]) -> Image.Image:
    boxes = strips(size)
    first = make(next(boxes))
    if first.size == size:
        return first
    whole = Image.new(first.mode, size)
    whole.paste(first)
    for box in boxes:
        whole.paste(make(box), box)
    return whole


def _levels(image: Image.Image, box: Box, span: Span) -> np.ndarray:
    """A strip as (height, width, channels) floats, on which black is 0 and white 255."""
    values = np.atleast_3d(np.asarray(image.crop(box)))
    if not is_deep(image):
        return values.astype(np.float32)
    return (values.astype(float) - span[0]) * (255 / ((span[1] - span[0]) or 1))


def _stretched(picture: np.ndarray, size: tuple[int, int], box: Box) -> np.ndarray:
    """One strip of a square that is enlarged to `size`, as floats."""
    height, width = picture.shape[:2]
    part = (0, box[1] * height / size[1], width, box[3] * height / size[1])
    bands = (Image.fromarray(np.ascontiguousarray(b, "f4")) for b in picture.transpose(2, 0, 1))
    return np.dstack(
        [np.asarray(b.resize((size[0], box[3] - box[1]), BICUBIC, part)) for b in bands]
    )


def _image(levels: np.ndarray, span: Span | None, number_type: str) -> Image.Image:
    """The inverse of `_levels`."""
    values = levels.clip(0, 255)
    if span is not None:
        grey = values @ LUMA if values.shape[2] == 3 else values.astype(float)
        values = (span[0] + grey * ((span[1] - span[0]) / 255)).clip(*span)
    return image_of((values if number_type == "float32" else values.round()).astype(number_type))
