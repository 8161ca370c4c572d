"""Aligned CelebA (Liu, Luo, Wang and Tang), in any of the layouts in which people keep it."""

import ast
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from unpaired.core.download import download, local_copy
from unpaired.core.errors import InputError
from unpaired.core.settings import unknown

DRIVE = "https://drive.usercontent.google.com/download?export=download&confirm=t&id="
FILES = ("list_attr_celeba.txt", "list_eval_partition.txt", "img_align_celeba.zip")
IMAGES = "img_align_celeba"
PARTS = ("train", "validation", "test")
LAYOUT = (
    f"$UNPAIRED_DATA/celeba must hold {IMAGES}.zip or the folder {IMAGES}, and list_attr_celeba "
    "and list_eval_partition as .txt or .csv."
)


def fetch(folder: Path) -> None:
    """Download the official files into `folder`, unless the user has a copy.

    Their addresses and checksums are torchvision's, whose own download cannot resume.
    """
    if local_copy("celeba"):
        return
    from torchvision.datasets import CelebA

    listed = {name: (key, md5) for key, md5, name in CelebA.file_list}
    for name in FILES:
        key, md5 = listed[name]
        download(DRIVE + key, folder / name, f"celeba/{name}", partial(_verify, md5=md5))


def read_lists(folder: Path) -> tuple[pd.DataFrame, pd.Series]:
    """The attributes (booleans) and the part of each image, indexed by its file name."""
    attributes = _read_list(folder, "list_attr_celeba", skiprows=1)
    parts = _read_list(folder, "list_eval_partition", header=None, index_col=0).iloc[:, 0]
    parts = parts.reindex(attributes.index).map(dict(enumerate(PARTS)))
    if parts.isna().any() or not attributes.isin([-1, 1]).all(axis=None):
        raise InputError(f"{folder}: the two lists are cut short or do not match. Get them again.")
    return attributes == 1, parts


def read_faces(folder: Path, names: Sequence[str], size: int, crop: int | None) -> np.ndarray:
    """Byte images (n, size, size, 3): the central `crop` pixels, or the whole face if None."""
    from torchvision.transforms import InterpolationMode
    from torchvision.transforms.v2.functional import center_crop, resize

    faces = np.empty((len(names), size, size, 3), np.uint8)
    for row, image in enumerate(open_faces(folder, names)):
        framed = center_crop(image, [crop]) if crop else image
        faces[row] = np.asarray(resize(framed, [size, size], InterpolationMode.BICUBIC))
    return faces


def select(attributes: pd.DataFrame, expression: str) -> np.ndarray:
    """Which rows satisfy an expression such as `Smiling and not (Male or Young)`."""

    def value(node: ast.expr) -> np.ndarray:
        match node:
            case ast.Name(id=name) | ast.Constant(value=str(name)):
                if name not in attributes:
                    raise InputError(f"{expression!r}: {unknown('attribute', name, attributes)}")
                return attributes[name].to_numpy()
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return ~value(operand)
            case ast.BoolOp(op=operator, values=operands):
                combine = np.all if isinstance(operator, ast.And) else np.any
                return combine([value(operand) for operand in operands], axis=0)
        raise SyntaxError

    try:
        return value(ast.parse(expression.strip(), mode="eval").body)
    except SyntaxError:
        raise InputError(
            f"{expression!r}: use attribute names with and, or, not and brackets. "
            "Quote a name that starts with a digit."
        ) from None


def _read_list(folder: Path, stem: str, **text_layout: int | None) -> pd.DataFrame:
    text, csv = folder / f"{stem}.txt", folder / f"{stem}.csv"
    try:
        if text.exists():
            return pd.read_csv(text, sep=r"\s+", **text_layout)
        return pd.read_csv(csv, index_col=0)
    except FileNotFoundError:
        raise InputError(f"{text} is missing. {LAYOUT}") from None
    except ValueError as error:
        raise InputError(f"{text}: not CelebA's list ({error}). Get it again.") from None


def open_faces(folder: Path, names: Sequence[str]) -> Iterator[Image.Image]:
    name = IMAGES
    try:
        with ExitStack() as stack:
            root: Path | zipfile.Path = folder
            if not (folder / IMAGES).is_dir():
                root = zipfile.Path(stack.enter_context(zipfile.ZipFile(folder / f"{IMAGES}.zip")))
            while (root / IMAGES).exists():  # Kaggle doubles the folder.
                root = root / IMAGES
            for name in names:
                with (root / name).open("rb") as file:
                    yield Image.open(file).convert("RGB")
    except (OSError, zipfile.BadZipFile) as error:
        raise InputError(f"{folder}: cannot read {name} ({error}). {LAYOUT}") from None


def _verify(path: Path, md5: str) -> None:
    from torchvision.datasets.utils import calculate_md5

    if (found := calculate_md5(path)) != md5:
        raise InputError(f"its MD5 is {found}, not {md5}")
