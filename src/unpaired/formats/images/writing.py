"""A picture's file, in the format of its name and with its input's metadata."""

import re
import zlib
from base64 import b64decode
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import tifffile
from PIL import Image, PngImagePlugin
from PIL.ExifTags import Base as Tag

from unpaired.formats.images import depth, pixels, profiles
from unpaired.formats.images.metadata import ASCII, BYTE, Metadata
from unpaired.formats.images.photo import Photo
from unpaired.formats.images.reading import formats

# The formats that are written with alpha, all that are written, and those that hold a profile.
WITH_ALPHA = ("AVIF", "DDS", "GIF", "JPEG2000", "PNG", "QOI", "SGI", "TGA", "TIFF", "WEBP")
WRITTEN = (*WITH_ALPHA, "BMP", "DIB", "JPEG", "MPO", "PCX", "PPM")
WITH_PROFILE = ("AVIF", "JPEG", "MPO", "PNG", "TIFF", "WEBP")
DEEP_GREY = {"uint16": ("PPM", "JPEG2000"), "float32": ("PPM",)}
LOSSLESS_TIFF = (5, 8, 32773, 32946, 34925, 50000)  # LZW, Deflate, PackBits, LZMA and Zstandard.
QUICK_PNG_PIXELS = 2**22  # Beyond this, the usual compression would take as long as the mapping.
RESOLUTION = (Tag.XResolution, Tag.YResolution, Tag.ResolutionUnit)
IPTC = 0x0404  # The one of a JPEG's Photoshop resources that holds captions and credits.
POINTERS = {34665: "ExifTag", 34853: "GPSTag"}  # tifffile takes these only by name.


def ending_for(name: Path, photo: Photo) -> str:
    """What to add to a name whose own format cannot be written, or cannot hold the picture."""
    own, number_type = formats()[name.suffix.lower()], photo.values.dtype.name
    if number_type == "uint8":
        return "" if own in (WRITTEN if photo.alpha is None else WITH_ALPHA) else ".png"
    plain_grey = photo.values.shape[2] == 1 and photo.alpha is None
    able = ("TIFF", *DEEP_GREY.get(number_type, ()) * plain_grey)
    return "" if own in able or (own, number_type) == ("PNG", "uint16") else ".tif"


def write(path: Path, photo: Photo, metadata: Metadata) -> None:
    """The inverse of `read`, for a name to which `ending_for` adds nothing."""
    name, values = formats()[path.suffix.lower()], photo.values
    if name not in WITH_PROFILE:
        profiles.convert(values, metadata.profile, "")
    lacks_grey = name == "QOI" or (name in ("GIF", "SGI") and photo.alpha is not None)
    is_rgb = metadata.profile and profiles.channels(metadata.profile) == 3
    if values.shape[2] == 1 and values.dtype == np.uint8 and (lacks_grey or is_rgb):
        values = values.repeat(3, axis=2)
    if profiles.channels(metadata.profile) != values.shape[2]:
        metadata.profile = ""
    path.parent.mkdir(parents=True, exist_ok=True)
    values = _joined(values, photo.alpha)
    if name == "TIFF":
        return _write_tiff(path, values, metadata)
    options = metadata.options | _encoding(name, photo.size, metadata)
    options |= {"icc_profile": b64decode(metadata.profile), "exif": metadata.exif_block()}
    if name != "PNG" or values.dtype == np.uint8 or values.shape[2] == 1:
        return pixels.image_of(values).save(path, name, **options)
    # Pillow writes no 16-bit colour, so it gives only the chunks between the header and the pixels.
    encoded = memoryview(imagecodecs.png_encode(values, level=1, filter=imagecodecs.PNG.FILTER.SUB))
    with path.open("wb") as file:
        file.write(encoded[:33])
        for kind, data, _ in PngImagePlugin.getchunks(Image.new("L", (1, 1)), **options)[1:-2]:
            PngImagePlugin.putchunk(file, kind, data)
        file.write(encoded[33:])


def _joined(values: np.ndarray, more: np.ndarray | None) -> np.ndarray:
    """With more channels, such as alpha, which are rescaled if their type differs."""
    if more is not None and more.dtype != values.dtype:
        more = more * (depth.opaque(values.dtype) / depth.opaque(more.dtype))
        more = (more if values.dtype.kind == "f" else more.round()).astype(values.dtype)
    return values if more is None else np.dstack([values, more])


def _encoding(name: str, size: tuple[int, int], metadata: Metadata) -> dict[str, Any]:
    """Pillow's options for one format."""
    if name == "PNG":
        chunks = PngImagePlugin.PngInfo()
        for key, text in metadata.options.get("text", {}).items():
            if not key.startswith(("XML:com.adobe.xmp", "Raw profile", "exif")):  # With previews.
                chunks.add_text(key, text)
        if xmp := metadata.options.get("xmp"):
            chunks.add_itxt("XML:com.adobe.xmp", xmp)
        quick = size[0] * size[1] > QUICK_PNG_PIXELS
        return {"pnginfo": chunks, "compress_type": zlib.Z_RLE if quick else -1}
    if name == "AVIF":
        return {"quality": 100, "subsampling": "4:4:4"}
    if iptc := metadata.options.get("photoshop", {}).get(IPTC):
        body = b"Photoshop 3.0\08BIM\4\4\0\0" + len(iptc).to_bytes(4) + iptc + bytes(len(iptc) % 2)
        return {"quality": 95, "extra": b"\xff\xed" + (len(body) + 2).to_bytes(2) + body}
    return {"quality": 95, "exact": True}


def _write_tiff(path: Path, values: np.ndarray, metadata: Metadata) -> None:
    is_colour, kinds = values.shape[2] > 2, ["unassalpha"] * (1 - values.shape[2] % 2)
    values = _joined(values, metadata.extra)
    kinds += ["unspecified"] * (0 if metadata.extra is None else metadata.extra.shape[2])
    values = values[..., 0] if values.shape[2] == 1 else values
    # tifffile writes no EXIF directories, so they go between its header and its first page.
    tags, directories = metadata.directories(8)
    resolution = {tag: tags.pop(tag) for tag in RESOLUTION if tag in tags}
    _, description = tags.pop(Tag.ImageDescription, (ASCII, b""))
    if xmp := metadata.options.get("xmp"):
        tags[Tag.XMLPacket] = BYTE, xmp
    extra = [(POINTERS.get(tag, tag), kind, None, data, True) for tag, (kind, data) in tags.items()]
    with tifffile.TiffWriter(path, byteorder=metadata.byte_order, ome=False) as writer:
        writer.filehandle.write(directories)
        writer.write(
            values,
            photometric="rgb" if is_colour else "minisblack",
            planarconfig="contig",
            extrasamples=kinds,
            compression=metadata.compression if metadata.compression in LOSSLESS_TIFF else None,
            iccprofile=b64decode(metadata.profile) or None,
            description=_described(description, values) or None,
            resolution=metadata.options.get("dpi"),
            resolutionunit="inch" if resolution or "dpi" in metadata.options else None,
            software=False,
            metadata=None,
            extratags=extra,
        )
    with tifffile.TiffFile(path, mode="r+") as tiff:  # It has written these tags by itself.
        for tag, (kind, value) in resolution.items():
            tiff.pages.first.tags[tag].overwrite(value, dtype=kind)


def _described(description: bytes, values: np.ndarray) -> bytes:
    """A description by ImageJ, OME or tifffile, made true of the output's values."""
    channels = np.atleast_3d(values).shape[2]
    ome_type = {"float32": "float", "float64": "double"}.get(values.dtype.name, values.dtype.name)
    changes = {
        r"\n(min|max)=.*": "",  # The range that ImageJ displays.
        r'(<(\w+:)?Pixels\b[^>]*\s(Pixel)?Type=")\w+': rf"\g<1>{ome_type}",
        r'\bSignificantBits="\d+': f'SignificantBits="{8 * values.itemsize}',
        r'"shape": \[[\d, ]*\](, "axes": "\w+")?': f'"shape": {list(values.shape)}',
    }
    if bool(re.search(rb'SamplesPerPixel="[34]', description)) != (channels > 2):
        changes[r'\b(SizeC|SamplesPerPixel)="\d+'] = rf'\1="{channels}'
    for pattern, change in changes.items():
        description = re.sub(pattern.encode(), change.encode(), description)
    return description.rstrip(b"\0")
