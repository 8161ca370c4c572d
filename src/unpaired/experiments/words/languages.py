"""Pairs of languages, with MUSE's dictionaries."""

from pathlib import Path
from typing import Any

from unpaired.experiments.words import published
from unpaired.experiments.words._parts import store, stored, write_pair
from unpaired.formats import pairs


def download(options: dict[str, Any], folder: Path) -> None:
    for language in sorted({language for pair in options["pairs"] for language in pair.split("-")}):
        found = published.fetch_vectors(
            language, options["words"], folder, wikipedia_only=options["wikipedia_only"]
        )
        store(folder, language, *found)
    for pair in options["pairs"]:
        published.fetch_dictionaries(pair, folder)
    for text in folder.glob("*.vec"):  # Kept until now, so that a broken run does not fetch again.
        text.unlink()


def prepare(options: dict[str, Any], inputs: dict[str, Path], folder: Path) -> None:
    files = inputs["files"]
    for pair in options["pairs"]:
        (source, first), (target, second) = (
            stored(files, language) for language in pair.split("-")
        )
        train, test = (
            pairs.of_words(
                pairs.read_entries(files / f"{pair}.{split}.txt"),
                source.words,
                target.words,
                exact=True,
            )
            for split in published.SPLITS.values()
        )
        data = f"{first} and {second}: {len(source.words)} and {len(target.words)} words"
        if not (first.startswith("wiki.") and second.startswith("wiki.")):
            data += "; not the slides' Wikipedia vectors"
        write_pair(folder / pair, data, source, target, train, test)
