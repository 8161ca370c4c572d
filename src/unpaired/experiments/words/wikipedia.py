"""Two fastText models of gensim's sample of the English Wikipedia, with other seeds and windows."""

import bz2
import itertools
from pathlib import Path
from typing import Any

import numpy as np
from gensim.corpora import wikicorpus
from gensim.models import FastText
from gensim.test.utils import datapath

from unpaired.experiments.words._parts import identical_words, write_pair
from unpaired.formats.vectors import Vectors

SAMPLE = "enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2"
# More workers would make the result differ between runs.
FASTTEXT = {"sg": 1, "min_n": 4, "max_n": 5, "sample": 1e-4, "bucket": 50_000, "workers": 1}
WINDOWS, BAND = (5, 8), 500


def prepare(options: dict[str, Any], inputs: dict[str, Path], folder: Path) -> None:
    with bz2.open(datapath(SAMPLE)) as dump:
        pages = wikicorpus.extract_pages(dump, ("0",))
        texts = (wikicorpus.tokenize(wikicorpus.filter_wiki(text)) for _, text, _ in pages)
        articles = itertools.islice((t for t in texts if len(t) >= 50), options["articles"])
        pieces = [text[at : at + 1000] for text in articles for at in range(0, len(text), 1000)]
    source, target = (_train(pieces, options, side) for side in (0, 1))
    origin = "two fastText models of gensim's Wikipedia sample"
    data = f"both sides English: {origin}; {len(source.words)} words"
    dictionaries = identical_words(source, target, options["seed"])
    write_pair(folder / "en-en", data, source, target, *dictionaries)


def _train(pieces: list[list[str]], options: dict[str, Any], side: int) -> Vectors:
    """A model's words, shuffled within bands of frequency so that their order tells nothing."""
    random = np.random.default_rng(seed := 2 * options["seed"] + side)
    shuffled = [pieces[i] for i in random.permutation(len(pieces))]
    sizes = {"vector_size": options["dimensions"], "epochs": options["epochs"]}
    model = FastText(shuffled, window=WINDOWS[side], seed=seed, **sizes, **FASTTEXT).wv
    order = np.lexsort((random.random(len(model)), np.arange(len(model)) // BAND))
    return Vectors(model.index_to_key, model.vectors).take(order)
