"""What `apply` keeps of each picture's file, with a flow on pixels or with an autoencoder."""

import io
import re
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
import torch
from PIL import Image, ImageCms, ImageOps, PngImagePlugin
from PIL.ExifTags import GPS, IFD
from PIL.ExifTags import Base as Tag
from scenes import as_bytes, dim, scenes, write, write_resnet

from unpaired import fit, load
from unpaired.photos import translator

pytestmark = pytest.mark.filterwarnings("ignore:the verdict is")
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
WIDE_GAMUT = imagecodecs.cms_profile(  # The primaries of Display P3.
    "rgb",
    whitepoint=[0.3127, 0.329, 1],
    primaries=[0.68, 0.32, 1, 0.265, 0.69, 1, 0.15, 0.06, 1],
    gamma=2.2,
)
DARK = dim(scenes(1, 2, (77, 51))[0])
PICTURE = as_bytes(scenes(1, 2, (48, 32))[0])
QUICK = {
    "pixels": {"critic": "none", "steps": 0},
    "mean_shift": {"image_size": 16, "autoencoder": {"steps": 1, "width": 4}},
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Its fields hold random weights, so that every layer shows in the outputs."""
    resnet = str(write_resnet(tmp_path_factory.mktemp("resnet"))[0])
    given = as_bytes(dim(scenes(8, 0))), as_bytes(scenes(8, 1))
    fitted, random = fit(*given, critic=resnet, steps=1, width=4), torch.Generator().manual_seed(0)
    for name, weights in fitted.map.parts.named_parameters():
        weights.normal_(0, 0.3 if "steer" in name or "draw" in name else 1, generator=random)
    fitted.save(path := tmp_path_factory.mktemp("pixels") / "model")
    return path


@pytest.fixture(scope="module", params=QUICK)
def either(request, tmp_path_factory):
    """A model of each kind, between folders with no colour profile."""
    folder = tmp_path_factory.mktemp(request.param)
    write(folder / "a", dim(scenes(8, 0)))
    write(folder / "b", scenes(8, 1))
    fit(folder / "a", folder / "b", request.param, **QUICK[request.param]).save(folder / "model")
    return folder / "model"


@pytest.fixture
def copy(either, unpaired):
    """Send the folder `in` to `out`, through a model that goes none of the way."""
    Path("in").mkdir()
    return lambda **status: unpaired(
        *("apply", either, "in", "-o", "out", "--time", 0, "--detail"), **status
    )


def values(path):
    return np.atleast_3d(imagecodecs.imread(path))


def opened(path):
    return Image.open(io.BytesIO(Path(path).read_bytes()))


def shown(path):
    """The colours as a viewer shows them, in sRGB."""
    image = ImageOps.exif_transpose(opened(path))
    profiles = io.BytesIO(image.info.get("icc_profile") or PROFILE), io.BytesIO(PROFILE)
    return np.asarray(ImageCms.profileToProfile(image.convert("RGB"), *profiles), float)


def save_as(path, picture, profile):
    """Store sRGB bytes as the same colours in another profile."""
    Path(path).parent.mkdir(exist_ok=True)
    profiles = io.BytesIO(PROFILE), io.BytesIO(profile or PROFILE)
    ImageCms.profileToProfile(Image.fromarray(picture), *profiles).save(path, icc_profile=profile)


def camera_tags(orientation=1):
    exif = Image.Exif()
    exif.update({Tag.Make: "Maker", Tag.Artist: "Zoë".encode(), Tag.Orientation: orientation})
    exif[IFD.Exif] = {Tag.DateTimeOriginal: "2020:01:02 03:04:05", Tag.ColorSpace: 1}
    exif[IFD.GPSInfo] = {GPS.GPSLatitudeRef: "N", GPS.GPSLatitude: (51.0, 30.0, 1.5)}
    return exif


def test_tiles_agree_with_the_whole_picture(model, monkeypatch):
    picture = as_bytes(dim(scenes(1, 3, (397, 261))))
    picture[:, :, :100] //= 3  # A tile's own statistics would differ from the picture's.
    whole = load(model).map.whole_picture()(torch.from_numpy(picture).movedim(3, 1) / 255)
    monkeypatch.setattr(translator, "TILE", 140)
    assert abs(load(model).transform(picture) - 255 * whole.movedim(1, 3).numpy()).max() < 0.51


def test_a_flat_picture_stays_flat_whatever_the_weights(model):
    found = load(model).map.whole_picture()(torch.full((1, 3, 48, 64), 0.1))
    assert found.std((2, 3)).max() < 1e-5


def test_size_mode_transparency_and_profile_are_kept(model, unpaired):
    Path("in").mkdir()
    colour, alpha = Image.fromarray(as_bytes(DARK)), Image.linear_gradient("L").resize((77, 51))
    pictures = {"a.jpg": colour, "b.png": colour.resize((1, 1)), "c.png": colour.resize((300, 3))}
    for name, mode in {"d.png": "RGBA", "e.webp": "RGBA", "f.tif": "LA"}.items():
        pictures[name] = colour.convert(mode)
        pictures[name].putalpha(alpha)
    pictures["g.png"] = colour.convert("L")
    pictures["g.png"].save("in/grey.gif")
    for name, picture in pictures.items():
        picture.save(f"in/{name}", icc_profile=PROFILE if "RGB" in picture.mode else None)
    unpaired("apply", model, "in", "-o", "out")
    for name, picture in pictures.items():
        with Image.open(f"out/{name}") as found:
            assert (found.size, found.mode) == (picture.size, picture.mode)
            assert found.info.get("icc_profile") == (PROFILE if "RGB" in picture.mode else None)
            assert "A" not in found.mode or found.getchannel("A").tobytes() == alpha.tobytes()
            assert np.mean(found.convert("L")) > 1.5 * np.mean(picture.convert("L"))
    assert (shown("out/grey.gif") == shown("out/g.png")).all()


def test_what_transparency_hides_does_not_set_the_exposure(model, unpaired):
    Path("in").mkdir()
    for hidden in (0, 255):
        picture = np.full((51, 400, 4), (hidden, hidden, hidden, 0), np.uint8)
        picture[:, :231] = np.dstack([as_bytes(np.tile(DARK, (1, 3, 1))), np.full((51, 231), 255)])
        Image.fromarray(picture).save(f"in/{hidden}.png")
    unpaired("apply", model, "in", "-o", "out")
    assert (values("out/0.png")[:, :100] == values("out/255.png")[:, :100]).all()


@pytest.mark.parametrize("ending", ["png", "tif"])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_16_bits_stay_16_bits(model, unpaired, ending, channels):
    deep = (65535 * np.dstack([DARK, DARK[..., 0]])[..., :channels]).round().astype("u2")
    Path("in").mkdir()
    imagecodecs.imwrite(f"in/x.{ending}", deep.squeeze())
    unpaired("apply", model, "in", "-o", "out")
    found = values(f"out/x.{ending}")
    assert found.dtype == np.uint16 and (found[..., 3:] == deep[..., 3:]).all()
    picture = torch.from_numpy(deep[None, ..., :3] / 65535).float().movedim(3, 1)
    expected = load(model).map.whole_picture()(picture)[0].movedim(0, 2).numpy()
    expected = expected if channels > 1 else expected.mean(2, keepdims=True)
    assert abs(found[..., :3] / 65535 - expected).max() < 1e-4


def test_colour_of_more_than_8_bits_keeps_them_in_every_format(copy):
    deep = (65535 * DARK).round().astype("u2")
    Path("in/x.png").write_bytes(imagecodecs.png_encode(deep))
    Path("in/x.ppm").write_bytes(b"P6 77 51 65535\n" + deep.astype(">u2").tobytes())
    Path("in/x.jp2").write_bytes(imagecodecs.jpeg2k_encode(deep, level=0))
    Path("in/x.avif").write_bytes(imagecodecs.avif_encode(deep >> 4, level=100, bitspersample=12))
    tifffile.imwrite("in/x.tif", deep.transpose(2, 0, 1), photometric="rgb", compression="lzw")
    copy()
    for name in ("x.png", "x.ppm.tif", "x.jp2.tif", "x.tif"):
        assert (values(f"out/{name}") == deep).all()
    assert np.allclose(values("out/x.avif.tif"), deep, atol=16, rtol=0)


@pytest.mark.parametrize("ending", ["jpg", "png", "tif", "webp", "avif"])
def test_exif_is_kept_and_no_picture_is_turned_twice(copy, ending):
    for turn in range(1, 9):
        exif = camera_tags(turn).tobytes()
        Image.fromarray(PICTURE).save(f"in/{turn}.{ending}", exif=exif)
    copy()
    for turn in range(1, 9):
        assert abs(shown(f"out/{turn}.{ending}") - shown(f"in/{turn}.{ending}")).mean() < 3
        exif = opened(f"out/{turn}.{ending}").getexif()
        assert exif[Tag.Artist] == opened(f"in/{turn}.{ending}").getexif()[Tag.Artist]
        for group in (IFD.Exif, IFD.GPSInfo):
            assert exif.get_ifd(group) == camera_tags()[group]


def test_dpi_is_kept_and_turns_with_the_picture(copy):
    names, turned = ["x.jpg", "x.png", "x.tif", "x.bmp"], camera_tags(6).tobytes()
    for name in names:
        Image.fromarray(PICTURE).save(f"in/{name}", dpi=(300, 150))
        Image.fromarray(PICTURE).save(f"in/turned-{name}", dpi=(150, 300), exif=turned)
    Image.fromarray(PICTURE).save("in/none.jpg", exif=camera_tags())
    copy()
    for name in [*names, "turned-x.jpg", "turned-x.png", "turned-x.tif"]:
        assert opened(f"out/{name}").info["dpi"] == pytest.approx((300, 150), abs=0.1)
    assert opened("out/none.jpg").info["jfif_unit"] == 0


def test_text_is_kept_but_no_preview_of_the_input(copy):
    old, text = b"the unmapped picture", PngImagePlugin.PngInfo()
    exif = camera_tags()
    exif[IFD.Exif][Tag.MakerNote] = old
    xmp = b'<x tiff:Orientation="6" xmp:Rating="5"><xmp:Thumbnails>%s</xmp:Thumbnails></x>' % old
    image = Image.fromarray(PICTURE)
    image.save("in/exif.jpg", exif=exif.tobytes() + old)  # A thumbnail follows the tags.
    resources = b"Photoshop 3.0\08BIM\4\4\0\0\0\0\0\3cap\08BIM\4\x0c\0\0\0\0\0\x14" + old
    segment = b"\xff\xed" + (len(resources) + 2).to_bytes(2) + resources
    image.save("in/xmp.jpg", xmp=xmp, comment="Plot 7", extra=segment)
    image.save("in/mpo.jpg", "MPO", save_all=True, append_images=[image.reduce(4)])
    text.add_text("Title", "Plot 7")
    text.add_text("Raw profile type 8bim", old)
    image.save("in/text.png", pnginfo=text)
    copy()
    assert not any(old in path.read_bytes() for path in Path("out").iterdir())
    assert opened("out/exif.jpg").getexif()[Tag.Make] == "Maker"
    assert opened("out/mpo.jpg").format == "JPEG"
    assert opened("out/text.png").text == {"Title": "Plot 7"}
    found = opened("out/xmp.jpg").info
    assert b'Rating="5"' in found["xmp"] and found["comment"] == b"Plot 7"
    assert found["photoshop"] == {0x0404: b"cap"}  # IPTC, without the thumbnail beside it.
    assert shown("out/xmp.jpg").shape == (48, 32, 3)


def test_a_sideways_jpeg_with_a_badly_typed_tag_is_read(copy):
    exif = Image.Exif()
    exif.update({Tag.Orientation: 6, Tag.Make: "Maker", Tag.Model: "abc"})
    block = exif.tobytes().replace(b"\1\x10\0\2", b"\1\x1a\0\2")  # XResolution, as text.
    Image.fromarray(PICTURE).save("in/x.jpg", exif=block, quality=95)
    copy()
    assert abs(shown("out/x.jpg") - np.rot90(np.asarray(opened("in/x.jpg")), -1)).mean() < 3
    assert opened("out/x.jpg").getexif()[Tag.Make] == "Maker"


def test_gif_qoi_dds_and_the_like_are_read_and_written(copy):
    names = [f"x.{ending}" for ending in ("gif", "qoi", "dds", "tga", "pcx", "sgi", "jp2")]
    for name in names:
        Image.fromarray(PICTURE).save(f"in/{name}")
    copy()
    for name in names:
        assert opened(f"out/{name}").format == opened(f"in/{name}").format
        assert (shown(f"out/{name}") == shown(f"in/{name}")).all()


def test_a_gif_among_photographs_is_fitted():
    write("a", dim(scenes(7, 0)))
    write("b", scenes(8, 1))
    Image.fromarray(as_bytes(DARK)).save("a/x.gif")
    assert fit("a", "b", "pixels", **QUICK["pixels"]).transform(as_bytes(DARK[None])).mean() > 100


@pytest.mark.parametrize("sides", [(WIDE_GAMUT, None), (None, WIDE_GAMUT)], ids=["from", "to"])
def test_the_colour_profile_suits_the_outputs_numbers(unpaired, sides):
    """Both folders show the same colours, so every output must show them too."""
    for number, picture in enumerate(as_bytes(scenes(8, 0))):
        for name, profile in zip("ab", sides):
            save_as(f"{name}/{number}.png", picture, profile)
    first = as_bytes(scenes(8, 0))[0]
    for name, profile in {"wide.png": WIDE_GAMUT, "usual.png": None, "bare.bmp": None}.items():
        save_as(f"in/{name}", first, profile)
    fit("a", "b", "pixels", **QUICK["pixels"]).save("m")
    for number, options in enumerate([[], ["--reverse"], ["--time", 0.5], ["--time", 0]]):
        unpaired("apply", "m", "in", "-o", number, *options)
        for path in Path(str(number)).iterdir():
            assert abs(shown(path) - first).mean() < 4  # With the wrong profile it is over 6.
    assert opened("0/wide.png").info.get("icc_profile") == sides[1]


def test_an_autoencoders_output_has_the_targets_profile_unless_it_stays_at_the_source(unpaired):
    for number, picture in enumerate(as_bytes(scenes(8, 0))):
        save_as(f"a/{number}.png", picture, WIDE_GAMUT)
        save_as(f"b/{number}.png", picture, None)
    fit("a", "b", "mean_shift", **QUICK["mean_shift"]).save("m")
    for given, output, options, expected in [
        ("a", "forward", [], None),
        ("b", "reverse", ["--reverse"], WIDE_GAMUT),
        ("a", "same", ["--time", 0], WIDE_GAMUT),
    ]:
        unpaired("apply", "m", given, "-o", output, *options)
        assert opened(f"{output}/0.png").info.get("icc_profile") == expected


def test_a_cameras_word_for_adobe_rgb_is_understood(copy):
    exif = Image.Exif()
    exif[IFD.Exif] = {Tag.ColorSpace: 0xFFFF, IFD.Interop: {Tag.InteropIndex: "R03"}}
    Image.new("RGB", (16, 16), (200, 100, 50)).save("in/x.jpg", exif=exif)
    copy()
    assert np.allclose(shown("out/x.jpg"), (227, 100, 42), atol=3)
    assert opened("out/x.jpg").getexif().get_ifd(IFD.Exif) == {Tag.ColorSpace: 1}


def test_tiffs_with_previews_or_other_channels_are_read_but_stacks_are_not(copy):
    for name, options in {"marked": {"subfiletype": 1}, "unmarked": {}}.items():
        with tifffile.TiffWriter(f"in/{name}.tif") as tiff:
            tiff.write(PICTURE[::4, ::4], **options)
            tiff.write(PICTURE)
    with tifffile.TiffWriter("in/pyramid.tif") as tiff:
        tiff.write(PICTURE, subifds=1, tile=(16, 16))
        tiff.write(PICTURE[::2, ::2], subfiletype=1)
    infrared = np.dstack([PICTURE, PICTURE[::-1, :, 0]])
    tifffile.imwrite("in/infrared.tif", infrared, photometric="rgb", extrasamples=["unspecified"])
    copy()
    for name in ("marked", "unmarked", "pyramid"):
        with tifffile.TiffFile(f"out/{name}.tif") as tiff:
            assert len(tiff.pages) == 1 and not tiff.pages.first.subifds
            assert (tiff.asarray() == PICTURE).all()
    assert (values("out/infrared.tif") == infrared).all()
    tifffile.imwrite("in/stack.tif", np.zeros((5, 8, 8), "u1"), imagej=True, truncate=True)
    Path("out").rename("earlier")
    assert "stack.tif: has several pages" in copy(status=2).stderr


def fitted_on_grey(method, source, target=None, **options):
    """Fit `m` between TIFFs of the same scenes, in two ranges of (black, white, type)."""
    for name, (black, white, number_type) in {"a": source, "b": target or source}.items():
        Path(name).mkdir()
        for number, grey in enumerate(scenes(8, 0).mean(3)):
            stored = (black + (white - black) * grey).astype(number_type)
            tifffile.imwrite(f"{name}/{number}.tif", stored, **options)
    fit("a", "b", method, **QUICK[method]).save("m")


@pytest.mark.parametrize("method", QUICK)
@pytest.mark.parametrize(
    ("source", "photometric"),
    [
        ((1234, 5678, "u2"), "miniswhite"),
        ((2e9, 4e9, "u4"), "minisblack"),
        ((-120, 120, "i1"), "minisblack"),
        ((-0.37, 8.21, "f8"), "minisblack"),
    ],
)
def test_tiffs_of_every_type_are_read_and_the_model_holds_no_pixel(
    unpaired, method, source, photometric
):
    fitted_on_grey(method, source, photometric=photometric)
    given = np.stack([values(f"a/{number}.tif") for number in range(8)])
    given = 65535 - given if photometric == "miniswhite" else given
    stored = re.search(rb'"span\W+?(-?\d[^,]*),([^]]*)', Path("m").read_bytes())
    black, white = map(float, stored.groups())
    assert black < given.min() and given.max() < white < black + 1.2 * np.ptp(given.astype(float))
    unpaired(*"apply m a -o out --time 0 --detail".split())
    with tifffile.TiffFile("out/0.tif") as tiff:
        assert tiff.pages.first.photometric == 1 and tiff.pages.first.dtype == given.dtype
        assert np.allclose(tiff.asarray(), given[0, ..., 0], atol=(white - black) / 1e5, rtol=0)


@pytest.mark.parametrize("method", QUICK)
def test_a_microscopes_pixel_size_and_rare_bright_spots_are_kept(unpaired, method):
    fitted_on_grey(method, (1000, 1400, "u2"), (0.5, 2.5, "f4"))
    Path("in").mkdir()
    grey, size = values("a/0.tif")[..., 0], {"PhysicalSizeX": 0.65, "PhysicalSizeXUnit": "µm"}
    grey[5, 5] = 3000
    imagej = {"imagej": True, "metadata": {"unit": "um", "min": 1000, "max": 1400}}
    tifffile.imwrite("in/imagej.tif", grey, resolution=(1 / 0.65, 2), byteorder=">", **imagej)
    tifffile.imwrite("in/x.ome.tif", grey, metadata=size, bigtiff=True, byteorder=">")
    tifffile.imwrite("in/cm.tif", grey, resolution=(15384.6, 20000), resolutionunit="centimeter")
    unpaired(*"apply m in -o out --detail".split())
    for name in ("imagej.tif", "cm.tif"):
        with tifffile.TiffFile(f"in/{name}") as given, tifffile.TiffFile(f"out/{name}") as found:
            assert found.pages.first.resolution == pytest.approx(given.pages.first.resolution)
            assert found.pages.first.resolutionunit == given.pages.first.resolutionunit
    with tifffile.TiffFile("out/imagej.tif") as tiff:  # The range to display was the source's.
        assert tiff.imagej_metadata["unit"] == "um" and "max" not in tiff.imagej_metadata
    with tifffile.TiffFile("out/x.ome.tif") as tiff:
        pixels = tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]["Pixels"]
        assert pixels.items() >= (size | {"Type": "float"}).items()
        assert tiff.asarray()[5, 5] == pytest.approx(10.5, abs=1.5)


def test_a_model_of_grey_pictures_leaves_colours_as_they_are():
    grey = scenes(8, 0).mean(3, keepdims=True)
    fitted = fit(as_bytes(grey - 0.1), as_bytes(grey), "pixels", **QUICK["pixels"])
    change = fitted.transform(PICTURE[None] // 2).astype(int) - PICTURE // 2
    assert change.mean() > 10 and np.ptp(change, axis=3).max() <= 1


def test_deep_grey_arrives_in_the_targets_units(unpaired):
    grey = scenes(12, 0).mean(3)
    for name, rows in {"a": 1000 + 400 * grey, "b": 3000 + 900 * grey}.items():
        Path(name).mkdir()
        for number, picture in enumerate(rows):
            Image.fromarray(picture.round().astype("u2")).save(f"{name}/{number}.tif")
    unpaired(*"fit a b -o m --set critic=none".split())
    unpaired(*"apply m a -o out".split())
    assert np.allclose(values("out/0.tif"), values("b/0.tif"), atol=10)


def test_pictures_of_unlike_sizes_are_fitted_and_grey_gains_the_targets_tint(unpaired):
    sizes = [(2, 3), (20, 200), *[(64, 56)] * 7]
    for number, size in enumerate(sizes):
        grey = scenes(1, number, size).mean(3)
        write(f"grey/{number}", grey)
        write(f"brown/{number}", grey[..., None] * [1, 0.8, 0.5])
    unpaired(*"fit grey brown -o m --set critic=none --set steps=6 --set width=4".split())
    unpaired(*"apply m grey -o out".split())
    red, _, blue = values("out/1/0.png").mean((0, 1))
    assert blue / red == pytest.approx(0.5, abs=0.08)


@pytest.mark.filterwarnings("ignore")
def test_the_whole_picture_can_be_traced_at_any_size(model):
    import onnxruntime

    module, free = load(model).map.whole_picture(), {"x": {0: "n", 2: "h", 3: "w"}}
    example = torch.full((1, 3, 32, 32), 0.1)
    torch.onnx.export(module, example, "m.onnx", input_names=["x"], dynamic_axes=free, dynamo=False)
    x = torch.from_numpy(np.stack([DARK, DARK / 2])).float().movedim(3, 1)
    (found,) = onnxruntime.InferenceSession("m.onnx").run(None, {"x": x.numpy()})
    assert abs(found - module(x).numpy()).max() < 1e-4
