"""The kinds of input. Each is one `Format`, and one line of `FORMATS`."""

import importlib
from os import PathLike
from pathlib import Path
from typing import Any

from unpaired.core.errors import InputError
from unpaired.formats.arrays.labelled import as_pandas
from unpaired.formats.base import Direction, Format, Rewriting, Sample, Selection
from unpaired.formats.layout import Layout
from unpaired.formats.reading import Reading

__all__ = [
    "Direction",
    "Format",
    "Layout",
    "Reading",
    "Rewriting",
    "Sample",
    "Selection",
    "open_input",
]

# Asked in this order, and imported only when asked.
FORMATS = (
    "annotated:Annotated",
    "arrays:Series",
    "arrays:Array",
    "arrays:NamedArrays",
    "vectors:WordVectors",
    "images:ImageFolder",
    "images:PictureArray",
    "tables:Table",
)


def open_input(
    data: Any,
    reading: Reading | None = None,
    name: str = "input",
    direction: Direction | None = None,
) -> Format:
    """The format of a path or of an object in memory, which messages call `name`."""
    if isinstance(data, str | PathLike) and not (data := Path(data)).exists():
        raise InputError(f"{data}: no such file or folder.")
    data = as_pandas(data)
    for entry in FORMATS:
        module, _, member = entry.partition(":")
        kind = getattr(importlib.import_module(f"{__name__}.{module}"), member)
        if kind.claims(data):
            given = kind(data, reading or Reading(), name)
            given.direction = direction
            return given
    raise InputError(
        f"{data}: not a kind of input that is known by its name. Give a folder of images, word "
        "vectors (.vec, .txt, .bin), an array (.npy, .npz, .safetensors), a table (.csv, .tsv, "
        ".parquet, .jsonl, .xlsx), AnnData (.h5ad, .zarr) or Cell Ranger's folder or .h5."
    )
