"""Word vectors as text: fastText's and word2vec's with a header, and GloVe's with none."""

import io
import itertools
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from unpaired.core.errors import InputError
from unpaired.core.limits import LONGEST_LINE, MOST_DIMENSIONS
from unpaired.formats import compressed
from unpaired.formats.compressed import TEXT_ERRORS
from unpaired.formats.vectors.entries import Stream, Vectors, batches

HEAD_LINES = 20
NUMBER = re.compile(rb"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
INTEGER = re.compile(rb"[-+]?\d{1,18}")
NAME = re.compile(rb"(?!(nan|inf)$)[^-+.\d]", re.IGNORECASE)
HOW_TO_TELL = (
    "If it is a table or a matrix, name it .tsv or .csv. If it is word vectors, make its first "
    "line the number of words and the number of dimensions, such as `5000 300`."
)


def stream(path: Path, warn: Callable[..., None]) -> Stream:
    typed = (
        line.encode(errors=TEXT_ERRORS).rstrip() for line in compressed.lines(path, LONGEST_LINE)
    )
    lines = ((number, line) for number, line in enumerate(typed, 1) if line)
    head = list(itertools.islice(lines, HEAD_LINES))
    claimed, dimensions = _shape(path, [line for _, line in head])
    if claimed is None:
        _refuse_tables(path, head, warn)
    blocks = (
        _parse_clean(batch, dimensions) or _parse_loose(path, batch, dimensions)
        for batch in batches(itertools.chain(head[claimed is not None :], lines), dimensions)
    )
    return Stream(claimed, dimensions, blocks)


def spell(rows: np.ndarray) -> list[bytes]:
    """Each row's numbers, in the fewest digits that read back the same."""
    import pyarrow as pa
    import pyarrow.csv

    text = io.BytesIO()
    table = pa.table(list(rows.T), names=list(map(str, range(rows.shape[1]))))
    pyarrow.csv.write_csv(
        table, text, pyarrow.csv.WriteOptions(include_header=False, delimiter=" ")
    )
    return text.getvalue().splitlines()


def _shape(path: Path, head: list[bytes]) -> tuple[int | None, int]:
    """The header's count of words, if there is a header, and the number of dimensions."""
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
            f"1 to {MOST_DIMENSIONS} numbers, with spaces between them. If it is a table, "
            "name it .csv."
        )
    return int(header[1]) if header else None, dimensions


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


def _parse_clean(batch: list[tuple[int, bytes]], dimensions: int) -> Vectors | None:
    """Arrow's parser, for lines with single spaces and nothing odd. None if they are not so."""
    import pyarrow as pa
    import pyarrow.csv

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
    # A column's own `to_numpy` would import pandas.
    parts = table.drop_columns("0").to_batches()
    rows = np.concatenate([part.to_tensor().to_numpy() for part in parts])
    words = [word.decode(errors=TEXT_ERRORS) for word in table[0].to_pylist()]
    clean = len(rows) == len(batch) and all(words) and np.isfinite(rows).all()
    return Vectors(words, rows) if clean else None


def _parse_loose(path: Path, batch: list[tuple[int, bytes]], dimensions: int) -> Vectors:
    """The last `dimensions` fields of a line are its numbers, and what precedes them its word."""
    words, rows = [], np.empty((len(batch), dimensions), np.float32)
    for row, (number, line) in enumerate(batch):
        where = f"{path}, line {number}"
        fields = line.rsplit(None, dimensions)
        if len(fields) == dimensions and line[:1].isspace():  # The word is itself blank.
            fields.insert(0, line[: len(line) - len(line.lstrip()) - 1] or line[:1])
        if len(fields) <= dimensions:
            if b"\0" in line:
                raise InputError(f"{where}: not text. If it is word2vec's binary, name it .bin.")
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
