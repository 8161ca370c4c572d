"""Fitting a user's files to a saved model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from torch import Tensor

from unpaired.autoencoder.model import Autoencoder
from unpaired.core.errors import InputError
from unpaired.data import domains, images, tables
from unpaired.maps._base import SIDES, Map


def autoencoder_for(model: Map[Any], path: Path, side: int) -> Autoencoder | None:
    """The model's autoencoder, after checking that `path` holds images just if it has one."""
    coder, kind = model.coders[side], domains.kind_of(path)
    if isinstance(coder, Autoencoder) != (kind == "images"):
        wanted = "rows of numbers" if kind == "images" else "images"
        raise InputError(f"{path} is {domains.NOUNS[kind]}, but the model maps {wanted}.")
    return coder if isinstance(coder, Autoencoder) else None


def columns_for(model: Map[Any], path: Path, side: int) -> Sequence[str]:
    """The columns of a table that the model was fitted on; all its numbers if it knows no names."""
    if domains.kind_of(path) != "table":
        return []
    known = model.notes.get("input", {}).get("columns", ([], []))[side]
    return known or tables.Table(path).numeric_columns()


def check_width(model: Map[Any], path: Path, side: int, width: int) -> None:
    if model.columns and width != model.columns[side]:
        hint = " Are the sides swapped? See --reverse." if width in model.columns else ""
        raise InputError(
            f"{path}: {width} dimensions, but the model's {SIDES[side]} has "
            f"{model.columns[side]}.{hint}"
        )


def read_codes(
    model: Map[Any], path: Path, side: int, selection: domains.Selection
) -> tuple[domains.Sample, Tensor]:
    """A selection of `path`, and its rows as the model's source (0) or target (1) takes them."""
    autoencoder, columns = autoencoder_for(model, path, side), columns_for(model, path, side)
    sample = domains.read(
        path, selection, columns=columns, size=autoencoder.size if autoencoder else 0
    )
    rows = images.with_channels(sample.rows, autoencoder.channels) if autoencoder else sample.rows
    codes = model.encode(rows, side)
    check_width(model, path, side, codes.shape[1])
    return sample, codes
