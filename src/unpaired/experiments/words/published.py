"""Published word vectors (fastText) and dictionaries (MUSE)."""

import shutil
from functools import partial
from pathlib import Path

from unpaired.core.download import download, local_copy
from unpaired.core.errors import InputError
from unpaired.formats import pairs, vectors

VECTORS = "https://dl.fbaipublicfiles.com/fasttext/vectors-wiki"
DICTIONARIES = "https://dl.fbaipublicfiles.com/arrival/dictionaries"
SPLITS = {"train": "0-5000", "test": "5000-6500"}


def fetch_vectors(
    language: str, count: int, folder: Path, *, wikipedia_only: bool
) -> tuple[vectors.Vectors, str]:
    """The `count` most frequent words of a language, and the name of the file they come from."""
    name = f"wiki.{language}.vec"
    for stem in [name] if wikipedia_only else [f"{language}.vec", name]:
        if copy := local_copy(f"vectors/{stem}") or local_copy(f"vectors/{stem}.gz"):
            return vectors.read(copy, count), copy.name
    path = folder / name
    download(f"{VECTORS}/{name}", path, f"vectors/{name}", partial(_verify, count=count), count + 1)
    return vectors.read(path, count), name


def fetch_dictionaries(pair: str, folder: Path) -> None:
    for split in SPLITS.values():
        name = f"{pair}.{split}.txt"
        if copy := local_copy(f"dictionaries/{name}"):
            shutil.copyfile(copy, folder / name)
        else:
            download(
                f"{DICTIONARIES}/{name}", folder / name, f"dictionaries/{name}", pairs.read_entries
            )


def _verify(path: Path, count: int) -> None:
    with path.open("rb") as file:
        header = file.readline(100).split()
        if len(header) != 2 or not header[0].isdigit():
            raise InputError("it does not start as word vectors do")
        count, found = min(count, int(header[0])), sum(line.endswith(b"\n") for line in file)
    if found < count:
        raise InputError(f"the connection ended after {found} of {count} words")
