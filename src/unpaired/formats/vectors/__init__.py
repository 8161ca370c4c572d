"""Word vectors: fastText and GloVe text, word2vec and fastText binaries, compressed or not."""

import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from unpaired.core.console import warn
from unpaired.core.errors import InputError
from unpaired.core.limits import MOST_DIMENSIONS
from unpaired.core.progress import progress
from unpaired.formats import base, compressed
from unpaired.formats.base import Format, Rewriting, Sample, Selection
from unpaired.formats.compressed import TEXT_ERRORS
from unpaired.formats.layout import Layout
from unpaired.formats.reading import Reading
from unpaired.formats.vectors import binary, text

SUFFIXES = (".vec", ".txt", ".bin", ".emb", ".w2v")
WORD_BYTES = 100  # What Python spends on a word, beyond its letters.


@dataclass(frozen=True)
class Vectors:
    words: list[str]
    rows: np.ndarray

    def take(self, keep: np.ndarray) -> "Vectors":
        """The entries at the row numbers `keep`."""
        return Vectors([self.words[i] for i in keep], self.rows[keep])


class WordVectors(Format):
    """A file of words and their vectors. Of a repeated word the first entry is kept."""

    noun = "word vectors"
    holds_words = True

    @classmethod
    def claims(cls, data: Any) -> bool:
        return isinstance(data, Path) and compressed.ending(data) in SUFFIXES and data.is_file()

    def survey(self) -> Layout:
        return Layout(dimensions=self._open().dimensions)

    def adopt(self, fitted: Layout) -> Layout:
        layout = self.survey()
        self.check_dimensions(layout.dimensions, fitted)
        return layout

    def sample(self, layout: Layout, selection: Selection) -> Sample:
        count = selection.leading + selection.scattered or max(selection.also, default=-1) + 1
        return self.leading(count, base.SAMPLE_BYTES)

    def leading(self, limit: int, most_bytes: int = sys.maxsize) -> Sample:
        """The first `limit` words whose vector is not zero, or about `most_bytes` of them."""
        stream, words, positions, numbers = self._open(), list[str](), [], bytearray()
        zeros = size = 0
        for block in self._blocks(stream):
            nonzero = np.flatnonzero(block.rows.any(1))
            zeros, total = zeros + len(block.rows) - len(nonzero), block.total
            kept = block.part(nonzero[: limit - len(words)])
            words += kept.names
            numbers += kept.rows.tobytes()  # It grows in place, where joining arrays would copy.
            positions.append(kept.taken)
            size += kept.rows.nbytes + sum(WORD_BYTES + len(word) for word in kept.names)
            if len(words) == limit or size > most_bytes:
                total = max(total, stream.claimed or 0)
                break
        if size > most_bytes and len(words) < limit:
            self.warn("%s: only its first %d words fit in memory", self.name, len(words))
        if zeros:
            self.warn("%s: %d all-zero vectors are left out", self.name, zeros)
        if limit and not words:
            raise InputError(f"{self.name}: every vector is zero. Export the vectors again.")
        rows = np.frombuffer(numbers, np.float32).reshape(-1, stream.dimensions)
        return self._sample(words, rows, np.concatenate(positions), total)

    def blocks(self) -> Iterator[Vectors]:
        """All the words in order."""
        return (Vectors(block.names, block.rows) for block in self._blocks(self._open()))

    def rewrite(self, rewriting: Rewriting, output: Path | None = None) -> None:
        assert output is not None
        if compressed.ending(output) not in SUFFIXES:
            raise InputError(
                f"{output.name}: the output is word vectors, so end it like {self.data.name}."
            )
        blocks = self._blocks(self._open(), rewriting.into.dimensions)
        write(output, (Vectors(one.names, rewriting.move(one)) for one in blocks if one.names))

    def _open(self) -> text.Stream:
        stream = binary.stream(self.data) if compressed.ending(self.data) == ".bin" else None
        stream = stream or text.stream(self.data, self.warn)
        if not 0 < stream.dimensions <= MOST_DIMENSIONS:
            raise InputError(
                f"{self.name}: {stream.dimensions} dimensions. Each word must have 1 to "
                f"{MOST_DIMENSIONS} numbers, with spaces between. If it is a table, name it .csv."
            )
        return stream

    def _blocks(self, stream: text.Stream, width: int = 0) -> Iterator[Sample]:
        """The words but for repeats, in blocks that stay small even at `width` numbers a row."""
        seen, count, repeats = np.array([-1]), 0, 0  # Sorted hashes, of which none is -1.
        row_bytes = 8 * max(width, stream.dimensions) + WORD_BYTES
        batches = compressed.batches(
            stream.entries, lambda entry: max(row_bytes, sum(map(len, entry))), base.BLOCK_BYTES
        )
        try:
            for batch in progress(batches, f"Blocks of {self.name}"):
                words, numbers = zip(*batch)
                keys, first = np.unique([hash(word) for word in words], return_index=True)
                new = seen.take(places := seen.searchsorted(keys), mode="clip") != keys
                seen, fresh = np.insert(seen, places[new], keys[new]), np.sort(first[new])
                names = [words[at].decode(errors=TEXT_ERRORS) for at in fresh]
                rows = stream.parse(numbers, stream.dimensions)[fresh]
                taken, count = count + fresh, count + len(batch)
                repeats += len(batch) - len(fresh)
                if not (sane := (np.abs(rows) < binary.LARGEST).all(1)).all():
                    raise InputError(
                        f"{self.name}, word {names[sane.argmin()][:50]!r}: NaN, infinity, or no "
                        "float32 numbers. Delete this word, or export the vectors again."
                    )
                yield self._sample(names, rows, taken, count)
        finally:
            if repeats:
                self.warn("%s: %d repeated words; the first of each is kept", self.name, repeats)
        if not count:
            raise InputError(f"{self.name}: holds no vectors.")
        if stream.claimed not in (None, count):
            message = "%s: the header says %d words, but there are %d"
            self.warn(message, self.name, stream.claimed, count)

    def _sample(self, words: list[str], rows: np.ndarray, taken: np.ndarray, total: int) -> Sample:
        def place(row: int, column: int) -> str:
            return f"{self.name}, word {words[row]!r}, number {column + 1}"

        return Sample(rows, taken, total, place, words)


def read(path: Path, limit: int | None = None) -> Vectors:
    """The first `limit` words, less those whose vector is zero."""
    found = WordVectors(path, Reading(), "").leading(sys.maxsize if limit is None else limit)
    return Vectors(found.names, found.rows)


def write(path: Path, parts: Iterable[Vectors]) -> None:
    """Write fastText's text format, or word2vec's binary one if the name ends in `.bin`."""
    as_text = compressed.ending(path) != ".bin"
    count = dimensions = spaced = 0
    with tempfile.TemporaryFile(dir=path.parent) as body:  # The header needs the count first.
        for part in parts:
            count, dimensions = count + len(part.words), part.rows.shape[1]
            spaced += sum(" " in word for word in part.words)
            if as_text and (broken := [w for w in part.words if "\n" in w or "\r" in w]):
                raise InputError(f"{path.name}: text cannot hold the word {broken[0]!r}. Use .bin.")
            rows = part.rows.astype("<f4")
            numbers = text.spell(rows) if as_text else map(np.ndarray.tobytes, rows)
            words = (word.encode(errors=TEXT_ERRORS) for word in part.words)
            body.writelines(b"%b %b\n" % entry for entry in zip(words, numbers))
        body.seek(0)
        with compressed.writing(path) as file:
            file.write(b"%d %d\n" % (count, dimensions))
            shutil.copyfileobj(body, file)
    if spaced:
        warn(f"{path.name}: {spaced} words hold a space, which gensim cannot read")
