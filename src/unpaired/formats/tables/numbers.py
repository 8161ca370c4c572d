"""Numbers in cells: how they are spelled, read, and put back in a column's own type."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from unpaired.formats.tables.store import columns_of, is_text

MISSING = (
    *("", "na", "n/a", "n.a.", "<na>", "nan", "-nan", "null", "none", "-", "--", "?", ".", r"\n"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
)
NUMBER = r"^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
# What people write for a measurement, though it may be no plain number: $1,200, (3), 5%, <0.5.
MEASURED = (
    r"^([<>≤≥~]=? ?)?\(?[-+−]?[$€£¥]? ?[-+−]?"
    "(\\d{1,3}([.,'’ \u00a0\u202f]\\d{3})+([.,]\\d*)?|\\d+([.,]\\d*)?|[.,]\\d+)(e[-+]?\\d+)?"
    r" ?[%$€£¥]?\)?-?$|^[-+]?inf(inity)?$"
)
CENSORED = r"^[<>≤≥]=? ?[-.,\d]+$|^[<>]? ?(bdl|blq|bql|l?lo[dq]|uloq|n\.?d\.?)$"
EITHER_WAY = r"^[-+]?[1-9]\d{{0,2}}[{}]\d{{3}}$"  # The mark may be decimal, or group thousands.
SPACES = "'’ \u00a0\u202f"  # These group thousands and nothing else.
GROUP_CELLS = 2**16  # Short columns are parsed together, since each call has its own cost.


@dataclass(frozen=True)
class Spelling:
    """The decimal mark, and whether other marks are known to group thousands."""

    decimal: str = "."
    grouped: bool = False


def is_number(kind: pa.DataType) -> bool:
    return pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind)


def looks_measured(cell: str) -> bool:
    return bool(re.match(MEASURED, cell.strip().lower()))


def tidy(column: pa.Array) -> pa.Array:
    """Text in lower case with no spaces around it, and with null for whatever means missing."""
    if pa.types.is_binary(column.type):
        cells = column.to_pylist()
        column = pa.array([(cell and cell.decode(errors="replace")) or "" for cell in cells], "str")
    text = pc.utf8_lower(pc.utf8_trim_whitespace(column.cast(pa.string())))
    return pc.if_else(pc.is_in(text, pa.array(MISSING)), None, text)


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(text, pattern).fill_null(False))


def parse(column: pa.Array, spelling: Spelling) -> tuple[np.ndarray, np.ndarray]:
    """A column's numbers, with NaN where there is none, and which cells cannot be read."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    fine = np.zeros(len(column), bool)
    if column.type in (pa.float16(), pa.float32()):
        return np.asarray(column).astype(np.float32, copy=False), fine
    if not is_text(column.type) or spelling.decimal == ".":
        try:
            return np.asarray(column.cast(pa.float64(), safe=False)), fine
        except pa.ArrowException:
            if not is_text(column.type):
                return np.full(len(column), np.nan), ~fine
    text = pc.replace_substring(tidy(column), "−", "-")
    if spelling.grouped:
        mark = f"[{SPACES}{',' if spelling.decimal == '.' else '.'}]"
        grouped = rf"^[-+]?[1-9]\d{{0,2}}({mark}\d{{3}})+([{spelling.decimal}]\d*)?$"
        text = pc.if_else(matches(text, grouped), pc.replace_substring_regex(text, mark, ""), text)
    if spelling.decimal == ",":  # A point would be ambiguous, so it is made unreadable.
        text = pc.replace_substring(pc.replace_substring(text, ".", "?"), ",", ".")
    plain = matches(text, NUMBER)
    values = np.asarray(pc.if_else(plain, text, None).cast(pa.float64()))
    return values, np.asarray(text.is_valid()) & ~plain


def parse_all(
    columns: Sequence[pa.ChunkedArray], spelling: Spelling
) -> tuple[np.ndarray, np.ndarray]:
    """`parse` for several columns, side by side: two arrays of (rows, columns)."""
    rows, parts = len(columns[0]), []
    for kind, alike in itertools.groupby(columns, lambda column: column.type):
        while group := list(itertools.islice(alike, max(1, GROUP_CELLS // rows))):
            chunks = [chunk for column in group for chunk in column.chunks]
            parts.append(parse(pa.chunked_array(chunks, kind).combine_chunks(), spelling))
    values, unreadable = (np.concatenate(part).reshape(-1, rows).T for part in zip(*parts))
    return values, unreadable


def certain_mark(columns: Sequence[pa.Array]) -> str | None:
    """The decimal mark of some tidy columns, if a cell such as `1.5` or `0,233` shows it."""
    cells, counts = pa.concat_arrays(columns), {}
    for mark, other in (".,", ",."):
        marked = matches(cells, rf"^[-+−]?[\d{other}{SPACES}]*[{mark}]\d+(e[-+]?\d+)?$")
        counts[mark] = (marked & ~matches(cells, EITHER_WAY.format(mark))).sum()
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def shows_groups(columns: Sequence[pa.Array]) -> bool:
    """Whether a cell groups thousands beyond doubt, as `1,233.5` and `1 233` do."""
    both = r"^[-+−]?\d{1,3}((,\d{3})+\.\d+|(\.\d{3})+,\d+|(,\d{3}){2,}|(\.\d{3}){2,})$"
    spaced = rf"^[-+−]?\d{{1,3}}([{SPACES}]\d{{3}})+([.,]\d+)?$"
    return bool(matches(pa.concat_arrays(columns), f"{both}|{spaced}").any())


def likely_mark(columns: Sequence[pa.Array], *, semicolons: bool) -> tuple[str, np.ndarray]:
    """The mark in cells such as `1.233`, and the (columns, rows) at which it may mark thousands.

    It may if it is not the usual one beside the file's separator, or if the column also holds
    whole hundreds.
    """
    cells, shape = pa.concat_arrays(columns), (len(columns), -1)
    hundreds = matches(cells, r"^[-+]?\d{3}$").reshape(shape).any(1, keepdims=True)
    usual, other = (",", ".") if semicolons else (".", ",")
    if (odd := matches(cells, EITHER_WAY.format(other)).reshape(shape)).any():
        return other, odd
    marked = matches(cells, EITHER_WAY.format(usual)).reshape(shape)
    return usual if marked.any() else ".", marked & hundreds


def retyped(values: np.ndarray, kind: pa.DataType) -> list[pa.Array]:
    """The columns of `values`, as `kind` if all of them fit it, or else as floats that hold them.

    Floats fit if none overflows. Whole and decimal types fit only if nothing would be rounded.
    """
    if pa.types.is_floating(kind):
        for size in (2, 4, 8):
            with np.errstate(over="ignore"):
                narrow = values.astype(f"f{size}")
            if 8 * size >= kind.bit_width and (np.isinf(narrow) == np.isinf(values)).all():
                return columns_of(narrow)
    small = pa.types.is_integer(kind) and kind.bit_width <= 16
    wide = values.astype(np.float32 if small else np.float64)
    if is_number(kind):
        flat = pa.array(values.astype(np.float64).ravel("F"), from_pandas=True)
        try:
            if (exact := flat.cast(kind)).cast(pa.float64()).equals(flat):
                return [exact.slice(at, len(values)) for at in range(0, len(flat), len(values))]
        except pa.ArrowException:
            pass
    return columns_of(wide)
