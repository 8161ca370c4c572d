import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from unpaired import InputError
from unpaired.data import images

ORANGE = Image.new("RGB", (8, 6), (255, 102, 0))


def colour(path):
    return images.read(Path(path)).getpixel((0, 0))


def png(width, height, depth, rows=b""):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = struct.pack(">IIBBBBB", width, height, depth, 2, 0, 0, 0)
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", header)
        + chunk(b"IDAT", zlib.compress(rows))
        + chunk(b"IEND", b"")
    )


def test_every_format_is_found_and_clutter_is_passed_over(folder):
    names = ["a.PNG", "a.jpeg", "b.webp", "sub/ç 猫.tiff", "z.bmp"]
    Path("sub").mkdir()
    for name in names:
        ORANGE.save(name)
    for name in (".DS_Store", "Thumbs.db", "._a.PNG", "notes.txt"):
        Path(name).write_text("junk")
    assert images.find(folder) == list(map(Path, names))
    assert np.allclose(images.read_all(folder, images.find(folder), 4), (255, 102, 0), atol=4)


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        (ORANGE.convert("CMYK"), (255, 102, 0)),
        (ORANGE.convert("P"), (255, 102, 0)),
        (Image.new("L", (2, 2), 70), (70, 70, 70)),
        (Image.new("RGBA", (2, 2), (9, 9, 9, 0)), (255, 255, 255)),
        (Image.fromarray(np.full((2, 2), 100 * 257, np.uint16)), (100, 100, 100)),
    ],
)
def test_modes_become_rgb(image, expected):
    image.save("a.tiff")
    assert colour("a.tiff") == expected


def test_exif_rotation_is_applied():
    exif = Image.Exif()
    exif[0x0112] = 6
    ORANGE.save("a.jpg", exif=exif)
    assert images.read(Path("a.jpg")).size == (6, 8)


def test_the_loss_of_16_bit_colour_is_named(caplog):
    Path("a.png").write_bytes(png(1, 1, 16, b"\0" + b"\x80\x00" * 3))
    assert colour("a.png") == (128, 128, 128) and "16-bit colour" in caplog.text


def test_what_cannot_be_read_whole_is_an_error(random):
    ORANGE.save("pages.tiff", save_all=True, append_images=[ORANGE])
    Image.fromarray(random.integers(0, 255, (64, 64, 3), np.uint8)).save("cut.jpg")
    Path("cut.jpg").write_bytes(Path("cut.jpg").read_bytes()[:1500])
    Path("huge.png").write_bytes(png(100_000, 100_000, 8))
    for name, cause in (
        ("pages.tiff", "several pages"),
        ("cut.jpg", "truncated"),
        ("huge.png", "pixels"),
    ):
        with pytest.raises(InputError, match=f"{name}.*{cause}"):
            colour(name)
    Path("empty").mkdir()
    with pytest.raises(InputError, match="no images"):
        images.find(Path("empty"))


def test_adding_a_change_keeps_the_detail(random):
    original = random.integers(0, 200, (30, 50, 3), np.uint8)
    before = np.full((4, 4, 3), 90, np.uint8)
    assert (
        np.asarray(images.add_change(Image.fromarray(original), before, before + 20))
        == original + 20
    ).all()
