"""Small made-up data for the tests."""

import json
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from safetensors.numpy import save_file
from scipy.stats import ortho_group

from unpaired import maps
from unpaired.fitting.data import Data, Side
from unpaired.fitting.solve import solve
from unpaired.fitting.training import Context
from unpaired.model.coders import as_tensor
from unpaired.model.domain import Domain

ATTRIBUTES = ["5_o_Clock_Shadow", "Male", "Smiling", "Black_Hair"]


def embeddings(rows=600, dimensions=16, target_dimensions=None, seed=0, noise=0.03):
    """A lumpy cloud, and a noisy turned copy of it in the same order."""
    random = np.random.default_rng(seed)
    centres = random.normal(size=(30, dimensions)) * np.linspace(1.5, 0.6, dimensions)
    members = random.choice(30, rows, p=random.dirichlet(np.full(30, 3)))
    x = centres[members] + 0.5 * random.normal(size=(rows, dimensions))
    turn = ortho_group.rvs(target_dimensions or dimensions, random_state=random)[:dimensions]
    y = (x + noise * random.normal(size=x.shape)) @ turn
    return x.astype("f4"), y.astype("f4")


def baseline(method, x, y, pairs=None, **settings):
    """A model of a method that has no class, fitted on all the rows and not checked."""
    sides = [
        Side.of_codes(n, Domain(), as_tensor(rows)) for n, rows in (("source", x), ("target", y))
    ]
    data = Data(
        sides, [maps.method(method)(**settings)], pairs=None if pairs is None else np.array(pairs)
    )
    return solve(data, Context.of(0, "cpu"), hold_out=False, check=False).model


def write_vectors(path, rows, prefix="w"):
    lines = [f"{prefix}{i} " + " ".join(f"{v:.5f}" for v in row) for i, row in enumerate(rows)]
    Path(path).write_text(f"{len(rows)} {rows.shape[1]}\n" + "\n".join(lines) + "\n")


def write_discs(folder, colour, count=24, size=(20, 20), seed=0):
    """Pictures of a disc of one colour, anywhere on black."""
    random = np.random.default_rng(seed)
    Path(folder).mkdir(parents=True, exist_ok=True)
    for i in range(count):
        image = Image.new("RGB", size)
        centre = tuple(random.uniform(0.3, 0.7, 2) * size)
        ImageDraw.Draw(image).circle(centre, min(size) / 4, colour)
        image.save(Path(folder, f"{i:02}.png"))


def write_celeba(folder, layout="zip", count=120):
    """Flat pictures in CelebA's layout, whose three channels show the last three attributes."""
    folder = Path(folder)
    pictures = folder / "img_align_celeba"
    pictures = pictures / "img_align_celeba" if layout == "kaggle" else pictures
    pictures.mkdir(parents=True)
    separator, ending = (",", "csv") if layout == "kaggle" else ("  ", "txt")
    attributes = (
        [f"image_id,{','.join(ATTRIBUTES)}"]
        if layout == "kaggle"
        else [str(count), " ".join(ATTRIBUTES) + " "]
    )
    parts = ["image_id,partition"] if layout == "kaggle" else []
    for i in range(count):
        name, bits = f"{i + 1:06}.jpg", [(i >> k) & 1 for k in (3, 0, 1, 2)]
        Image.new("RGB", (178, 218), tuple(40 + 150 * bit + i // 4 for bit in bits[1:])).save(
            pictures / name
        )
        attributes.append(separator.join([name, *(str(2 * bit - 1) for bit in bits)]))
        parts.append(f"{name}{separator}{0 if i < 72 else 1 if i < 80 else 2}")
    (folder / f"list_attr_celeba.{ending}").write_text("\r\n".join(attributes) + "\r\n")
    (folder / f"list_eval_partition.{ending}").write_text("\n".join(parts) + "\n")
    if layout == "zip":
        with zipfile.ZipFile(folder / "img_align_celeba.zip", "w") as archive:
            for path in sorted(pictures.iterdir()):
                archive.write(path, path.relative_to(folder))
                path.unlink()
        pictures.rmdir()


def write_language_model(folder, rows, style):
    """A tokenizer and a token table, with a special token and a word's tail before the words."""
    words = ["".join(chr(97 + int(digit)) for digit in f"{i:03}") for i in range(len(rows))]
    if style == "wordpiece":
        tokens = ["[CLS]", "##ing", *words]
        model = {"continuing_subword_prefix": "##", "vocab": {t: i for i, t in enumerate(tokens)}}
    else:
        model = {"vocab": [[t, 0.0] for t in ["<pad>", "ing", *(f"▁{word}" for word in words)]]}
    Path(folder).mkdir()
    Path(folder, "tokenizer.json").write_text(json.dumps({"model": model}))
    save_file(
        {"shared.weight": np.concatenate([rows[:2], rows])}, Path(folder, "model.safetensors")
    )
    return words
