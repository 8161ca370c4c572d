"""Word vectors trained here, on the sample of the English Wikipedia that gensim ships."""

import bz2
import itertools

import numpy as np

from unpaired.formats.vectors import Vectors

SAMPLE = "enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2"
BAND = 500


def articles(limit: int | None = None) -> list[list[str]]:
    """The tokens of each article."""
    from gensim.corpora import wikicorpus
    from gensim.test.utils import datapath

    with bz2.open(datapath(SAMPLE)) as dump:
        pages = wikicorpus.extract_pages(dump, ("0",))
        texts = (wikicorpus.tokenize(wikicorpus.filter_wiki(text)) for _, text, _ in pages)
        return list(itertools.islice((tokens for tokens in texts if len(tokens) >= 50), limit))


def train(
    texts: list[list[str]], *, dimensions: int, epochs: int, window: int, seed: int
) -> Vectors:
    """A fastText model's words, shuffled within bands of frequency so that order tells nothing."""
    from gensim.models import FastText

    random = np.random.default_rng(seed)
    pieces = [text[start : start + 1000] for text in texts for start in range(0, len(text), 1000)]
    model = FastText(
        [pieces[i] for i in random.permutation(len(pieces))],
        vector_size=dimensions,
        window=window,
        epochs=epochs,
        sg=1,
        min_n=4,
        max_n=5,
        sample=1e-4,
        bucket=50_000,
        seed=seed,
        workers=1,  # More would make the result differ between runs.
    ).wv
    ranks = np.arange(len(model))
    order = np.lexsort((random.random(len(ranks)), ranks // BAND))
    return Vectors(model.index_to_key, model.vectors).take(order)
