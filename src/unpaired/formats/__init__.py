"""The kinds of input. Each is one `Format`, and one line of `FORMATS`."""

import importlib
from os import PathLike
from pathlib import Path
from typing import Any

from unpaired.core.errors import InputError
from unpaired.formats.base import Format, Journey, Sample, Selection
from unpaired.formats.layout import Layout
from unpaired.formats.reading import Reading

__all__ = ["Format", "Journey", "Layout", "Reading", "Sample", "Selection", "open_input"]

# Asked in this order, and imported only when asked.
FORMATS = (
    "annotated:Annotated",
    "arrays:Array",
    "arrays:NamedArrays",
    "vectors:WordVectors",
    "images:ImageFolder",
    "images:PictureArray",
    "tables:Table",
)


def open_input(data: Any, reading: Reading | None = None, name: str = "input") -> Format:
    """The format of a path or of an object in memory, which messages call `name`."""
    if isinstance(data, Format):
        return data
    if isinstance(data, str | PathLike) and not (data := Path(data)).exists():
        raise InputError(f"{data}: no such file or folder.")
    for entry in FORMATS:
        module, _, member = entry.partition(":")
        kind = getattr(importlib.import_module(f"{__name__}.{module}"), member)
        if kind.claims(data):
            return kind(data, reading or Reading(), name)
    raise InputError(
        f"{data}: not a kind of input that is known by its name. Give a folder of images, word "
        "vectors (.vec, .txt, .bin), an array (.npy, .npz, .safetensors), a table (.csv, .tsv, "
        ".parquet, .jsonl, .xlsx) or AnnData (.h5ad)."
    )
