"""Two fastText models of one English text, with different seeds and windows."""

from pathlib import Path
from typing import Any

from unpaired.experiments.words import wikipedia
from unpaired.experiments.words._parts import identical_words, write_pair

WINDOWS = (5, 8)


def prepare(options: dict[str, Any], inputs: dict[str, Path], folder: Path) -> None:
    texts, sizes = (
        wikipedia.articles(options["articles"]),
        {k: options[k] for k in ("dimensions", "epochs")},
    )
    source, target = (
        wikipedia.train(texts, window=window, seed=2 * options["seed"] + side, **sizes)
        for side, window in enumerate(WINDOWS)
    )
    origin = "two fastText models of gensim's Wikipedia sample"
    data = f"both sides English: {origin}; {len(source.words)} words"
    write_pair(
        folder / "en-en", data, source, target, *identical_words(source, target, options["seed"])
    )
