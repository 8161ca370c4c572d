"""Where a table starts among the first rows of a text file or a sheet, and what it calls them."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from unpaired.core.console import warn
from unpaired.core.errors import InputError
from unpaired.formats.tables.names import has_names, listed
from unpaired.formats.tables.numbers import CENSORED, MEASURED, MISSING
from unpaired.formats.tables.store import Block, Store, as_text, check_names
from unpaired.formats.tables.vectors import WRITTEN

HEAD_ROWS = 200
JUDGED_COLUMNS = 200
COMMENTS = ("#", "```")
TOTALS = re.compile(r"((grand )?totals?|sum|mean|average|median):?", re.IGNORECASE)
SPLIT_VECTOR = re.compile(r"(^|\0)\s*\[+[-+.\deE]+\0.*\]\s*(\0|$)")  # Among cells joined by NUL.

Row = tuple[int, list[str]]  # The number of its first line, and its cells.


@dataclass(frozen=True)
class Header:
    """The top of a table.

    Attributes:
        line: where the header stands, or the first row if there is none.
        labels: its cells as typed, or None.
        names: a name for every column. With no header they are numbers from 0.
        needed: how many cells a row must have. The columns after those are blank.
    """

    line: int
    labels: list[str] | None
    names: list[str]
    needed: int


def filled(cells: Sequence[str]) -> int:
    """How many cells there are up to the last that is not blank."""
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1].strip()), 0)


def is_comment(cells: Sequence[str], width: int) -> bool:
    """A row such as `#12,3.5` or `#N/A,3.5` is a sample."""
    marked = cells[0].lstrip().startswith(COMMENTS) and cells[0].strip().lower() not in MISSING
    return marked and (len(cells) != width or filled(cells) == 1)


def find_header(rows: Sequence[Row], store: Store) -> Header:
    """The header of some leading rows, none of them blank. Titles above it are passed over."""
    if not rows:
        return Header(1, None, ["0"], 0)
    plain = [cells for _, cells in rows if not cells[0].startswith(COMMENTS)] or [rows[-1][1]]
    width = Counter(map(len, reversed(plain[len(plain) // 3 :]))).most_common(1)[0][0]
    body = [cells for cells in plain if len(cells) == width]
    body = body[len(body) // 2 :]
    columns = list(itertools.islice(zip(*body), JUDGED_COLUMNS))
    used = [at for at, cells in enumerate(columns) if filled(cells)]
    numeric = [at for at in used if sum(is_value(c) - is_word(c) for c in columns[at]) > 0]
    needed = max(map(filled, body))

    stated = _stated_row(rows, store)
    start = _likely_row(rows, width, needed, numeric) if stated is None else stated
    line, labels = rows[start]
    corner = [""] * (len(labels) == needed - 1)
    top = corner + labels + [""] * (width - len(corner) - len(labels))
    where = f"{store.name}, {store.unit} {line}"
    below = [row for row in rows[start + 1 :] if len(row[1]) == width]
    titles = [number for number, cells in rows[:start] if not cells[0].startswith(COMMENTS)]
    if below and SPLIT_VECTOR.search("\0".join(below[0][1])):
        raise InputError(
            f"{store.name}, {store.unit} {below[0][0]}: a vector is split over several cells. Put "
            'each in quotes, as in "[0.1, 0.2]", or separate the columns by tabs.'
        )
    named = store.reading.header
    if named is None:
        named = stated is not None or len(labels) < needed
        named = named or _is_header(top, [cells for _, cells in below], numeric, where)
        if titles and not named:
            raise InputError(
                f"{store.name}, {store.unit} {titles[-1]}: this does not name the {width} columns "
                "below it. If it is their header, mend it. If it is a title and they have no "
                "header, add --set header=false."
            )
    if titles and stated is None:
        warn(f"{where}: the table starts here, and what is above is taken for a title")
    names = [(_name(c) or f"Unnamed: {at}") if named else str(at) for at, c in enumerate(top)]
    check_names(names, where)
    if not named:
        return Header(line, None, names[:width], needed)
    second = [below[0][1][at] for at in numeric] if len(below) > 2 else []
    worded = len(second) > 1 and any(map(is_word, second)) and not any(map(is_value, second))
    if len(second) > 1 and stated is None and (titles or below[0][0] > line + 1):
        worded = worded or _is_unlike(below[0][1], [cells for _, cells in below[1:]], numeric)
    if worded or (second and _names_columns(below[0][1], below, used)):
        raise InputError(
            f"{store.name}, {store.unit} {below[0][0]}: a second row of names or units, under "
            f"the one on {store.unit} {line}. If it is the header, add --set "
            f"header_row={below[0][0]}. Otherwise delete it."
        )
    return Header(line, top, names, max(filled(top), needed))


def refuse_totals(last: Block | None, store: Store) -> None:
    """Refuse a table whose `last` block ends in rows that sum up the others."""
    if last is None:
        return
    rows = zip(last.places, *(column.to_pylist() for column in list(last.cells.values())[:3]))
    labels = [(as_text(next(filter(None, cells), "")).strip(), at) for at, *cells in rows]
    for label, at in labels[-4:]:
        if TOTALS.fullmatch(label) and sum(label == other for other, _ in labels) == 1:
            where = f"{store.name}, {store.unit} {at}"
            raise InputError(f"{where}: a row of totals, not a sample. Delete it.")


def _stated_row(rows: Sequence[Row], store: Store) -> int | None:
    """The row that holds all of a model's names, or else the one that `header_row` gives."""
    wanted, number = set(store.fitted.columns), store.reading.header_row
    if store.reading.header is not False and has_names(store.fitted):
        for index, (_, cells) in enumerate(rows):
            if wanted <= set(map(str.strip, cells)) and not cells[0].startswith(COMMENTS):
                return index
    lines = [line for line, _ in rows]
    if number and number not in lines:
        raise InputError(f"{store.name}, {store.unit} {number}: no header here. Mend header_row.")
    return lines.index(number) if number else None


def _likely_row(rows: Sequence[Row], width: int, needed: int, numeric: list[int]) -> int:
    """The last row of names above the numbers, or else the first row that spans the table.

    Of two rows of names that touch, it is the upper, since the lower may hold units. With no names
    above it, the first row of numbers is the header if it stands out, as wavelengths do.
    """
    found, touching = None, 0
    whole = [(at, *row) for at, row in enumerate(rows) if numeric and len(row[1]) >= needed]
    for (index, line, cells), (*_, after) in itertools.pairwise(whole):
        if _names_columns(cells, rows, numeric):
            found = found if line == touching else index
            note = cells[0].startswith(COMMENTS) or filled(cells) > width
            touching = 0 if note or "" in cells[1:needed] else line + 1
        elif all(is_value(row[at]) for row in (cells, after) for at in numeric if at or row[0]):
            below = [other for at, _, other in whole if at > index]
            if found is None and index and _is_unlike(cells, below, numeric):
                return index
            break
    if found is not None:
        return found
    for index, (_, cells) in enumerate(rows):
        spans = len(cells) >= needed and filled(cells) >= min(2, needed)
        if not is_comment(cells, width) and (
            spans or (len(cells) == needed - 1 and _lacks_corner(cells, rows[index + 1 :]))
        ):
            return index
    return 0


def _names_columns(cells: list[str], rows: Sequence[Row], columns: list[int]) -> bool:
    """Whether a row has a word in each of `columns`, and not one that recurs as data does."""
    columns = [at for at in columns if at or cells[0]] or columns  # An index may have no name.
    if not all(is_word(cells[at]) and not re.match(CENSORED, cells[at].lower()) for at in columns):
        return False
    at = columns[-1]
    return sum(other[at : at + 1] == [cells[at]] for _, other in rows) <= 2


def _lacks_corner(cells: list[str], below: Sequence[Row]) -> bool:
    """Whether this is a header with nothing over the row names, as R writes it."""
    firsts = [row[0] for _, row in below]
    counted = firsts == [str(number + 1) for number in range(len(firsts))]
    named = counted or len(cells) > 1 or (" " not in cells[0] and all(map(is_word, firsts)))
    fractions = any(re.fullmatch(r"\s*[-+]?\d*[.,]\d+\s*", first) for first in firsts)
    return named and not fractions and len(set(firsts)) == len(firsts)


def _is_header(top: list[str], below: list[list[str]], numeric: list[int], where: str) -> bool:
    given = [top[at] for at in numeric if is_value(top[at])]
    strays = [at for at in numeric if is_word(top[at])]
    fractions = any(re.fullmatch(r"\s*[-+]?\d+[.,]\d+\s*", cell) for cell in given)
    if not numeric or not below or (strays and len(strays) >= len(given) and not fractions):
        return True
    labels = [cell.strip() for cell in top[: filled(top)]]
    counting = [str(at) for at in range(len(labels))]
    indexed = not labels[0] or (is_word(labels[0]) and len(labels) > 2)
    if labels == counting or (indexed and labels[1:] in (counting[:-1], counting[1:])):
        return True  # As pandas names the columns of an array.
    words = [at for at, cell in enumerate(top[:JUDGED_COLUMNS]) if is_word(cell)]
    if any(cells[at] == top[at] for at in words for cells in below):
        return False
    unlike = _is_unlike(top, below, numeric)
    corner = not labels[0] and all(cells[0].strip() for cells in below)
    if (words or corner) and (unlike or not given):
        return True
    if words or unlike:
        raise InputError(
            f"{where}: the first row ({listed(labels, 4)}) may be names or numbers. If it names "
            "the columns, add --set header=true. If it is a sample, add --set header=false. If it "
            "is a note, give the header's number with --set header_row=N."
        )
    return False


def _is_unlike(top: list[str], below: list[list[str]], numeric: list[int]) -> bool:
    """Whether a row of numbers stands out as wavelengths, years or positions would."""
    rows = np.array([[_value(cells[at]) for at in numeric] for cells in (top, *below)])
    rows = rows[:, np.isfinite(rows[0]) & np.isfinite(rows[1:]).any(0)]
    first, rest = rows[0], rows[1:]
    if len(rest) < 4 or not len(first) or len(set(first)) < len(first):
        return False
    low, high = np.nanmin(rest, 0), np.nanmax(rest, 0)
    if ((first < 2 * low - high) | (first > 2 * high - low)).mean() > 0.5:
        return True
    steps = np.diff(rows)
    rising, falling = (steps > 0).all(1), (steps < 0).all(1)
    traits: list[Any] = [
        (len(first) >= 2) & (rows % 1 == 0).all(1) & rising,
        (len(first) >= 3) & np.isclose(steps, steps[:, :1]).all(1) & rising,
        (len(first) >= 7) & (rising | falling),
    ]
    return any(trait[0] and trait[1:].mean() < 0.02 for trait in traits)


def is_word(cell: str) -> bool:
    """Whether a cell is neither missing, nor a number, nor a vector."""
    text = cell.strip().lower()[:200]
    return not (text in MISSING or re.match(MEASURED, text) or re.match(WRITTEN, text))


def is_value(cell: str) -> bool:
    return cell.strip().lower() not in MISSING and not is_word(cell)


def _value(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return np.nan


def _name(label: str) -> str:
    return label.strip().encode(errors="surrogateescape").decode(errors="backslashreplace")
