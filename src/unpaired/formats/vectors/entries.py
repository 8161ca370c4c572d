"""Words with their vectors, as every reader gives them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from unpaired.formats import base

TEXT_ERRORS = "surrogateescape"  # Bytes that are not UTF-8 survive a read and a write.
WORD_BYTES = 100  # What Python spends on a word, beyond its letters.

T = TypeVar("T")


@dataclass(frozen=True)
class Vectors:
    words: list[str]
    rows: np.ndarray

    def take(self, keep: np.ndarray) -> "Vectors":
        """The entries at the row numbers `keep`."""
        return Vectors([self.words[i] for i in keep], self.rows[keep])


@dataclass(frozen=True)
class Stream:
    """A file whose start has been read. `claimed` is its header's count of words, if it has one."""

    claimed: int | None
    dimensions: int
    blocks: Iterator[Vectors]


def batches(entries: Iterable[tuple[T, bytes]], dimensions: int) -> Iterator[list[tuple[T, bytes]]]:
    """Lists of entries whose bytes, and whose numbers once parsed, fit in a block."""
    batch, size = [], 0
    for entry in entries:
        batch.append(entry)
        size += max(len(entry[1]), 8 * dimensions) + WORD_BYTES
        if size >= base.BLOCK_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


class Seen:
    """The words met so far, at eight bytes each: their hashes, in a few sorted runs."""

    def __init__(self) -> None:
        self._runs: list[np.ndarray] = []

    def add(self, words: list[str]) -> np.ndarray:
        """Remember `words`, and return the rising positions of those that are new."""
        # As text, `❤` and `d'` have one hash, since Python holds them as the same two bytes.
        hashes = (hash(word.encode(errors=TEXT_ERRORS)) for word in words)
        keys, first = np.unique(np.fromiter(hashes, np.int64), return_index=True)
        for run in self._runs:
            new = run.take(run.searchsorted(keys), mode="clip") != keys
            keys, first = keys[new], first[new]
        while self._runs and len(self._runs[-1]) <= len(keys):
            keys = np.concatenate([self._runs.pop(), keys])
            keys.sort(kind="stable")
        if len(keys):
            self._runs.append(keys)
        return np.sort(first)
