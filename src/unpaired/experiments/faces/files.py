"""Aligned CelebA (Liu, Luo, Wang and Tang), in any of the layouts in which people keep it."""

import ast
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from unpaired.core.errors import InputError
from unpaired.core.settings import unknown

IMAGES = "img_align_celeba"
PARTS = ("train", "validation", "test")
LAYOUT = (
    f"$UNPAIRED_DATA/celeba must hold {IMAGES}.zip or the folder {IMAGES}, and list_attr_celeba "
    "and list_eval_partition as .txt or .csv."
)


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
    from torchvision.transforms.v2.functional import center_crop

    faces = np.empty((len(names), size, size, 3), np.uint8)
    for row, image in enumerate(open_faces(folder, names)):
        framed = center_crop(image, [crop]) if crop else image
        faces[row] = np.asarray(framed.resize((size, size), Image.Resampling.BICUBIC))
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
        cure = "use attribute names with and, or, not and brackets"
        raise InputError(f"{expression!r}: {cure}. Quote one that starts with a digit.") from None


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
