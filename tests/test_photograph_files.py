"""What a flow on pixels keeps of each picture's file, and that its tiles leave no trace."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image, ImageCms
from scenes import as_bytes, dim, scenes, write, write_resnet

from unpaired import fit, load
from unpaired.formats.images import deep_colour, files
from unpaired.photos import translator

pytestmark = pytest.mark.filterwarnings("ignore:the verdict is")
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
DARK = dim(scenes(1, 2, (77, 51))[0])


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


def values(path):
    return files.read_whole(Path(path), pytest.fail)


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
    for name, picture in pictures.items():
        picture.save(f"in/{name}", icc_profile=PROFILE if "RGB" in picture.mode else None)
    unpaired("apply", model, "in", "-o", "out")
    for name, picture in pictures.items():
        with Image.open(f"out/{name}") as found:
            assert (found.size, found.mode) == (picture.size, picture.mode)
            assert found.info.get("icc_profile") == (PROFILE if "RGB" in picture.mode else None)
            assert "A" not in found.mode or found.getchannel("A").tobytes() == alpha.tobytes()
            assert np.mean(found.convert("L")) > 1.5 * np.mean(picture.convert("L"))


def test_what_transparency_hides_does_not_set_the_exposure(model, unpaired):
    Path("in").mkdir()
    for hidden in (0, 255):
        picture = np.full((51, 400, 4), (hidden, hidden, hidden, 0), np.uint8)
        picture[:, :231] = np.dstack([as_bytes(np.tile(DARK, (1, 3, 1))), np.full((51, 231), 255)])
        Image.fromarray(picture).save(f"in/{hidden}.png")
    unpaired("apply", model, "in", "-o", "out")
    assert (values("out/0.png")[0][:, :100] == values("out/255.png")[0][:, :100]).all()


@pytest.mark.parametrize("ending", ["png", "tif"])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_16_bits_stay_16_bits(model, unpaired, ending, channels):
    deep = (65535 * np.dstack([DARK, DARK[..., 0]])[..., :channels]).round().astype("u2")
    Path("in").mkdir()
    if channels == 1:
        Image.fromarray(deep[..., 0]).save(f"in/x.{ending}")
    else:
        name = {"png": "PNG", "tif": "TIFF"}[ending]
        deep_colour.write(Path(f"in/x.{ending}"), name, deep, PROFILE)
        with Image.open(f"in/x.{ending}") as image:
            assert (np.asarray(image) == deep >> 8).all()
    assert "8 bits" not in unpaired("apply", model, "in", "-o", "same", "--time", 0).stderr
    unpaired("apply", model, "in", "-o", "out")
    (same, _, _), (found, alpha, facts) = values(f"same/x.{ending}"), values(f"out/x.{ending}")
    assert (same == deep[..., :3]).all() and (channels < 4 or (alpha == deep[..., 3]).all())
    assert facts.number_type == "uint16" and facts.profile == (PROFILE if channels > 1 else None)
    picture = torch.from_numpy(deep[None, ..., :3] / 65535).float().movedim(3, 1)
    expected = load(model).map.whole_picture()(picture)[0].movedim(0, 2).numpy()
    expected = expected if channels > 1 else expected.mean(2, keepdims=True)
    assert abs(found / 65535 - expected).max() < 1e-4


def test_both_bytes_of_a_filtered_png_are_read():
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + zlib.crc32(kind + data).to_bytes(4)

    line = b"\1" + bytes([1, 2, 3, 4, 5, 6]) + bytes([0, 1] * 3)  # The second pixel adds 1.
    header = chunk(b"IHDR", struct.pack(">2I5B", 2, 1, 16, 2, 0, 0, 0))
    content = header + chunk(b"IDAT", zlib.compress(line)) + chunk(b"IEND", b"")
    Path("x.png").write_bytes(b"\x89PNG\r\n\x1a\n" + content)
    assert values("x.png")[0].tolist() == [[[258, 772, 1286], [259, 773, 1287]]]


def test_deep_grey_arrives_in_the_targets_units(unpaired):
    grey = scenes(12, 0).mean(3)
    for name, rows in {"a": 1000 + 400 * grey, "b": 3000 + 900 * grey}.items():
        Path(name).mkdir()
        for number, picture in enumerate(rows):
            Image.fromarray(picture.round().astype("u2")).save(f"{name}/{number}.tif")
    unpaired(*"fit a b -o m --set critic=none".split())
    unpaired(*"apply m a -o out".split())
    assert np.allclose(values("out/0.tif")[0], values("b/0.tif")[0], atol=10)


def test_pictures_of_unlike_sizes_are_fitted_and_grey_gains_the_targets_tint(unpaired):
    sizes = [(2, 3), (20, 200), *[(64, 56)] * 7]
    for number, size in enumerate(sizes):
        grey = scenes(1, number, size).mean(3)
        write(f"grey/{number}", grey)
        write(f"brown/{number}", grey[..., None] * [1, 0.8, 0.5])
    unpaired(*"fit grey brown -o m --set critic=none --set steps=6 --set width=4".split())
    unpaired(*"apply m grey -o out".split())
    red, _, blue = values("out/1/0.png")[0].mean((0, 1))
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
