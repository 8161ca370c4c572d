"""word2vec's binary format and fastText's models, streamed, since gensim loads them whole."""

import os
import re
import shutil
import struct
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np

from unpaired.core.errors import InputError
from unpaired.core.limits import LONGEST_LINE
from unpaired.formats import compressed
from unpaired.formats.vectors.text import NUMBER, Stream

MORE_WORDS = re.compile(rb"[^\0-\x1f]{0,1000} ")  # The rest of a phrase, after its first space.
# Bytes that are read out of step give numbers of any size, and a space gives about 1e-19.
SMALLEST, LARGEST = 1e-15, 1e15
FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
# Dimensions; buckets, and the shortest and longest n-gram; words.
FASTTEXT_HEADER = struct.Struct("<8x i 28x 3i 16x i 20x")


def stream(path: Path) -> Stream | None:
    """None if the file is text."""
    with compressed.reading(path) as file:
        start = file.read(LONGEST_LINE)
    if start.startswith(FASTTEXT_MAGIC) and len(start) > FASTTEXT_HEADER.size:
        dimensions, *_, count = FASTTEXT_HEADER.unpack_from(start)
        return Stream(count, dimensions, _fasttext(path), _parse)
    if _is_text(start):
        return None
    if not (header := re.match(rb"(\d{1,20}) (\d{1,20})[ \t\r]*\n", start)):
        raise InputError(
            f"{path}: not a word2vec binary, nor a fastText binary from 2017 or later. Export "
            "the vectors as .vec, as gensim's save_word2vec_format does."
        )
    count, dimensions = map(int, header.groups())
    return Stream(count, dimensions, _word2vec(path, 4 * dimensions), _parse)


def _parse(vectors: Sequence[bytes], dimensions: int) -> np.ndarray:
    return np.frombuffer(b"".join(vectors), "<f4").reshape(-1, dimensions)


def _is_text(start: bytes) -> bool:
    """Whether the first entry ends in numbers that are spelt out."""
    lines = [fields for line in start.split(b"\n", 50)[:50] if (fields := line.split())]
    fields = lines[:2][-1][1:] if lines else []
    last = fields[-8:] if re.search(rb"[\0-\x08]", start[:1000]) else fields[-1:]
    return bool(last) and all(map(NUMBER.fullmatch, last))


def _word2vec(path: Path, size: int) -> Iterator[tuple[bytes, bytes]]:
    """An entry is a word, a space, `size` bytes of numbers, and in some files a line's end."""
    reach, data, at, word = LONGEST_LINE + size + 2000, b"", 0, b""
    with compressed.reading(path) as file:
        file.readline()
        while True:
            if len(data) - at < reach and (more := file.read(reach)):
                data, at = data[at:] + more, 0
            if len(data) - at <= size and not data[at:].strip():
                return
            space = data.find(b" ", at, at + LONGEST_LINE)
            if space < 0 or space + size >= len(data):
                raise InputError(f"{path}: cut short after {word[:50]!r}. Get the file again.")
            if phrase := MORE_WORDS.match(data, space + 1):
                space = _last_space(data, space, phrase.end(), size, data.startswith(b"\n", at))
            word, at = data[at:space].lstrip(b"\n"), space + 1 + size
            yield word, data[space + 1 : at]


def _last_space(data: bytes, first: int, end: int, size: int, lined: bool) -> int:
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


def _fasttext(path: Path) -> Iterator[tuple[bytes, bytes]]:
    """A word's vector is the mean of its own row and those of its n-grams."""
    from gensim.models.fasttext import ft_ngram_hashes

    with compressed.reading(path) as file, tempfile.TemporaryFile(buffering=0) as unpacked:
        header = FASTTEXT_HEADER.unpack(file.read(FASTTEXT_HEADER.size))
        dimensions, buckets, shortest, longest, count = header
        words = [_fasttext_word(file) for _ in range(count)]
        plain = file.read(17) == struct.pack("<?2q", False, count + buckets, dimensions)
        table: Any = file.raw
        start, size = file.tell(), 4 * dimensions
        if compressed.is_compressed(path):  # Rows are needed in any order.
            shutil.copyfileobj(file, unpacked)
            table, start = unpacked, 0
        if not plain or table.seek(0, os.SEEK_END) < start + size * (count + buckets):
            raise InputError(
                f"{path}: the fastText model is a classifier, quantised or cut short. Use its .vec."
            )
        for number, word in enumerate(words):
            text = word.decode(errors="backslashreplace")  # As in gensim.
            grams = ft_ngram_hashes(text, shortest, longest, buckets) if buckets else []
            vectors = []
            for row in (number, *(count + gram for gram in grams)):
                table.seek(start + size * row)
                vectors.append(table.read(size))
            yield word, _parse(vectors, dimensions).mean(0).tobytes()


def _fasttext_word(file: IO[bytes]) -> bytes:
    word = bytearray()
    while (letter := file.read(1)) not in (b"\0", b""):
        word += letter
    file.read(9)  # Its count and its type.
    return bytes(word)
