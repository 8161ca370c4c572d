"""What the datasets of words share."""

from pathlib import Path

import numpy as np

from unpaired.experiments.job import read_json, write_json, write_part
from unpaired.formats.pairs import Pairs, of_words
from unpaired.formats.vectors import Vectors

TEST_WORDS = 1500


def write_pair(
    folder: Path, data: str, source: Vectors, target: Vectors, train: Pairs, test: Pairs
) -> None:
    arrays = {"source": source.rows, "target": target.rows}
    arrays |= {"train_pairs": train.rows, "test_pairs": test.rows}
    write_part(folder, data, arrays, coverage=test.coverage)
    write_json(folder / "words.json", [source.words, target.words])


def identical_words(source: Vectors, target: Vectors, seed: int) -> tuple[Pairs, Pairs]:
    """Words that both sides spell alike, split at random into a training and a test dictionary."""
    shared = of_words([(w, w) for w in source.words], source.words, target.words, exact=True)
    rows = np.random.default_rng(seed).permutation(shared.rows)
    test, train = np.split(rows, [min(TEST_WORDS, len(rows) // 2)])
    return Pairs(train, 100.0), Pairs(np.unique(test, axis=0), 100.0)


def store(folder: Path, name: str, vectors: Vectors, origin: str) -> None:
    np.save(folder / f"{name}.npy", vectors.rows)
    write_json(folder / f"{name}.json", {"origin": origin, "words": vectors.words})


def stored(folder: Path, name: str) -> tuple[Vectors, str]:
    record = read_json(folder / f"{name}.json")
    return Vectors(record["words"], np.load(folder / f"{name}.npy")), record["origin"]
