"""A picture's file as upright values at their own depth: by tifffile, imagecodecs or Pillow."""

import io
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
import tifffile
from PIL import Image, ImageCms, TiffImagePlugin
from PIL.ExifTags import Base as Tag
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from unpaired.core.errors import InputError
from unpaired.core.limits import MOST_PIXELS
from unpaired.formats.images import depth, pixels
from unpaired.formats.images.metadata import BAD_TAG, Metadata

# Pillow knows these by name, but needs another program to read them.
UNREAD = ("BUFR", "EPS", "GRIB", "HDF5", "IPTC", "MPEG", "WMF")
DAMAGE = (*BAD_TAG, EOFError, ArithmeticError, RuntimeError, ImageCms.PyCMSError)
# For each EXIF orientation: whether to swap the axes, and then the steps along them.
UPRIGHT = {2: (0, 1, -1), 3: (0, -1, -1), 4: (0, -1, 1), 5: (1, 1, 1), 6: (1, 1, -1)}
UPRIGHT |= {7: (1, -1, -1), 8: (1, -1, 1)}
# Where a header counts over 8 bits (the SIZ segment, the `pixi` box), and how many it leaves out.
DEEP_CODECS: dict[str, tuple[bytes, int, Callable[..., np.ndarray]]] = {
    "JPEG2000": (rb"\xff\x4f\xff\x51.{38}([\x08-\x0f])", 1, imagecodecs.jpeg2k_decode),
    "AVIF": (rb"pixi\0{4}[\1-\4]([\x09-\x10])", 0, imagecodecs.avif_decode),
}


@cache
def formats() -> dict[str, str]:
    """Pillow's name for the format of each ending that it reads."""
    known = Image.registered_extensions().items()
    return {e: name for e, name in known if name in (*Image.OPEN, "MPO") and name not in UNREAD}


def identify(file: BinaryIO) -> Image.Image:
    """Open a file as whichever of the `formats` it holds."""
    Image.init()
    return Image.open(file, formats=[name for name in Image.ID if name not in UNREAD])


def read(path: Path, side: int = 0) -> tuple[np.ndarray, np.ndarray | None, Metadata]:
    """The (height, width, 1 or 3) values, the (height, width) alpha if any, and all else.

    A JPEG may be read smaller, down to `side` pixels, which is much quicker.
    """
    try:
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
            if file.peek(4)[:4] in TiffImagePlugin.PREFIXES:
                values, metadata = _read_tiff(file, path)
            else:
                values, metadata = _read_other(identify(file), path, side)
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(f"{path}: over the limit of {MOST_PIXELS} pixels. Shrink it.") from None
    except DAMAGE as error:
        unknown = isinstance(error, Image.UnidentifiedImageError)
        cause = "it is damaged, or of an unknown kind" if unknown else error
        raise InputError(
            f"{path}: cannot read this image ({cause}). Save it again as PNG or TIFF, or remove it."
        ) from None
    if values.shape[2] in (1, 3):
        return values, None, metadata
    return values[..., :-1], values[..., -1], metadata


def _read_other(image: Image.Image, path: Path, side: int) -> tuple[np.ndarray, Metadata]:
    # The other frames of MPO are previews, and those of PSD are layers.
    _check(path, image.size, 1 if image.format in ("MPO", "PSD") else getattr(image, "n_frames", 1))
    metadata = Metadata(image.size)
    if side:
        image.draft(None, (side, side))
    values = _deep(image, path)
    if values is None:
        values = _decoded(image)
    info, orientation = image.info, 1
    metadata.options = {key: info[key] for key in ("dpi", "comment", "photoshop") if key in info}
    metadata.options["text"] = getattr(image, "text", {})
    with suppress(*BAD_TAG):
        orientation = _number(image.getexif().get(Tag.Orientation, 1))
    with suppress(*BAD_TAG):
        metadata.read_tags(image.getexif().fp)
    if image.format in ("JPEG", "MPO") and not info.get("jfif_unit"):
        metadata.options.pop("dpi", None)  # It is in the EXIF, or else Pillow made it up.
    if image.format == "WEBP":  # Pillow does not say, but the name of the pixels' chunk does.
        metadata.options["lossless"] = b"VP8L" in path.read_bytes()
    metadata.take(info.get("icc_profile"), info.get("xmp"), sideways=5 <= orientation <= 8)
    image.close()
    return _upright(values, orientation), metadata


def _read_tiff(file: BinaryIO, path: Path) -> tuple[np.ndarray, Metadata]:
    with tifffile.TiffFile(file) as tiff:
        pages = [own.aspage() for top in tiff.pages for own in (top, *(top.aspage().pages or ()))]
        if not pages:
            raise Image.UnidentifiedImageError
        page = max(pages, key=lambda page: page.imagewidth * page.imagelength)
        size = page.imagewidth, page.imagelength
        count = sum(other is page or not _is_preview(other, size) for other in pages)
        stacked = (tiff.imagej_metadata or {}).get("images", 1)  # A large stack has one page.
        _check(path, size, max(count, page.imagedepth, stacked))
        metadata = Metadata(size, compression=page.compression)
        metadata.read_tags(file, page.offset)
        orientation = _number(page.tags.valueof("Orientation", 1))
        metadata.take(page.iccprofile, page.tags.valueof("XMP"), sideways=5 <= orientation <= 8)
        if page.photometric > PHOTOMETRIC.RGB or page.bitspersample < 8:
            if page.bitspersample > 8:
                raise _too_deep(path, "CMYK, Lab or the like")
            image = identify(file)  # A palette, CMYK or the like. Pillow turns it upright.
            image.seek(page.index)
            return _decoded(image), metadata
        values = page.asarray(squeeze=False)[:, 0].transpose(1, 2, 0, 3)  # Planes go last.
    values = _upright(values.reshape(size[1], size[0], -1), orientation)
    values = values.astype("f4") if values.dtype == np.float16 else values
    colours = 3 if page.photometric == PHOTOMETRIC.RGB else 1
    # With no word on it, the channel after the colours is alpha.
    kind = (*page.extrasamples, EXTRASAMPLE.UNASSALPHA)[0]
    used = colours + (kind != EXTRASAMPLE.UNSPECIFIED)
    if values.shape[2] > used:
        if colours == 1:
            raise InputError(f"{path}: has several grey channels. Save each as its own file.")
        values, metadata.extra = values[..., :used], values[..., used:].copy()
    if kind == EXTRASAMPLE.ASSOCALPHA:  # The colours were multiplied by it.
        white, alpha = depth.opaque(values.dtype), values[..., -1:]
        straight = values[..., :-1] * (white / np.where(alpha, alpha, white))
        values[..., :-1] = (straight + 0.5 * (white > 1)).clip(None, white)
    if page.tags.valueof("PhotometricInterpretation") == PHOTOMETRIC.MINISWHITE:
        white = {"u": 2**page.bitspersample - 1, "i": -1, "f": 1}[values.dtype.kind]
        values[..., 0] = white - values[..., 0]
    if colours == 3 and 8 < page.bitspersample < 16:
        values = _to_16_bits(values, 2**page.bitspersample - 1)
    return values, metadata


def _is_preview(page: tifffile.TiffPage, size: tuple[int, int]) -> bool:
    """Whether it is marked as one, or is far smaller than the picture."""
    small = 2 * page.imagewidth <= size[0] and 2 * page.imagelength <= size[1]
    return page.is_reduced or small


def _check(path: Path, size: tuple[int, int], frames: int) -> None:
    if size[0] * size[1] > MOST_PIXELS:
        raise Image.DecompressionBombError
    if frames > 1:
        raise InputError(f"{path}: has several pages or frames. Save each as its own file.")


def _decoded(image: Image.Image) -> np.ndarray:
    """What Pillow reads, as grey or RGB and perhaps alpha."""
    image.load()
    if image.mode == "LAB" or (image.mode == "CMYK" and image.info.get("icc_profile")):
        own = io.BytesIO(image.info["icc_profile"]) if image.mode == "CMYK" else None
        both = own or ImageCms.createProfile("LAB"), ImageCms.createProfile("sRGB")
        image = ImageCms.buildTransform(*both, image.mode, "RGB").apply(image)
    if image.mode[0] in "IF":  # Pillow reads a PGM's 16 bits as 32.
        is_short = ";16" in image.mode or (image.mode, image.format) == ("I", "PPM")
        return np.atleast_3d(np.array(image, "u2" if is_short else None))
    palette = np.reshape(image.getpalette() or [], (-1, 3))
    is_grey = image.mode in ("1", "L", "LA", "P", "PA") and (palette == palette[:, :1]).all()
    mode = ("L" if is_grey else "RGB") + "A" * image.has_transparency_data
    values = np.empty((image.height, image.width, len(mode)), np.uint8)
    for box in pixels.strips(image.size):
        values[pixels.slices(box)] = pixels.values_of(image.crop(box).convert(mode))
    return values


def _deep(image: Image.Image, path: Path) -> np.ndarray | None:
    """Values of 16 bits, if the file has more than 8 and Pillow would give only 8."""
    if image.mode[0] in "IF" and "transparency" not in image.info:
        return None
    tiles = getattr(image, "tile", [])
    if image.format == "PNG" and ";16" in tiles[0].args:
        return imagecodecs.png_decode(path.read_bytes())
    if image.format == "SGI" and path.read_bytes()[3] > 1:  # The bytes of each value.
        raise _too_deep(path, "SGI")
    if image.format == "PPM" and isinstance(tiles[0].args, tuple) and tiles[0].args[-1] > 255:
        if tiles[0].codec_name == "ppm_plain" or image.mode != "RGB":
            raise _too_deep(path, "this kind of PPM")
        values = np.fromfile(path, ">u2", 3 * image.width * image.height, offset=tiles[0].offset)
        return _to_16_bits(values.reshape(image.height, image.width, 3), tiles[0].args[-1])
    if image.format in DEEP_CODECS:
        header, uncounted, decode = DEEP_CODECS[image.format]
        if found := re.search(header, (data := path.read_bytes())[: 2**16], re.DOTALL):
            if image.mode == "CMYK":
                raise _too_deep(path, "CMYK")
            return _to_16_bits(decode(data), 2 ** (ord(found[1]) + uncounted) - 1)
    return None


def _too_deep(path: Path, kind: str) -> InputError:
    return InputError(
        f"{path}: {kind} is read only at 8 bits, and this has more. Convert it to RGB or grey, "
        "and save it as PNG or TIFF."
    )


def _to_16_bits(values: np.ndarray, white: int) -> np.ndarray:
    return np.atleast_3d(values * np.float32(65535 / white)).round().astype(np.uint16)


def _number(tag: Any) -> int:
    """A tag's value, which a careless program may have stored as a byte, text or a list."""
    return int(tag[0] if isinstance(tag, bytes | tuple) else tag)


def _upright(values: np.ndarray, orientation: int) -> np.ndarray:
    swapped, down, across = UPRIGHT.get(orientation, (0, 1, 1))
    # Whole pixels are copied several times faster than their channels.
    whole = np.ascontiguousarray(values).view(f"V{values[0, 0].nbytes}")
    return np.ascontiguousarray(whole.swapaxes(0, swapped)[::down, ::across]).view(values.dtype)
