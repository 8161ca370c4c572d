"""Word vectors as text: fastText's and word2vec's with a header, and GloVe's with none."""

import io
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from unpaired.core.errors import InputError
from unpaired.core.limits import LONGEST_LINE
from unpaired.formats import compressed

HEAD_LINES = 20
NUMBER = re.compile(rb"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
INTEGER = re.compile(rb"[-+]?\d{1,18}")
NAME = re.compile(rb"(?!(nan|inf)$)[^-+.\d]", re.IGNORECASE)
HOW_TO_TELL = (
    "If it is a table or a matrix, name it .tsv or .csv. If it is word vectors, make its first "
    "line the number of words and the number of dimensions, such as `5000 300`."
)


class Stream(NamedTuple):
    """A file's header, its words with their stored numbers, and what makes rows of those."""

    claimed: int | None
    dimensions: int
    entries: Iterator[tuple[bytes, bytes]]
    parse: Callable[[Sequence[bytes], int], np.ndarray]


def stream(path: Path, warn: Callable[..., None]) -> Stream:
    typed = compressed.lines(path, LONGEST_LINE)
    encoded = (line.encode(errors=compressed.TEXT_ERRORS).rstrip() for line in typed)
    lines = ((number, line) for number, line in enumerate(encoded, 1) if line)
    if not (head := list(itertools.islice(lines, HEAD_LINES))):
        raise InputError(f"{path}: holds no vectors.")
    if header := re.fullmatch(rb"\s*(\d+)\s+(\d+)", head[0][1]):
        claimed, dimensions, head = int(header[1]), int(header[2]), head[1:]
    else:
        widths = [len(line.split()) - 1 for _, line in head]
        claimed, dimensions = None, max(sorted(widths), key=widths.count)
        _refuse_tables(path, head, warn)
    entries = (_entry(path, *line, dimensions) for line in itertools.chain(head, lines))
    return Stream(claimed, dimensions, entries, _parse)


def spell(rows: np.ndarray) -> list[bytes]:
    """Each row's numbers, in the fewest digits that read back the same."""
    from pyarrow import csv, table

    text, names = io.BytesIO(), list(map(str, range(rows.shape[1])))
    options = csv.WriteOptions(include_header=False, delimiter=" ")
    csv.write_csv(table(list(rows.T), names), text, options)
    return text.getvalue().splitlines()


def _parse(lines: Sequence[bytes], dimensions: int) -> np.ndarray:
    """(lines, dimensions) numbers, with NaN for whatever is no number."""
    import pyarrow as pa
    from pyarrow import csv

    types = {str(column): pa.float32() for column in range(dimensions)}
    try:
        table = csv.read_csv(
            pa.py_buffer(b"\n".join([*lines, b""])),
            csv.ReadOptions(column_names=list(types), block_size=2**23),
            csv.ParseOptions(delimiter=" ", quote_char=False),
            csv.ConvertOptions(column_types=types, null_values=[]),
        )
    except pa.ArrowInvalid:
        return np.genfromtxt(lines, "f4", comments="\n", delimiter=" ", encoding="latin1", ndmin=2)
    return np.concatenate([part.to_tensor().to_numpy() for part in table.to_batches()])


def _entry(path: Path, number: int, line: bytes, dimensions: int) -> tuple[bytes, bytes]:
    """The last `dimensions` fields of a line are its numbers, and what precedes them its word."""
    word, _, numbers = line.partition(b" ")
    if word and line.count(b" ") == dimensions and b"  " not in line and b"\t" not in line:
        return word, numbers
    fields = line.rsplit(None, dimensions)
    if len(fields) == dimensions and line[:1].isspace():  # The word is itself blank.
        fields.insert(0, line[: len(line) - len(line.lstrip()) - 1] or line[:1])
    if len(fields) <= dimensions or re.search(rb"\s[-+]?\d*\.\d{3,}(e[-+]?\d+)?$", fields[0]):
        raise InputError(
            f"{path}, line {number}: {len(line.split()) - 1} numbers where {dimensions} are "
            "expected. Mend the line, or get the file again. If it is binary, name it .bin."
        )
    return fields[0], b" ".join(fields[1:])


def _refuse_tables(path: Path, head: list[tuple[int, bytes]], warn: Callable[..., None]) -> None:
    """With no header to say so, the first column is taken for words only if it looks like them."""
    first, *others = lines = [line.split(None, 50)[:50] for _, line in head]
    whole = [all(map(INTEGER.fullmatch, line[1:])) for line in lines]
    # Columns are named by words, or by rising whole numbers such as years above fractions.
    rising = whole[0] and all(int(a) < int(b) for a, b in itertools.pairwise(first[1:]))
    rising = rising and len(first) > 2 and bool(others) and not any(whole[1:])
    if rising or all(map(NAME.match, first[1:])):
        raise InputError(f"{path}, line {head[0][0]}: names, as above columns. {HOW_TO_TELL}")
    words = [line[0] for line in lines if line[0].lower() not in (b"nan", b"na", b"inf", b"-inf")]
    if words and all(map(NUMBER.fullmatch, words)):
        # Embeddings of a graph's nodes or of products have whole numbers for words.
        if all(whole) or len(set(words)) < len(words) or not all(map(bytes.isdigit, words)):
            raise InputError(f"{path}: its first column holds numbers, not words. {HOW_TO_TELL}")
        warn("%s: the whole numbers in its first column are taken for words. %s", path, HOW_TO_TELL)
