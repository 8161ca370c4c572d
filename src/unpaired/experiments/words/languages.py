"""Pairs of languages: fastText's word vectors, with MUSE's dictionaries."""

import shutil
from functools import partial
from pathlib import Path
from typing import Any

from unpaired.core import download as web
from unpaired.core.errors import InputError
from unpaired.experiments.words._parts import store, stored, write_pair
from unpaired.formats import pairs, vectors

VECTORS = "https://dl.fbaipublicfiles.com/fasttext/vectors-wiki"
DICTIONARIES = "https://dl.fbaipublicfiles.com/arrival/dictionaries"
SPLITS = ("0-5000", "5000-6500")  # For training, and for the test.


def download(options: dict[str, Any], folder: Path) -> None:
    count = options["words"]
    for language in sorted({language for pair in options["pairs"] for language in pair.split("-")}):
        name = f"wiki.{language}.vec"
        stems = [name] if options["wikipedia_only"] else [f"{language}.vec", name]
        copies = (web.local_copy(f"vectors/{stem}{end}") for stem in stems for end in ("", ".gz"))
        if not (path := next(filter(None, copies), None)):
            path, verify = folder / name, partial(_verify, count=count)
            web.download(f"{VECTORS}/{name}", path, f"vectors/{name}", verify, count + 1)
        store(folder, language, vectors.read(path, count), path.name)
    for name in (f"{pair}.{split}.txt" for pair in options["pairs"] for split in SPLITS):
        place = f"dictionaries/{name}"
        if copy := web.local_copy(place):
            shutil.copyfile(copy, folder / name)
        else:
            web.download(f"{DICTIONARIES}/{name}", folder / name, place, pairs.read_entries)
    for text in folder.glob("*.vec"):  # Kept until now, so that a broken run does not fetch again.
        text.unlink()


def prepare(options: dict[str, Any], inputs: dict[str, Path], folder: Path) -> None:
    files = inputs["files"]
    for pair in options["pairs"]:
        (source, first), (target, second) = (stored(files, name) for name in pair.split("-"))
        entries = (pairs.read_entries(files / f"{pair}.{split}.txt") for split in SPLITS)
        train, test = (pairs.of_words(e, source.words, target.words, exact=True) for e in entries)
        data = f"{first} and {second}: {len(source.words)} and {len(target.words)} words"
        if not (first.startswith("wiki.") and second.startswith("wiki.")):
            data += "; not the slides' Wikipedia vectors"
        write_pair(folder / pair, data, source, target, train, test)


def _verify(path: Path, count: int) -> None:
    with path.open("rb") as file:
        header = file.readline(100).split()
        if len(header) != 2 or not header[0].isdigit():
            raise InputError("it does not start as word vectors do")
        count, found = min(count, int(header[0])), sum(line.endswith(b"\n") for line in file)
    if found < count:
        raise InputError(f"the connection ended after {found} of {count} words")
