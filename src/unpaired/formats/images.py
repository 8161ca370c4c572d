"""Folders of images. Every picture becomes 8-bit RGB, upright, on white where it is transparent."""

import logging
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from unpaired.core.errors import InputError
from unpaired.core.limits import MOST_PIXELS

SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".bmp", ".gif")
TIFF_BITS_PER_SAMPLE = 258

log = logging.getLogger(__name__)


def find(folder: Path) -> list[Path]:
    """The visible pictures in and below `folder`, relative to it and sorted."""
    names = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    visible = [name for name in names if not any(part.startswith(".") for part in name.parts)]
    pictures = [name for name in visible if name.suffix.lower() in SUFFIXES]
    if not pictures:
        raise InputError(f"{folder}: no images. Their names must end in {', '.join(SUFFIXES)}.")
    endings = Counter(name.suffix.lower() for name in visible)
    for ending in {".heic", ".heif", ".avif", ".dcm", ".svg"} & set(endings):
        log.warning("%s: %d %s files are not read; convert them", folder, endings[ending], ending)
    return pictures


def read(path: Path) -> Image.Image:
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
            if image.width * image.height > MOST_PIXELS:
                raise InputError(f"{path}: over the limit of {MOST_PIXELS} pixels. Shrink it.")
            if image.format != "MPO" and getattr(image, "n_frames", 1) > 1:
                raise InputError(f"{path}: has several pages or frames. Save each as its own file.")
            if _is_deep_colour(image):
                log.warning("%s: 16-bit colour is read at 8 bits", path)
            return _to_rgb(ImageOps.exif_transpose(image), path)
    except InputError:
        raise
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(
            f"{path}: cannot read this image ({error}). Replace or remove it."
        ) from None


def square(image: Image.Image, size: int) -> np.ndarray:
    """The whole picture, squeezed to (size, size, 3)."""
    return np.asarray(image.resize((size, size), Image.Resampling.BICUBIC))


def typical_side(folder: Path) -> float:
    """The median of the shorter sides of up to 50 of the pictures."""
    names = find(folder)
    return float(
        np.median([min(read(folder / name).size) for name in names[:: len(names) // 50 + 1]])
    )


def with_channels(pictures: np.ndarray, channels: int) -> np.ndarray:
    """RGB pictures as they are, or as one channel of grey."""
    if channels == pictures.shape[-1]:
        return pictures
    return (pictures @ [[0.299], [0.587], [0.114]]).round().astype(np.uint8)


def channels_needed(*sets: np.ndarray) -> int:
    return 1 if all((pictures == pictures[..., :1]).all() for pictures in sets) else 3


def read_all(folder: Path, names: list[Path], size: int) -> np.ndarray:
    return np.stack([square(read(folder / name), size) for name in names])


def add_change(original: Image.Image, before: np.ndarray, after: np.ndarray) -> Image.Image:
    """`original` plus the difference of two decoded pictures, enlarged to its resolution."""
    change = after.astype(np.float32) - before
    bands = [
        Image.fromarray(np.ascontiguousarray(band)).resize(original.size, Image.Resampling.BICUBIC)
        for band in change.transpose(2, 0, 1)
    ]
    total = np.asarray(original) + np.dstack([np.asarray(band) for band in bands])
    return from_array(total.round().clip(0, 255).astype(np.uint8))


def from_array(picture: np.ndarray) -> Image.Image:
    """A picture of one channel or three."""
    return Image.fromarray(picture[..., 0] if picture.shape[-1] == 1 else picture)


def write(path: Path, image: Image.Image) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    lossy = path.suffix.lower() in (".jpg", ".jpeg", ".webp")
    image.save(path, None, **({"quality": 95} if lossy else {}))


def _is_deep_colour(image: Image.Image) -> bool:
    bits = getattr(image, "tag_v2", {}).get(TIFF_BITS_PER_SAMPLE, ())
    raw = str(getattr(image, "tile", ""))
    return image.mode in ("RGB", "RGBA", "LA") and (16 in bits or ";16" in raw)


def _to_rgb(image: Image.Image, path: Path) -> Image.Image:
    if image.mode[0] in "IF":
        values, top = np.asarray(image), 1 if image.mode == "F" else 65535
        if not (values.min() >= 0 and values.max() <= top):
            raise InputError(f"{path}: values lie outside 0 to {top}. Rescale it to 8 or 16 bits.")
        image = Image.fromarray((values * (255 / top)).round().astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")
