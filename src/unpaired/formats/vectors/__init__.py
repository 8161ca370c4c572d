"""Word vectors: fastText and GloVe text, word2vec and fastText binaries, compressed or not."""

import logging
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from unpaired.core.errors import InputError
from unpaired.core.limits import LONGEST_LINE
from unpaired.core.progress import progress
from unpaired.formats import base, compressed
from unpaired.formats.base import Format, Journey, Sample, Selection
from unpaired.formats.compressed import TEXT_ERRORS
from unpaired.formats.layout import Layout
from unpaired.formats.reading import Reading
from unpaired.formats.vectors import fasttext, text, word2vec
from unpaired.formats.vectors.entries import WORD_BYTES, Stream, Vectors

__all__ = ["TEXT_ERRORS", "Vectors", "WordVectors", "read", "write"]

SUFFIXES = (".vec", ".txt", ".bin", ".emb", ".w2v")

log = logging.getLogger(__name__)


class WordVectors(Format):
    """A file of words and their vectors. Of a repeated word the first entry is kept."""

    noun = "word vectors"
    holds_words = True

    @classmethod
    def claims(cls, data: Any) -> bool:
        return isinstance(data, Path) and compressed.ending(data) in SUFFIXES and data.is_file()

    def survey(self) -> Layout:
        return Layout(dimensions=self._stream().dimensions)

    def adopt(self, fitted: Layout) -> Layout:
        layout = self.survey()
        self.check_dimensions(layout.dimensions, fitted)
        return layout

    def sample(self, layout: Layout, selection: Selection) -> Sample:
        count = selection.leading + selection.scattered or max(selection.also, default=-1) + 1
        return self.leading(count, base.SAMPLE_BYTES)

    def leading(self, limit: int, most_bytes: int = sys.maxsize) -> Sample:
        """The first `limit` words whose vector is not zero, or those that fit in `most_bytes`."""
        stream, words, positions = self._stream(), list[str](), []
        rows = np.empty((0, stream.dimensions), np.float32)
        zeros = size = 0
        for taken, block, total in self._blocks(stream):
            nonzero = np.flatnonzero(block.rows.any(1))
            zeros += len(block.words) - len(nonzero)
            sizes = np.fromiter(map(len, block.words), int) + WORD_BYTES + 4 * stream.dimensions
            sizes = size + np.cumsum(sizes[nonzero])
            keep = nonzero[sizes <= most_bytes][: limit - len(words)]
            kept = block if len(keep) == len(block.words) else block.take(keep)
            rows.resize((len(words) + len(keep), stream.dimensions), refcheck=False)  # No copy.
            rows[len(words) :] = kept.rows
            words += kept.words
            positions.append(taken[keep])
            size = int(sizes.max(initial=size))
            if len(words) == limit or size > most_bytes:
                total = max(total, stream.claimed or 0)
                break
        if size > most_bytes and len(words) < limit:
            self.warn(
                "%s: only its first %d words are read, to bound memory", self.name, len(words)
            )
        if zeros:
            self.warn("%s: %d all-zero vectors are left out", self.name, zeros)
        if limit and not words:
            raise InputError(f"{self.name}: every vector is zero. Export the vectors again.")
        return self._sample(Vectors(words, rows), np.concatenate(positions), total)

    def blocks(self) -> Iterator[Vectors]:
        """All the words in order."""
        return (block for _, block, _ in self._blocks(self._stream()))

    def rewrite(self, journey: Journey, output: Path | None = None) -> None:
        assert output is not None
        if compressed.ending(output) not in SUFFIXES:
            raise InputError(
                f"{output.name}: the output is word vectors, so end it like {self.data.name}."
            )
        write(output, self._moved(journey))

    def _moved(self, journey: Journey) -> Iterator[Vectors]:
        size = max(1, base.BLOCK_BYTES // (4 * journey.into.dimensions))
        for taken, block, total in self._blocks(self._stream()):
            for start in range(0, len(taken), size):
                rows = slice(start, start + size)
                part = Vectors(block.words[rows], block.rows[rows])
                yield Vectors(part.words, journey.move(self._sample(part, taken[rows], total)))

    def _sample(self, found: Vectors, taken: np.ndarray, total: int) -> Sample:
        def place(row: int, column: int) -> str:
            return f"{self.name}, word {found.words[row]!r}, number {column + 1}"

        return Sample(found.rows, taken, total, place, found.words)

    def _stream(self) -> Stream:
        if compressed.ending(self.data) == ".bin":
            with compressed.reading(self.data) as file:
                start = file.read(LONGEST_LINE)
            if start.startswith(fasttext.MAGIC):
                return fasttext.stream(self.data)
            if not word2vec.is_text(start):
                return word2vec.stream(self.data, start)
        return text.stream(self.data, self.warn)

    def _blocks(self, stream: Stream) -> Iterator[tuple[np.ndarray, Vectors, int]]:
        """For each block: the row numbers of its new words, their entries, and the rows so far."""
        seen, count, repeats = np.array([-1]), 0, 0  # Sorted hashes, of which none is -1.
        try:
            for block in progress(stream.blocks, f"Blocks of {self.name}"):
                # As text, `❤` and `d'` have one hash, since Python holds them as the same bytes.
                hashes = [hash(word.encode(errors=TEXT_ERRORS)) for word in block.words]
                keys, first = np.unique(hashes, return_index=True)
                new = seen.take(places := seen.searchsorted(keys), mode="clip") != keys
                seen, fresh = np.insert(seen, places[new], keys[new]), np.sort(first[new])
                size = len(block.words)
                count, repeats = count + size, repeats + size - len(fresh)
                yield count - size + fresh, block.take(fresh) if len(fresh) < size else block, count
        finally:
            if repeats:
                self.warn("%s: %d repeated words; the first of each is kept", self.name, repeats)
        if not count:
            raise InputError(f"{self.name}: holds no vectors.")
        if stream.claimed not in (None, count):
            message = "%s: the header says %d words, but there are %d"
            self.warn(message, self.name, stream.claimed, count)


def read(path: Path, limit: int | None = None) -> Vectors:
    """The first `limit` words, less those whose vector is zero."""
    found = WordVectors(path, Reading(), "").leading(sys.maxsize if limit is None else limit)
    return Vectors(found.names, found.rows)


def write(path: Path, parts: Iterable[Vectors]) -> None:
    """Write fastText's text format, or word2vec's binary one if the name ends in `.bin`."""
    binary = compressed.ending(path) == ".bin"
    count = dimensions = spaced = 0
    with tempfile.TemporaryFile(dir=path.parent) as body:  # The header needs the count first.
        for part in parts:
            count, dimensions = count + len(part.words), part.rows.shape[1]
            spaced += sum(" " in word for word in part.words)
            if not binary and (broken := [w for w in part.words if "\n" in w or "\r" in w]):
                raise InputError(f"{path.name}: text cannot hold the word {broken[0]!r}. Use .bin.")
            rows = part.rows.astype("<f4")
            numbers = map(np.ndarray.tobytes, rows) if binary else text.spell(rows)
            words = (word.encode(errors=TEXT_ERRORS) for word in part.words)
            body.writelines(b"%b %b\n" % entry for entry in zip(words, numbers))
        body.seek(0)
        with compressed.writing(path) as file:
            file.write(b"%d %d\n" % (count, dimensions))
            shutil.copyfileobj(body, file)
    if spaced:
        log.warning("%s: %d words hold a space, which gensim cannot read", path.name, spaced)
