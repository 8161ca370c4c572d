"""Words with their vectors, as every reader gives them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from unpaired.formats import base, compressed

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
    return compressed.batches(
        entries, lambda entry: max(len(entry[1]), 8 * dimensions) + WORD_BYTES, base.BLOCK_BYTES
    )
