"""word2vec's binary format, streamed here because gensim allocates whatever a header claims."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from unpaired.core.errors import InputError
from unpaired.core.limits import LONGEST_LINE, MOST_DIMENSIONS
from unpaired.formats import compressed
from unpaired.formats.compressed import TEXT_ERRORS
from unpaired.formats.vectors.entries import Stream, Vectors, batches
from unpaired.formats.vectors.text import NUMBER

HEADER = re.compile(rb"(\d{1,20}) (\d{1,20})[ \t\r]*\n")
LONGEST_PHRASE = 1000  # Bytes after a token's first space.
MORE_WORDS = re.compile(rb"[^\0-\x1f]{0,%d} " % LONGEST_PHRASE)
# Bytes that are read out of step give numbers of any size, and a space gives about 1e-19.
SMALLEST, LARGEST = 1e-15, 1e15


def is_text(start: bytes) -> bool:
    """Whether the first lines of a file end in numbers that are spelt out."""
    lines = [fields for line in start.split(b"\n", 50)[:50] if (fields := line.split())]
    entry = lines[1:2] if len(lines) > 1 else lines
    if not entry or len(entry[0]) < 2:
        return False
    spelt = all(map(NUMBER.fullmatch, entry[0][1:][-8:]))
    return spelt if re.search(rb"[\0-\x08]", start[:1000]) else bool(NUMBER.fullmatch(entry[0][-1]))


def stream(path: Path, start: bytes) -> Stream:
    header = HEADER.match(start)
    if not header or not 0 < int(header[2]) <= MOST_DIMENSIONS:
        raise InputError(
            f"{path}: not a word2vec binary, nor a fastText binary from 2017 or later. Export "
            "the vectors as .vec, as gensim's save_word2vec_format does."
        )
    dimensions = int(header[2])
    entries = _entries(path, header.end(), 4 * dimensions)
    blocks = (_parse(path, batch) for batch in batches(entries, dimensions))
    return Stream(int(header[1]), dimensions, blocks)


def _parse(path: Path, batch: list[tuple[int, bytes]]) -> Vectors:
    words = [entry[:length].decode(errors=TEXT_ERRORS) for length, entry in batch]
    numbers = bytearray().join(entry[length + 1 :] for length, entry in batch)
    rows = np.frombuffer(numbers, "<f4").reshape(len(batch), -1)
    if not (sane := (np.abs(rows) < LARGEST).all(1)).all():
        raise InputError(
            f"{path}, word {words[sane.argmin()][:50]!r}: NaN, infinity, or bytes that are not "
            "float32 numbers of the header's dimensions. Export the vectors again, as .vec."
        )
    return Vectors(words, rows)


def _entries(path: Path, offset: int, size: int) -> Iterator[tuple[int, bytes]]:
    """The length of each word, and its entry: the word, a space and `size` bytes of numbers."""
    reach, data, at, count = LONGEST_LINE + size + LONGEST_PHRASE + 2, b"", 0, 0
    with compressed.reading(path) as file:
        file.read(offset)
        more = True
        while True:
            if more and len(data) - at < reach:
                data, at = data[at:] + file.read(reach), 0
                more = bool(file.peek(1))
            lined = data.startswith(b"\n", at)
            if lined:
                at += 1
            if not more and len(data) - at <= size and not data[at:].strip():
                return
            count += 1
            space = data.find(b" ", at, at + LONGEST_LINE)
            if space < 0 or space + size >= len(data):
                raise InputError(f"{path}, word {count}: cut short. Get the file again.")
            if phrase := MORE_WORDS.match(data, space + 1):
                space = _last_space(data, space, phrase.end(), size, lined=lined)
            entry = data[at : space + 1 + size].lstrip(b"\n")
            yield len(entry) - size - 1, entry
            at = space + 1 + size


def _last_space(data: bytes, first: int, end: int, size: int, *, lined: bool) -> int:
    """The space that ends a token, which may hold others: the first that sane numbers follow.

    In a file that is `lined`, a line must also end after them.
    """
    space = first
    while 0 <= space < len(data) - size:
        sizes = np.abs(np.frombuffer(data, "<f4", size // 4, space + 1))
        sane = ((sizes == 0) | ((sizes > SMALLEST) & (sizes < LARGEST))).all()
        if sane and (not lined or data[space + 1 + size : space + 2 + size] in b"\n"):
            return space
        space = data.find(b" ", space + 1, end)
    return first
