"""Word vectors: fastText and GloVe text, word2vec and fastText binaries, gzipped or not."""

import codecs
import gzip
import io
import itertools
import logging
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

import numpy as np
import pyarrow as pa
import pyarrow.csv

from unpaired.core.errors import InputError
from unpaired.core.limits import LONGEST_LINE, MOST_DIMENSIONS

SUFFIXES = (".vec", ".txt", ".bin", ".emb", ".w2v")
BLOCK_NUMBERS = 2**21
FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
TEXT_ERRORS = "surrogateescape"  # Bytes that are not UTF-8 survive a read and a write.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Vectors:
    words: list[str]
    rows: np.ndarray

    def take(self, keep: np.ndarray) -> "Vectors":
        """The entries at the row numbers `keep`."""
        return Vectors([self.words[i] for i in keep], self.rows[keep])


def read(path: Path, limit: int | None = None) -> Vectors:
    """The first `limit` words, less those whose vector is zero."""
    words: list[str] = []
    parts, zeros = [], 0
    for block in blocks(path):
        nonzero = np.flatnonzero(block.rows.any(1))
        zeros += len(block.words) - len(nonzero)
        kept = block.take(nonzero[: None if limit is None else limit - len(words)])
        words += kept.words
        parts.append(kept.rows)
        if len(words) == limit:
            break
    if zeros:
        log.warning("%s: %d all-zero vectors are left out", path, zeros)
    if not words:
        raise InputError(f"{path}: every vector is zero. Export the vectors again.")
    return Vectors(words, np.concatenate(parts))


def blocks(path: Path) -> Iterator[Vectors]:
    """The whole file in order, a block at a time. Of a repeated word the first entry is kept."""
    seen: set[str] = set()
    repeats = 0
    binary = path.name.lower().removesuffix(".gz").endswith(".bin")
    try:
        for block in _binary_blocks(path) if binary else _text_blocks(path):
            fresh = []
            for row, word in enumerate(block.words):
                if word not in seen:
                    seen.add(word)
                    fresh.append(row)
            repeats += len(block.words) - len(fresh)
            yield block if len(fresh) == len(block.words) else block.take(np.array(fresh, int))
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: cut short or damaged ({error}). Get it again.") from None
    finally:
        if repeats:
            log.warning("%s: %d repeated words; the first of each is kept", path, repeats)


def write(path: Path, parts: Iterable[Vectors]) -> None:
    """Write fastText's text format, or word2vec's binary one if the name ends in `.bin`."""
    binary = path.name.lower().removesuffix(".gz").endswith(".bin")
    count = dimensions = spaced = 0
    with tempfile.TemporaryFile(dir=path.parent) as body:  # The header needs the count first.
        for part in parts:
            count, dimensions = count + len(part.words), part.rows.shape[1]
            spaced += sum(" " in word for word in part.words)
            rows = part.rows.astype("<f4")
            numbers = map(np.ndarray.tobytes, rows) if binary else _format(rows)
            words = (word.encode(errors=TEXT_ERRORS) for word in part.words)
            body.writelines(b"%b %b\n" % entry for entry in zip(words, numbers))
        body.seek(0)
        with _open(path, "wb") as file:
            file.write(b"%d %d\n" % (count, dimensions))
            shutil.copyfileobj(body, file)
    if spaced and binary:
        raise InputError(f"{path.name}: the binary format cannot hold words with spaces. Use .vec.")
    if spaced:
        log.warning("%s: %d words hold a space, which gensim cannot read", path.name, spaced)


def _open(path: Path, mode: str = "rb") -> IO[bytes]:
    if path.suffix.lower() == ".gz":
        return cast(IO[bytes], gzip.GzipFile(path, mode, compresslevel=4, mtime=0))
    return path.open(mode, buffering=2**20)


def _format(rows: np.ndarray) -> list[bytes]:
    text = io.BytesIO()
    table = pa.table(list(rows.T), names=list(map(str, range(rows.shape[1]))))
    pyarrow.csv.write_csv(
        table, text, pyarrow.csv.WriteOptions(include_header=False, delimiter=" ")
    )
    return text.getvalue().splitlines()


def _lines(path: Path) -> Iterator[tuple[int, bytes]]:
    """The numbered lines that are not blank."""
    with _open(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE), b""), 1):
            if number == 1 and b"\r" in line.rstrip() and b"\0" not in line:
                raise InputError(f"{path}, line 1: lines end in CR alone. Save it with LF or CRLF.")
            if len(line) == LONGEST_LINE:
                raise InputError(f"{path}, line {number}: over {LONGEST_LINE} bytes long.")
            if line := (line.removeprefix(codecs.BOM_UTF8) if number == 1 else line).rstrip():
                yield number, line


def _text_blocks(path: Path) -> Iterator[Vectors]:
    lines = _lines(path)
    head = list(itertools.islice(lines, 20))
    claimed, dimensions = _shape(path, [line for _, line in head])
    lines = itertools.chain(head[claimed is not None :], lines)
    count = 0
    while batch := list(itertools.islice(lines, BLOCK_NUMBERS // dimensions)):
        count += len(batch)
        yield _parse_clean(batch, dimensions) or _parse_loose(path, batch, dimensions)
    if claimed not in (None, count):
        log.warning("%s: the header says %d words, but there are %d", path, claimed, count)


def _shape(path: Path, head: list[bytes]) -> tuple[int | None, int]:
    """The header's count of words, if there is a header, and the number of dimensions."""
    if head and re.match(rb"\s*<(!doctype|html|\?xml|error>)", head[0], re.IGNORECASE):
        raise InputError(f"{path}, line 1: an HTML or XML page, not vectors. Download it again.")
    if head and b"\0" in head[0]:
        raise InputError(
            f"{path}, line 1: not UTF-8 text. Save it as UTF-8, or name a binary .bin."
        )
    header = re.fullmatch(rb"\s*(\d+)\s+(\d+)", head[0]) if head else None
    if len(head) <= bool(header):
        raise InputError(f"{path}: holds no vectors.")
    if header:
        dimensions = int(header[2])
    else:
        widths = [len(line.split()) - 1 for line in head]
        dimensions = max(sorted(widths), key=widths.count)
    if not 0 < dimensions <= MOST_DIMENSIONS:
        raise InputError(
            f"{path}, line 1: {dimensions} dimensions. Each line must be a word and then "
            f"1 to {MOST_DIMENSIONS} numbers, with spaces between them."
        )
    return int(header[1]) if header else None, dimensions


def _parse_clean(batch: list[tuple[int, bytes]], dimensions: int) -> Vectors | None:
    """Arrow's parser, for lines with single spaces and nothing odd. None if they are not so."""
    names = [str(column) for column in range(dimensions + 1)]
    types = dict.fromkeys(names, pa.float32()) | {"0": pa.binary()}
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(b"\n".join(line for _, line in batch)),
            pyarrow.csv.ReadOptions(column_names=names, block_size=2**23),
            pyarrow.csv.ParseOptions(delimiter=" ", quote_char=False),
            pyarrow.csv.ConvertOptions(column_types=types, null_values=[]),
        )
    except pa.ArrowInvalid:
        return None
    rows = np.array([column.to_numpy() for column in table.columns[1:]]).T
    words = [word.decode(errors=TEXT_ERRORS) for word in table[0].to_pylist()]
    clean = len(rows) == len(batch) and all(words) and np.isfinite(rows).all()
    return Vectors(words, np.ascontiguousarray(rows)) if clean else None


def _parse_loose(path: Path, batch: list[tuple[int, bytes]], dimensions: int) -> Vectors:
    """The last `dimensions` fields of a line are its numbers, and what precedes them its word."""
    words, rows = [], np.empty((len(batch), dimensions), np.float32)
    for row, (number, line) in enumerate(batch):
        where = f"{path}, line {number}"
        fields = line.rsplit(None, dimensions)
        if len(fields) == dimensions and line[:1].isspace():  # The word is itself blank.
            fields.insert(0, line[: len(line) - len(line.lstrip()) - 1] or line[:1])
        if len(fields) <= dimensions:
            raise InputError(
                f"{where}: {len(fields) - 1} numbers where {dimensions} are expected. "
                "The file may be cut short: get it again, or delete the line."
            )
        if re.search(rb"\s[-+]?\d*\.\d{3,}(e[-+]?\d+)?$", fields[0]):
            raise InputError(
                f"{where}: more than {dimensions} numbers. Mend the line or the header."
            )
        try:
            with np.errstate(over="ignore"):
                rows[row] = fields[1:]
        except ValueError as error:
            raise InputError(f"{where}: {error}. Mend or delete the line.") from None
        if not np.isfinite(rows[row]).all():
            raise InputError(f"{where}: NaN or infinity. Mend or delete the line.")
        words.append(fields[0].decode(errors=TEXT_ERRORS))
    return Vectors(words, rows)


def _binary_blocks(path: Path) -> Iterator[Vectors]:
    with _open(path) as file:
        fasttext = file.read(4) == FASTTEXT_MAGIC
    entries = _fasttext_entries(path) if fasttext else _word2vec_entries(path)
    while batch := list(itertools.islice(entries, 4096)):
        block = Vectors([word for word, _ in batch], np.array([row for _, row in batch]))
        for row in np.flatnonzero(~np.isfinite(block.rows).all(1)):
            raise InputError(
                f"{path}, word {block.words[row]!r}: NaN or infinity. Export it again."
            )
        yield block


def _fasttext_entries(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    from gensim.models.fasttext import load_facebook_vectors

    try:
        model = load_facebook_vectors(str(path.resolve()))
    except Exception as error:  # gensim reports damage through assertions, among other ways.
        raise InputError(
            f"{path}: cannot read this fastText model ({error}). Use its .vec."
        ) from None
    return zip(model.index_to_key, model.vectors)


def _word2vec_entries(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Streamed here because gensim allocates whatever the header claims."""
    with _open(path) as file:
        header = re.fullmatch(rb"(\d+) (\d+)\s*", file.readline(100))
        if not header or not 0 < int(header[2]) <= MOST_DIMENSIONS:
            raise InputError(
                f"{path}: not a word2vec or fastText binary. If it is text, name it .vec."
            )
        size, count = 4 * int(header[2]), 0
        while word := b"".join(_until_space(file)).lstrip(b"\n"):
            count += 1
            if len(numbers := file.read(size)) < size:
                raise InputError(f"{path}, word {count}: cut short. Get the file again.")
            yield word.decode(errors=TEXT_ERRORS), np.frombuffer(numbers, "<f4")
    if not count:
        raise InputError(f"{path}: holds no vectors.")
    if count != int(header[1]):
        log.warning("%s: the header says %d words, but there are %d", path, int(header[1]), count)


def _until_space(file: IO[bytes]) -> Iterator[bytes]:
    characters = itertools.takewhile(bool, iter(lambda: file.read(1), b" "))
    return itertools.islice(characters, LONGEST_LINE)
