"""Telling a folder of Parquet shards from one of pictures, without loading a library for either."""

import mimetypes
import os
from pathlib import Path


def shards_in(folder: Path) -> list[Path]:
    """The Parquet files in a folder, in the order of their names, unless it holds pictures."""
    found = []
    for root, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "_"))]
        for name in files:
            if (mimetypes.guess_type(name)[0] or "").startswith("image/"):
                return []
            if name.lower().endswith(".parquet") and not name.startswith((".", "_")):
                found.append(Path(root, name))
    return sorted(found)
