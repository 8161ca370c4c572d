"""Numbers in cells: how they are spelled, read, and put back in a column's own type."""

import itertools
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from unpaired.formats.arrays.numbers import fit_in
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
SPACES = "'’ \u00a0\u202f"  # These group thousands and nothing else.
GROUPED = (  # Beyond doubt, as in 1,233.5 and 1 233.
    r"^[-+−]?\d{1,3}((,\d{3})+\.\d+|(\.\d{3})+,\d+|(,\d{3}){2,}|(\.\d{3}){2,}"
    rf"|([{SPACES}]\d{{3}})+([.,]\d+)?)$"
)
GROUP_CELLS = 2**16  # Short columns are parsed together, since each call has its own cost.


@dataclass(frozen=True)
class Spelling:
    """The decimal mark, and whether other marks are known to group thousands."""

    decimal: str = "."
    grouped: bool = False


def is_number(kind: pa.DataType) -> bool:
    return pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind)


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
    fine = np.zeros(len(column), bool)
    if column.type in (pa.float16(), pa.float32()):
        return np.asarray(column).astype(np.float32, copy=False), fine
    if not is_text(column.type) or spelling.decimal == ".":
        with suppress(pa.ArrowException):
            return np.asarray(column.cast(pa.float64(), safe=False)), fine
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


def parse_all(columns: Sequence[pa.Array], spelling: Spelling) -> tuple[np.ndarray, np.ndarray]:
    """`parse` for several columns, side by side: two arrays of (rows, columns)."""
    rows, parts = len(columns[0]), []
    for _, alike in itertools.groupby(columns, lambda column: column.type):
        while group := list(itertools.islice(alike, max(1, GROUP_CELLS // rows))):
            parts.append(parse(pa.concat_arrays(group), spelling))
    values, unreadable = (np.concatenate(part).reshape(-1, rows).T for part in zip(*parts))
    return values, unreadable


def spelling_of(columns: Sequence[pa.Array], *, semicolons: bool) -> tuple[Spelling, np.ndarray]:
    """How columns of text spell their numbers, and the (column, row) of each cell in doubt.

    A cell such as `1.5` or `0,233` settles it. Otherwise the mark in `1.233` is in doubt if it is
    not the usual one beside the file's separator, or if the column also holds whole hundreds.
    """
    cells, shape = pa.concat_arrays(list(map(tidy, columns))), (len(columns), -1)
    either, certain = {}, {}
    for mark, other in (".,", ",."):
        either[mark] = matches(cells, rf"^[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$").reshape(shape)
        marked = matches(cells, rf"^[-+−]?[\d{other}{SPACES}]*[{mark}]\d+(e[-+]?\d+)?$")
        certain[mark] = marked.sum() - either[mark].sum()
    if certain[mark := max(certain, key=certain.__getitem__)]:
        return Spelling(mark, bool(matches(cells, GROUPED).any())), np.empty((0, 2))
    usual, other = ",." if semicolons else ".,"
    if either[other].any():
        return Spelling(other), np.argwhere(either[other])
    hundreds = matches(cells, r"^[-+]?\d{3}$").reshape(shape).any(1, keepdims=True)
    return Spelling(usual if either[usual].any() else "."), np.argwhere(either[usual] & hundreds)


def retyped(values: np.ndarray, kind: pa.DataType) -> list[pa.Array]:
    """The columns of `values`, as `kind` if all of them fit it, or else as floats that hold them.

    Floats fit if none overflows. Whole and decimal types fit only if nothing would be rounded.
    """
    if pa.types.is_floating(kind):
        wide_enough = (f"float{bits}" for bits in (16, 32, 64) if bits >= kind.bit_width)
        return columns_of(values.astype(next(one for one in wide_enough if fit_in(values, one))))
    if is_number(kind):
        flat = pa.array(values.astype(np.float64).ravel("F"), from_pandas=True)
        with suppress(pa.ArrowException):
            if (exact := flat.cast(kind)).cast(pa.float64()).equals(flat):
                return [exact.slice(at, len(values)) for at in range(0, len(flat), len(values))]
    small = pa.types.is_integer(kind) and kind.bit_width <= 16
    return columns_of(values.astype(np.float32 if small else np.float64))
