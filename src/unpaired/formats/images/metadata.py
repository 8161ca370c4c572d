"""What a picture's file says beside its pixels, less all that would be untrue of an output.

EXIF is a TIFF file with no pixels. Its tags are copied as bytes, so each keeps its type.
"""

import re
import struct
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, Any, Literal

import numpy as np
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import ImageFileDirectory_v1

from unpaired.formats.images import profiles

Tags = dict[int, tuple[int, bytes]]  # Each tag's type and value.
TYPE_BYTES = dict(enumerate([1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8], 1))  # Later types hold offsets.
BYTE, ASCII, SHORT, LONG = 1, 2, 3, 4
BAD_TAG = (OSError, SyntaxError, ValueError, TypeError, AttributeError, LookupError, struct.error)
# Tags on how the input's pixels were stored, and those that hold previews or offsets.
STALE_TAGS = {
    *range(254, 267), 273, 274, *range(277, 282), 284, *range(288, 294), 301, *range(317, 343),
    347, 400, *range(512, 531), 532, 32997, 32998, 34412, 37724, 42112, Tag.XMLPacket,
    Tag.MakerNote, Tag.ImageResources, Tag.InterColorProfile, IFD.Exif, IFD.GPSInfo, IFD.Interop,
}  # fmt: skip
STALE_XMP = rb"""(?s)tiff:Orientation=["']\d["']|<(tiff:Orientation|x[am]p:Thumbnails)\b.*?</\1>"""
ACROSS_AND_DOWN = ((Tag.XResolution, Tag.YResolution), (Tag.ExifImageWidth, Tag.ExifImageHeight))


@dataclass
class Metadata:
    """What an output keeps of its input's file.

    Attributes:
        size: the upright width and height, even if the picture was read smaller.
        exif: the EXIF or TIFF tags by their directory, where 0 is the main one.
        options: arguments for Pillow's `save`, such as `dpi` and `xmp`.
        compression: TIFF's code for it.
        extra: a TIFF's (height, width, n) channels that are neither colour nor alpha.
    """

    size: tuple[int, int]
    profile: str = ""
    exif: dict[int, Tags] = field(default_factory=dict)
    byte_order: Literal["<", ">"] = "<"
    options: dict[str, Any] = field(default_factory=dict)
    compression: int = 1
    extra: np.ndarray | None = None

    def read_tags(self, file: IO[bytes], offset: int | None = None, group: int = 0) -> None:
        """Take a directory of a TIFF file, by default the first, and those that it points to."""
        file.seek(0)
        head = file.read(8)
        self.byte_order = "<" if head.startswith(b"II") else ">"
        file.seek(offset or struct.unpack(f"{self.byte_order}I", head[4:])[0])
        # Pillow knows BigTIFF only by its little-endian header.
        header = b"II+\0" + bytes(12) if b"+" in head[:4] else b"II*\0" + bytes(4)
        (found := ImageFileDirectory_v1(header, head[:2])).load(file)
        kept = (tag for tag in found.keys() - STALE_TAGS if found.tagtype[tag] in TYPE_BYTES)
        tags = {tag: (found.tagtype[tag], found.tagdata[tag]) for tag in kept}
        if group != IFD.Interop:
            self.exif[group] = tags
        elif tags.get(Tag.InteropIndex) == (ASCII, b"R03\0"):  # Cameras embed no profile for it.
            self.profile = profiles.ADOBE_RGB
        for inner in {0: (IFD.Exif, IFD.GPSInfo), IFD.Exif: (IFD.Interop,)}.get(group, ()):
            with suppress(*BAD_TAG):
                self.read_tags(file, found[inner][0], inner)

    def take(self, profile: Any, xmp: Any, *, sideways: bool) -> None:
        """Add these, and make all that was read true of the upright picture."""
        if isinstance(profile, bytes) and profile[16:20] in (b"RGB ", b"GRAY"):
            self.profile = b64encode(profile).decode()
        if isinstance(xmp, bytes):
            self.options["xmp"] = re.sub(STALE_XMP, b"", xmp)
        if sideways:
            self.size = self.size[::-1]
            other: dict[int, int] = {
                a: b for pair in ACROSS_AND_DOWN for a, b in (pair, pair[::-1])
            }
            for group, tags in self.exif.items():
                self.exif[group] = {other.get(tag, tag): value for tag, value in tags.items()}
            if "dpi" in self.options:
                self.options["dpi"] = self.options["dpi"][::-1]

    def directories(self, offset: int) -> tuple[Tags, bytes]:
        """The main tags, and the directories to which they point, packed to lie at `offset`."""
        main, packed = dict(self.exif.get(0, {})), b""
        for group in sorted(self.exif.keys() - {0}):
            tags = dict(self.exif[group])
            if Tag.ColorSpace in tags:
                space = 1 if profiles.alike(self.profile, "") else 0xFFFF  # sRGB, or another.
                tags[Tag.ColorSpace] = SHORT, self._pack("H", space)
            main[group] = LONG, self._pack("I", offset + len(packed))
            packed += self._directory(tags, offset + len(packed))
        return main, packed

    def exif_block(self) -> bytes:
        """The tags as formats other than TIFF store them. Empty if there are none."""
        main, inner = self.directories(8 + len(self._directory(self.directories(0)[0], 0)))
        head = b"Exif\0\0" + (b"II" if self.byte_order == "<" else b"MM") + self._pack("HI", 42, 8)
        return head + self._directory(main, 8) + inner if main else b""

    def _directory(self, tags: Tags, offset: int) -> bytes:
        entries, values = self._pack("H", len(tags)), b""
        for tag, (kind, value) in sorted(tags.items()):
            count = len(value) // TYPE_BYTES[kind]
            if len(value) > 4:  # The entry holds its offset, and it follows the entries.
                place = self._pack("I", offset + 6 + 12 * len(tags) + len(values))
                value, values = place, values + value + bytes(len(value) % 2)
            entries += self._pack("HHI4s", tag, kind, count, value)
        return entries + bytes(4) + values

    def _pack(self, types: str, *values: int | bytes) -> bytes:
        return struct.pack(self.byte_order + types, *values)
