"""Colour of 16 bits in PNG and TIFF. Pillow reads only its high bytes, and writes none."""

import struct
import sys
import zlib
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, TiffImagePlugin

TAGS = ExifTags.Base
FORMATS = ("PNG", "TIFF")
OTHER_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}


def holds(image: Image.Image) -> bool:
    """Whether a file that is open, and not yet loaded, is one that `low_bytes` can read."""
    modes = {_arguments(tile)[0][:-1] for tile in getattr(image, "tile", [])}
    in_planes = getattr(image, "tag_v2", {}).get(TAGS.PlanarConfiguration) == 2
    return image.format in FORMATS and modes in ({"RGB;16"}, {"RGBA;16"}) and not in_planes


def low_bytes(image: Image.Image) -> np.ndarray:
    """The upright picture's other bytes, which its decoder gives if told the opposite order."""
    tiles = image.tile  # type: ignore[attr-defined]
    for number, tile in enumerate(tiles):
        mode, *rest = _arguments(tile)
        tiles[number] = tile._replace(args=(mode[:-1] + OTHER_ORDER[mode[-1]], *rest))
    ImageOps.exif_transpose(image, in_place=True)
    return np.asarray(image)


def write(path: Path, name: str, values: np.ndarray, profile: bytes | None) -> None:
    """Store (height, width, 3 or 4) numbers of 16 bits in the format `name`."""
    (_write_png if name == "PNG" else _write_tiff)(path, values, profile)


def _arguments(tile: tuple) -> tuple:
    return tile[3] if isinstance(tile[3], tuple) else (tile[3],)


def _write_png(path: Path, values: np.ndarray, profile: bytes | None) -> None:
    height, width, channels = values.shape
    lines = np.pad(values.astype(">u2").view("u1").reshape(height, -1), ((0, 0), (1, 0)))
    chunks = {b"IHDR": struct.pack(">2I5B", width, height, 16, {3: 2, 4: 6}[channels], 0, 0, 0)}
    if profile:
        chunks[b"iCCP"] = b"profile\0\0" + zlib.compress(profile)
    chunks |= {b"IDAT": zlib.compress(lines.tobytes(), 1), b"IEND": b""}
    with path.open("wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n")
        for kind, data in chunks.items():
            check = zlib.crc32(data, zlib.crc32(kind))
            file.writelines([len(data).to_bytes(4), kind, data, check.to_bytes(4)])


def _write_tiff(path: Path, values: np.ndarray, profile: bytes | None) -> None:
    height, width, channels = values.shape
    tags = TiffImagePlugin.ImageFileDirectory_v2()
    tags[TAGS.ImageWidth], tags[TAGS.ImageLength], tags[TAGS.RowsPerStrip] = width, height, height
    tags[TAGS.BitsPerSample], tags[TAGS.SamplesPerPixel] = (16,) * channels, channels
    tags[TAGS.Compression], tags[TAGS.PhotometricInterpretation] = 1, 2  # None, and RGB.
    tags[TAGS.StripOffsets], tags[TAGS.StripByteCounts] = 0, values.nbytes  # From the tags' end.
    if channels == 4:
        tags[TAGS.ExtraSamples] = 2  # Alpha, by which the colours are not multiplied.
    if profile:
        tags[TAGS.InterColorProfile] = profile
    with path.open("wb") as file:
        tags.save(file)
        values.astype("<u2", copy=False).tofile(file)
