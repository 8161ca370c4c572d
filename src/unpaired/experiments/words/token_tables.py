"""The token tables of pairs of language models. Identical words are the answer key."""

from pathlib import Path
from typing import Any

import numpy as np

from unpaired.experiments.words import tokens
from unpaired.experiments.words._parts import identical_words, store, stored, write_pair


def download(options: dict[str, Any], folder: Path) -> None:
    for pair, models in options["pairs"].items():
        for side, model in enumerate(models):
            store(folder, f"{pair}-{side}", tokens.read(model), Path(model).name.split("@")[0])


def prepare(options: dict[str, Any], inputs: dict[str, Path], folder: Path) -> None:
    random = np.random.default_rng(options["seed"])
    for pair in options["pairs"]:
        (source, first), (target, second) = (
            stored(inputs["files"], f"{pair}-{side}") for side in (0, 1)
        )
        counts = f"{len(source.words)} and {len(target.words)} words"
        data = f"token tables of {first} and {second}: {counts}"
        if pair in options["shuffle"]:
            source, target = (
                side.take(random.permutation(len(side.words))) for side in (source, target)
            )
            data += "; rows shuffled"
        write_pair(
            folder / pair, data, source, target, *identical_words(source, target, options["seed"])
        )
