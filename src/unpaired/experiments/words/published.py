"""Published word vectors (fastText) and dictionaries (MUSE)."""

import itertools
import shutil
from pathlib import Path

from unpaired.core.download import download, fetching, local_copy
from unpaired.core.errors import InputError
from unpaired.core.limits import LONGEST_LINE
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
    with fetching(f"{VECTORS}/{name}", folder / name, f"vectors/{name}") as (response, draft):
        header = response.readline(100).split()
        if len(header) != 2 or not header[0].isdigit():
            raise InputError("it does not start as word vectors do")
        count, written = min(count, int(header[0])), 0
        with draft.open("wb") as file:
            file.write(b"%d %b\n" % (count, header[1]))
            for line in itertools.islice(iter(lambda: response.readline(LONGEST_LINE), b""), count):
                file.write(line)
                written += line.endswith(b"\n")
        if written < count:
            raise InputError(f"the connection ended after {written} of {count} words")
        found = vectors.read(draft)
    (folder / name).unlink()
    return found, name


def fetch_dictionaries(pair: str, folder: Path) -> None:
    for split in SPLITS.values():
        name = f"{pair}.{split}.txt"
        if copy := local_copy(f"dictionaries/{name}"):
            shutil.copyfile(copy, folder / name)
        else:
            download(
                f"{DICTIONARIES}/{name}", folder / name, f"dictionaries/{name}", pairs.read_entries
            )
