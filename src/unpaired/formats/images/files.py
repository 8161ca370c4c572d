"""One picture's file: reading it upright, and writing another like it."""

import io
import re
import struct
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageOps

from unpaired.core.errors import InputError
from unpaired.core.limits import MOST_PIXELS
from unpaired.formats.images import deep_colour, pixels

TAGS = ExifTags.Base
# Pillow knows these by name, but needs another program to read them.
UNREAD = ("BUFR", "EPS", "GRIB", "HDF5", "IPTC", "MPEG", "WMF")
# It writes these at any size, in grey or in colour.
WRITTEN = (
    *("AVIF", "BMP", "DDS", "DIB", "GIF", "JPEG", "JPEG2000", "MPO"),
    *("PCX", "PNG", "PPM", "QOI", "SGI", "TGA", "TIFF", "WEBP"),
)
DEEP = {"uint16": ("TIFF", "PNG", "PPM", "JPEG2000"), "float32": ("TIFF", "PPM")}
# Over 8 bits for the first channel: in JPEG 2000's SIZ segment, and in AVIF's `pixi` box.
DEPTH_IN_HEADER = {
    "JPEG2000": rb"\xff\x4f\xff\x51.{38}[\x08-\x1f]",
    "AVIF": rb"pixi\0{4}[\1-\4][\x09-\x10]",
}
LOSSLESS_TIFF = ("tiff_lzw", "tiff_adobe_deflate", "packbits")
QUICK_PNG_PIXELS = 2**22  # Beyond this, the usual compression would take as long as the mapping.
DAMAGE = (OSError, SyntaxError, ValueError, EOFError, IndexError, RuntimeError, struct.error)


@dataclass(frozen=True)
class Facts:
    """What an output keeps of its input. `size` is the upright width and height."""

    size: tuple[int, int]
    number_type: str
    profile: bytes | None
    lossless: bool
    compression: str | None


@cache
def _formats() -> dict[str, str]:
    """Pillow's name for the format of each ending that it reads."""
    known = Image.registered_extensions().items()
    return {e: name for e, name in known if name in (*Image.OPEN, "MPO") and name not in UNREAD}


@contextmanager
def _open(path: Path) -> Iterator[Image.Image]:
    """Given a name, Pillow maps a grey TIFF into memory, and then scrambles one that is rotated."""
    _formats()
    with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
        yield Image.open(file, formats=[name for name in Image.ID if name not in UNREAD])


def is_picture(path: Path) -> bool:
    """By its ending. Other programs use the rare ones too, such as `.fit`, so those are opened."""
    name = _formats().get(path.suffix.lower())
    if name is None or name in WRITTEN:
        return name is not None
    try:
        with _open(path):
            return True
    except Image.UnidentifiedImageError:
        return False
    except (*DAMAGE, Image.DecompressionBombError):
        return True  # Reading it will say what is wrong.


def read(path: Path, warn: Callable[..., None], side: int = 0) -> tuple[Image.Image, Facts]:
    """The upright picture, as `pixels.plain` gives it. A JPEG may shrink towards `side` pixels."""
    with _upright(path, warn, side) as (image, facts):
        return pixels.plain(image), facts


def read_whole(
    path: Path, warn: Callable[..., None]
) -> tuple[np.ndarray, np.ndarray | None, Facts]:
    """The upright picture's (height, width, 1 or 3) values at their own depth, and its alpha."""
    with _upright(path, warn, whole=True) as (image, facts), _open(path) as again:
        if deep_colour.holds(again):
            values = np.asarray(image).astype("u2") << 8 | deep_colour.low_bytes(again)
            facts = replace(facts, number_type="uint16")
        elif image.has_transparency_data and not pixels.is_deep(image):
            values = np.asarray(image.convert("LA" if image.mode in ("1", "L", "LA") else "RGBA"))
        else:
            plain = image.convert("L") if image.mode == "1" else pixels.plain(image)
            values = np.atleast_3d(np.asarray(plain))
    if values.shape[2] in (1, 3):
        return values, None, facts
    return values[..., :-1], values[..., -1], facts


@contextmanager
def _upright(
    path: Path, warn: Callable[..., None], side: int = 0, *, whole: bool = False
) -> Iterator[tuple[Image.Image, Facts]]:
    try:
        with _open(path) as image:
            if image.width * image.height > MOST_PIXELS:
                raise Image.DecompressionBombError
            if image.format not in ("MPO", "PSD") and getattr(image, "n_frames", 1) > 1:
                raise InputError(f"{path}: has several pages or frames. Save each as its own file.")
            if _is_cut_to_bytes(image, path) and not (whole and deep_colour.holds(image)):
                warn("%s: 16-bit colour is read at 8 bits, here and in any like it", path)
            number_type, stored = _number_type(image), image.size
            if side:
                image.draft(None, (side, side))
            shrunk = image.size != stored
            turned = image.getexif().get(TAGS.Orientation) in (5, 6, 7, 8)
            ImageOps.exif_transpose(image, in_place=True)
            size = (stored[::-1] if turned else stored) if shrunk else image.size
            lossless = image.format != "JPEG" and not _is_lossy_webp(image, path)
            profile, compression = map(image.info.get, ("icc_profile", "compression"))
            yield image, Facts(size, number_type, profile, lossless, compression)
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(f"{path}: over the limit of {MOST_PIXELS} pixels. Shrink it.") from None
    except Image.UnidentifiedImageError:
        raise InputError(
            f"{path}: cannot read this image, which is damaged or of a kind that Pillow does not "
            "know. Save it as PNG or TIFF, in 8-bit colour or up to 32-bit grey, or remove it."
        ) from None
    except DAMAGE as error:
        raise InputError(
            f"{path}: cannot read this image ({error}). Replace or remove it."
        ) from None


def ending_for(name: Path, number_type: str) -> str:
    """What to add to a name whose own format cannot be written, or not with such numbers."""
    if number_type == "uint8":
        return "" if _formats()[name.suffix.lower()] in WRITTEN else ".png"
    return "" if _formats()[name.suffix.lower()] in DEEP.get(number_type, ("TIFF",)) else ".tif"


def write_whole(path: Path, values: np.ndarray, alpha: np.ndarray | None, facts: Facts) -> None:
    """The inverse of `read_whole`."""
    values = values if alpha is None else np.dstack([values, alpha])
    if values.dtype == np.uint8 or values.shape[2] == 1:
        write(path, pixels.image_of(values), facts, values.dtype.name)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        deep_colour.write(path, _formats()[path.suffix.lower()], values, facts.profile)


def write(path: Path, image: Image.Image, facts: Facts, number_type: str) -> None:
    name, options = _formats()[path.suffix.lower()], dict[str, Any]()
    if name in ("JPEG", "MPO", "WEBP"):
        options = {"quality": 95, "lossless": facts.lossless, "exact": True}
    elif name == "AVIF":
        options = {"quality": 100, "subsampling": "4:4:4"}
    elif name == "PNG" and image.width * image.height > QUICK_PNG_PIXELS:
        options["compress_type"] = zlib.Z_RLE
    elif name == "TIFF":
        options["compression"] = facts.compression if facts.compression in LOSSLESS_TIFF else "raw"
        if number_type == "int16":  # Pillow has no mode for them, so the tag says what they are.
            options = {"compression": "raw", "tiffinfo": {TAGS.SampleFormat: 2}}
    space = facts.profile[16:20] if isinstance(facts.profile, bytes) else None
    if image.mode in ("L", "LA") and (name == "QOI" or space == b"RGB "):
        image = image.convert(image.mode.replace("L", "RGB"))
    options["icc_profile"] = (
        facts.profile if space == (b"RGB " if "RGB" in image.mode else b"GRAY") else None
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, name, **options)


def _bits(image: Image.Image) -> tuple[int, ...]:
    return tuple(getattr(image, "tag_v2", {}).get(TAGS.BitsPerSample, ()))


def _number_type(image: Image.Image) -> str:
    if image.mode == "I" and image.format != "PPM":
        return "int16" if _bits(image) == (16,) else "int32"
    return {"I": "uint16", "F": "float32"}.get(image.mode[0], "uint8")


def _is_cut_to_bytes(image: Image.Image, path: Path) -> bool:
    """Whether its colours have more than the 8 bits that Pillow gives, which it does not say."""
    tiles = getattr(image, "tile", [])
    if image.mode not in ("RGB", "RGBA", "LA", "CMYK"):
        return False
    if image.format in DEPTH_IN_HEADER:
        with path.open("rb") as file:
            return bool(re.search(DEPTH_IN_HEADER[image.format], file.read(2**16), re.DOTALL))
    if image.format == "PPM":  # The last argument of its decoder is the largest value.
        return isinstance(tiles[0].args, tuple) and tiles[0].args[-1] > 255
    return 16 in _bits(image) or (image.format != "BMP" and ";16" in str(tiles))


def _is_lossy_webp(image: Image.Image, path: Path) -> bool:
    """Pillow does not say, but the name of the chunk that holds the pixels does."""
    if image.format != "WEBP":
        return False
    with path.open("rb") as file:
        file.seek(12)
        while (chunk := file.read(8)) and not chunk.startswith((b"VP8 ", b"VP8L")):
            length = int.from_bytes(chunk[4:], "little")
            file.seek(length + length % 2, io.SEEK_CUR)
    return not chunk.startswith(b"VP8L")
