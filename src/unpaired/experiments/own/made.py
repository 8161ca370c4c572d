"""What a user's function returns, stored as the files that they might have given."""

import inspect
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from unpaired.core.errors import InputError
from unpaired.core.settings import unknown
from unpaired.experiments.own import ROLES
from unpaired.transport.plugins import find

FOLDER = "files"


def write(name: str, settings: Mapping[str, Any], seed: int, folder: Path) -> None:
    function = find(name, "kind")
    signature = inspect.signature(function)
    keywords = ({"seed": seed} if "seed" in signature.parameters else {}) | dict(settings)
    try:
        signature.bind(**keywords)
    except TypeError as error:
        raise InputError(f"settings: {name}: {error}.") from None
    found = function(**keywords)
    if not isinstance(found, Mapping) or "source" not in found:
        raise InputError(f"{name} must return a dict with the keys source and target.")
    if strangers := [str(role) for role in found if role not in ROLES]:
        raise InputError(f"{name} returned an {unknown('key', strangers[0], ROLES)}")
    if ("source_test" in found) != ("target_test" in found):
        raise InputError(f"{name} must return both test sets, or neither.")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for role, data in found.items():
        _store(data, folder / role)


def _store(data: Any, path: Path) -> None:
    if path.name == "relevance":
        np.savetxt(path.with_suffix(".txt"), [(q, 0, d, grade) for q, d, grade in data], "%s")
    elif path.name.endswith("pairs"):
        np.savetxt(path.with_suffix(".txt"), np.asarray(data), "%s")
    elif isinstance(data, pd.DataFrame):
        data.rename(columns=str).to_parquet(path.with_suffix(".parquet"), index=False)
    elif (rows := np.asarray(data)).ndim == 4 and rows.dtype == np.uint8:
        path.mkdir()
        for number, picture in enumerate(rows):
            grey = picture.shape[2] == 1
            Image.fromarray(picture[..., 0] if grey else picture).save(path / f"{number:08}.png")
    elif rows.ndim == 2 and rows.dtype.kind in "biuf":
        np.save(path.with_suffix(".npy"), rows)
    else:
        raise InputError(
            f"the dataset's {path.name} must be a DataFrame, numbers of shape (rows, dimensions), "
            "or uint8 pictures of shape (pictures, height, width, channels)."
        )
