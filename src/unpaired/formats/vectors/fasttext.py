"""fastText's models, of which only the rows that a block of words needs are in memory.

gensim reads the whole table of n-grams, which takes several gigabytes for a published model.
"""

import io
import shutil
import struct
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import numpy as np

from unpaired.core.errors import InputError
from unpaired.core.limits import LONGEST_LINE, MOST_DIMENSIONS
from unpaired.formats import compressed
from unpaired.formats.vectors.entries import Stream, Vectors, batches

MAGIC = (793712314).to_bytes(4, "little")
# Dimensions; buckets, and the shortest and longest n-gram; words and labels; pruned n-grams.
HEADER = struct.Struct("<8x i 28x 3i 12x 4x 2i 8x q")
AFTER_WORD = struct.Struct("<qb")
MATRIX = struct.Struct("<?2q")


def stream(path: Path) -> Stream:
    with compressed.reading(path) as file:
        dimensions, *_, count, labels, pruned = _unpack(path, file, HEADER)
    if labels or pruned > 0 or not 0 < dimensions <= MOST_DIMENSIONS:
        raise _unreadable(path, "it is a classifier, quantised or damaged")
    return Stream(count, dimensions, _blocks(path))


def _blocks(path: Path) -> Iterator[Vectors]:
    """A word's vector is the mean of its own row and those of its n-grams."""
    from gensim.models.fasttext import ft_ngram_hashes

    with compressed.reading(path) as file, ExitStack() as stack:
        dimensions, buckets, shortest, longest, count, *_ = _unpack(path, file, HEADER)
        for _ in _words(path, file, count):
            pass
        if _unpack(path, file, MATRIX) != (False, count + buckets, dimensions):
            raise _unreadable(path, "it is quantised or damaged")
        if compressed.is_compressed(path):  # Rows are needed in any order.
            table: IO[bytes] = stack.enter_context(tempfile.TemporaryFile(buffering=0))
            shutil.copyfileobj(file, table)
            start = 0
        else:
            table, start = stack.enter_context(path.open("rb", buffering=0)), file.tell()
        if table.seek(0, io.SEEK_END) < start + 4 * dimensions * (count + buckets):
            raise _unreadable(path, "it is cut short")

        def row(number: int) -> np.ndarray:
            table.seek(start + 4 * dimensions * number)
            return np.frombuffer(table.read(4 * dimensions), "<f4")

        vocabulary = stack.enter_context(compressed.reading(path))
        vocabulary.read(HEADER.size)
        for batch in batches(enumerate(_words(path, vocabulary, count)), dimensions):
            words = [word.decode(errors="backslashreplace") for _, word in batch]  # As in gensim.
            rows = np.array([row(number) for number, _ in batch])
            for word, vector in zip(words, rows if buckets else ()):
                grams = ft_ngram_hashes(word, shortest, longest, buckets)
                for gram in grams:
                    vector += row(count + gram)
                vector /= len(grams) + 1
            if not (finite := np.isfinite(rows).all(1)).all():
                raise _unreadable(path, f"the word {words[finite.argmin()]!r} has NaN or infinity")
            yield Vectors(words, rows)


def _words(path: Path, file: IO[bytes], count: int) -> Iterator[bytes]:
    for _ in range(count):
        word = bytearray()
        while (letter := file.read(1)) != b"\0":
            word += letter
            if not letter or len(word) > LONGEST_LINE:
                raise _unreadable(path, "it is cut short or damaged")
        _unpack(path, file, AFTER_WORD)
        yield bytes(word)


def _unpack(path: Path, file: IO[bytes], fields: struct.Struct) -> tuple[Any, ...]:
    if len(data := file.read(fields.size)) < fields.size:
        raise _unreadable(path, "it is cut short")
    return fields.unpack(data)


def _unreadable(path: Path, cause: str) -> InputError:
    return InputError(f"{path}: cannot read this fastText model, as {cause}. Use its .vec.")
