import struct
import subprocess
import sys
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

from unpaired import InputError
from unpaired.formats import Layout, Rewriting, Selection, base, open_input
from unpaired.formats.images import agree_on_pictures

ORANGE = Image.new("RGB", (8, 6), (255, 102, 0))


@pytest.fixture(autouse=True)
def folders(folder):
    for name in "ab":
        Path(name).mkdir()


def sample(data="a", layout=None):
    given = open_input(data)
    return given.sample(given.adopt(layout) if layout else given.survey(), Selection(leading=99))


def rewrite(data="a", move=lambda x: x, layout=None, into=None, detail=False):
    given = open_input(data)
    layout = given.adopt(layout or given.survey())
    reconstruct = (lambda block: block.rows) if detail else None
    rewriting = Rewriting(layout, into or layout, lambda block: move(block.rows), reconstruct)
    return given.rewrite(rewriting, Path("out"))


def values(path):
    with Image.open(path) as image:
        return np.asarray(image)


def ramp(path, low, high, number_type):
    pixels = np.linspace(low, high, 64).reshape(8, 8).astype(number_type)
    tifffile.imwrite(path, pixels)
    return pixels


def empty_png(width, height):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", header)
        + chunk(b"IDAT", zlib.compress(b""))
        + chunk(b"IEND", b"")
    )


def test_every_format_is_read_and_written_and_clutter_is_counted(caplog):
    names = ["a.PNG", "a.jfif", "a.jp2", "a.jpeg", "a.ppm", "b.webp", "sub/ç 猫.tiff", "z.bmp"]
    Path("a/sub").mkdir()
    for name in names:
        ORANGE.save(f"a/{name}")
    for name in (".DS_Store", "Thumbs.db", "._a.PNG", "notes.txt", "run.fit", "x.h5"):
        Path("a", name).write_text("junk")
    found = sample()
    assert found.names == names and np.allclose(found.rows, (255, 102, 0), atol=4)
    assert caplog.text.count("6 files are passed over") == 1
    rewrite(move=lambda x: x[..., ::-1])
    for name in names:
        assert values(f"out/{name}").shape == (6, 8, 3)
        assert np.allclose(values(f"out/{name}"), (0, 102, 255), atol=4)


def test_linked_folders_are_read_once_and_loops_end(folder):
    for name in ("a/real", "far"):
        Path(name).mkdir()
    for name in ("a/real/1.png", "far/2.png", "b/other.png"):
        ORANGE.save(name)
    for link, target in {"a/copy": "a/real", "a/link": "far", "far/back": "a", "a/up": ""}.items():
        Path(link).symlink_to(folder / target)
    Path("a/self").symlink_to("self")
    assert sample().names == ["link/2.png", "real/1.png"]


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        (ORANGE.convert("CMYK"), (255, 102, 0)),
        (ORANGE.convert("P"), (255, 102, 0)),
        (Image.new("L", (2, 2), 70), (70, 70, 70)),
        (Image.new("RGBA", (2, 2), (9, 9, 9, 0)), (255, 255, 255)),
        (Image.fromarray(np.full((2, 2), 100 * 257, np.uint16)), (100, 100, 100)),
        (Image.new("F", (2, 2), 0.2), (51, 51, 51)),
    ],
)
def test_modes_become_rgb_for_a_model_of_format_1(image, expected):
    image.save("a/a.tiff")
    assert (sample(layout=Layout(size=2, channels=3)).rows == expected).all()


def test_one_colour_picture_among_many_makes_the_model_colour():
    for number in range(120):
        Image.new("RGB", (9, 7), (number,) * 3).save(f"a/{number}.jpg")
    grey = open_input("a").survey()
    ORANGE.save("a/77.jpg")
    colour = open_input("a").survey()
    assert (grey.channels, grey.size, colour.channels) == (1, 7, 3)
    agreed = agree_on_pictures(grey, colour.replace(size=5))
    assert [(layout.size, layout.channels) for layout in agreed] == [(5, 3)] * 2


@pytest.mark.parametrize("name", ["a.jpg", "a.tiff", "a.png"])
def test_exif_rotation_is_applied(name):
    exif, image = Image.Exif(), Image.new("L", (400, 300))
    exif[0x0112] = 6
    image.paste(255, (0, 0, 200, 300))
    image.save(f"a/{name}", exif=exif)
    rewrite(layout=open_input("a").survey().replace(size=8))
    found = values(f"out/{name}")
    assert found.shape == (400, 300) and found[:100].min() > 245 and found[300:].max() < 10


@pytest.mark.parametrize("detail", [False, True])
@pytest.mark.parametrize(
    ("source", "target", "mode"),
    [
        ((1000, 1400, "u2"), (3000, 3200, "u2"), "I;16"),
        ((1000, 1400, ">u2"), (-900, 300, "i2"), "I"),
        ((-(10**5), 10**6, "i4"), (3000, 3200, "u2"), "I"),
        ((-0.01, 0.02, "f4"), (-7.5, -7, "f4"), "F"),
        ((1000, 1400, "u2"), (0, 1, "f4"), "F"),
        ((0, 255, "u1"), (3000, 3200, "u2"), "I;16"),
        ((1000, 1400, "u2"), (0, 255, "u1"), "L"),
    ],
)
def test_deep_grey_is_read_in_its_own_range_and_written_in_the_targets(
    source, target, mode, detail
):
    ramp("a/x.tif", *source)
    expected = ramp("b/x.tif", *target)
    assert np.allclose(sample().rows.ravel(), np.linspace(0, 255, 64), atol=1.2)
    rewrite(into=open_input("b").survey(), detail=detail)
    with Image.open("out/x.tif") as image:
        assert image.mode == mode
    found, (low, high, _) = values("out/x.tif"), target
    assert np.allclose(found, expected, atol=(high - low) / 120, rtol=0)
    assert low <= found.min() and found.max() <= high


def test_a_hot_pixel_does_not_darken_the_rest(caplog):
    pixels = np.tile(np.arange(1000, 1100, dtype="u2"), (100, 1))
    pixels[0, 0] = 65535
    Image.fromarray(pixels).save("a/x.png")
    assert open_input("a").survey().span == (1000, 1100) and "clipped" in caplog.text


def test_values_beyond_a_models_range_are_named(caplog):
    ramp("a/x.tif", -5, 5, "f4")
    with pytest.raises(InputError, match="outside 0 to 1"):
        sample(layout=Layout(size=8, channels=1))
    sample(layout=Layout(size=8, channels=1, span=(0, 1), number_type="float32"))
    assert "-5 to 5 are clipped" in caplog.text


def test_two_inputs_never_share_an_output():
    Image.new("L", (8, 8), 0).save("a/x.jpg")
    Image.new("L", (8, 8), 255).save("a/x.jpg.tif")
    ramp("b/x.tif", 1000, 2000, "u2")
    rewrite(into=open_input("b").survey())
    found = {path.name: values(path).max() for path in Path("out").iterdir()}
    assert found == {"x.jpg.tif": 2000, "x.jpg.tif.tif": 1000}


def test_lossless_stays_lossless_and_profiles_are_kept(random):
    noise = random.integers(0, 256, (16, 16, 3), np.uint8)
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    names = ["x.webp", "x.png", "x.tif"]
    for name in names:
        Image.fromarray(noise).save(f"a/{name}", lossless=True, icc_profile=profile)
    Image.fromarray(noise).save("a/lossy.webp", icc_profile=profile)
    rewrite()
    for name in names:
        with Image.open(f"out/{name}") as image:
            assert (np.asarray(image) == noise).all() and image.info["icc_profile"] == profile
    assert b"VP8L" not in Path("out/lossy.webp").read_bytes()


def test_16_bit_colour_is_not_taken_for_grey_nor_hidden_colour_for_colour():
    tifffile.imwrite("a/x.tif", np.full((8, 8, 4), (9000, 2000, 500, 65535), "u2"))
    picture = Image.new("RGBA", (8, 8), (255, 0, 0, 0))
    picture.paste((9, 9, 9, 255), (2, 2, 6, 6))
    picture.save("b/x.png")
    assert [open_input(name).survey().channels for name in "ab"] == [3, 1]


def test_what_cannot_be_read_whole_fails_in_the_survey(random):
    ORANGE.save("pages.tiff", save_all=True, append_images=[ORANGE])
    Image.fromarray(random.integers(0, 255, (64, 64, 3), np.uint8)).save("cut.jpg")
    Path("cut.jpg").write_bytes(Path("cut.jpg").read_bytes()[:1500])
    Path("huge.png").write_bytes(empty_png(100_000, 100_000))
    Image.new("F", (2, 2), np.nan).save("nan.tif")
    ORANGE.save("a/good.png")
    causes = {"pages.tiff": "pages", "cut.jpg": "truncated", "huge.png": "pixels", "nan.tif": "NaN"}
    for name, cause in causes.items():
        moved = Path(name).rename(f"a/{name}")
        with pytest.raises(InputError, match=f"{name}.*{cause}"):
            open_input("a").survey()
        moved.unlink()
    with pytest.raises(InputError, match="no images"):
        open_input("b").survey()


def test_detail_is_kept_or_its_loss_is_named(random, caplog, monkeypatch):
    monkeypatch.setattr(base, "BLOCK_BYTES", 4200)  # Strips of seven lines.
    original = random.integers(0, 200, (30, 50, 3), np.uint8)
    Image.fromarray(original).save("a/x.png")
    small = Layout(size=4, channels=3)
    rewrite(move=lambda x: x + 20, layout=small, detail=True)
    assert (values("out/x.png") == original + 20).all() and not caplog.text
    rewrite(original[None], layout=small)
    assert "1 images are larger than the model's 4 pixels" in caplog.text


def test_strips_leave_no_seams(random, monkeypatch):
    pictures = random.integers(0, 256, (1, 45, 50, 3), np.uint8)
    small = Layout(size=8, channels=3)
    whole = rewrite(pictures, lambda x: x[:, ::-1], small, detail=True)
    monkeypatch.setattr(base, "BLOCK_BYTES", 4200)
    assert np.allclose(rewrite(pictures, lambda x: x[:, ::-1], small, detail=True), whole, atol=1)


@pytest.mark.parametrize("channels", [1, 3])
def test_pictures_in_memory(channels, random):
    pictures = random.integers(0, 256, (20, 8, 8, channels), np.uint8)
    assert (sample(pictures).rows == pictures).all()
    for detail in (False, True):
        assert (rewrite(pictures, lambda x: 255 - x, detail=detail) == 255 - pictures).all()
    with pytest.raises(InputError, match="1 or 3 channels"):
        sample(pictures.transpose(0, 3, 1, 2))


def grey_ink_profile():
    """A CMYK profile in which no ink has any colour, and the lightness is 100 less the black."""
    ramp = bytes(range(256))
    corners = b"".join(bytes([0 if corner % 2 else 255, 128, 128]) for corner in range(16))
    identity = struct.pack(">9i", *(65536 * np.eye(3, dtype=int).ravel()))
    table = b"mft1\0\0\0\0\4\3\2\0" + identity + 4 * ramp + corners + 3 * ramp
    start = struct.pack(">I4xI", 144 + len(table), 0x02100000) + b"prtrCMYKLab " + bytes(12)
    return (start + b"acsp").ljust(128, b"\0") + struct.pack(
        f">I4sII{len(table)}s", 1, b"A2B0", 144, len(table), table
    )


@pytest.mark.parametrize("name", ["p.tif", "p.jpg"])
def test_cmyk_goes_through_its_profile_which_the_output_does_not_keep(name):
    cyan = Image.new("CMYK", (8, 8), (255, 0, 0, 128))
    cyan.save(f"a/{name}", icc_profile=grey_ink_profile())
    rewrite(layout=Layout(size=8, channels=3, number_type="uint8"))
    with Image.open(f"out/{name}") as image:  # A lightness of 50 is 119 in sRGB.
        assert image.mode == "RGB" and not image.info.get("icc_profile")
        assert np.allclose(image, 119, atol=3)


def test_deep_pictures_that_would_lose_bits_are_refused():
    deep = np.full((8, 8, 4), 1000, "u2")
    tifffile.imwrite("cmyk.tif", deep, photometric="separated")
    tifffile.imwrite("lab.tif", deep[..., :3], photometric="cielab")
    ORANGE.save("colour.sgi", bpc=2)
    ORANGE.convert("L").save("grey.sgi", bpc=2)
    Path("text.ppm").write_text("P3 1 1 65535 1000 1000 1000\n")
    Path("cmyk.jp2").write_bytes(imagecodecs.jpeg2k_encode(deep, level=0, colorspace=5))
    for name in ("cmyk.tif", "cmyk.jp2", "lab.tif", "colour.sgi", "grey.sgi", "text.ppm"):
        moved = Path(name).rename(f"a/{name}")
        with pytest.raises(InputError, match=f"{name}.*only at 8 bits.*Convert it"):
            sample()
        moved.unlink()


def test_a_damaged_cmyk_profile_is_named():
    Image.new("CMYK", (8, 8)).save("a/p.tif", icc_profile=grey_ink_profile()[:100])
    with pytest.raises(InputError, match=r"p\.tif.*profile"):
        sample()


def test_pictures_load_no_library_for_tables_even_beside_one():
    ORANGE.save("a/p.png")
    Path("a/labels.parquet").touch()
    code = "import sys, unpaired.formats as f; f.open_input('a').survey(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "PIL" in loaded and "pyarrow" not in loaded
