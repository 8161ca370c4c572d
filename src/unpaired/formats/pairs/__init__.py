"""Known pairs: a dictionary of words, pictures' names, or row numbers."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from unpaired.core.console import warn
from unpaired.core.errors import InputError
from unpaired.formats.base import Format, Sample
from unpaired.formats.columns import EMPTY
from unpaired.formats.pairs import listing
from unpaired.formats.pairs.listing import Entry, row_number

ID_NAME = re.compile(
    r"(.*[ _.-])?ids?|.*(?-i:[a-z]I[dD])|name|sample|barcode|obs_names|__index_level_0__", re.I
)


@dataclass(frozen=True)
class Pairs:
    """`rows` is (n, 2). `coverage` is the percentage of the listed sources that could be used."""

    rows: np.ndarray
    coverage: float


def read_entries(path: Path) -> list[Entry]:
    """Each source and target as typed, without any header, comments, index or scores."""
    return list(listing.read(path).values())


def paired_rows(path: Path, side: int) -> list[int]:
    """The row numbers that a file of pairs names on one side, so that they can be read."""
    rows = (row_number(entry[side]) for entry in listing.read(path, lambda *_: None).values())
    return [row for row in rows if row is not None]


def check_order(source: Format, target: Format) -> None:
    """Rows that are paired by position must not have the same ids in another order."""
    moved, names = {}, source.column_names()
    for name in dict.fromkeys([*filter(ID_NAME.fullmatch, names), *names[:1], *names[-1:]]):
        if (twin := target.find_column(name)) and name not in source.reading.ignore:
            ids = source.column(name)
            if len(ids.values) == len(ids.codes):
                partners = target.column(twin).positions_in(ids.values)
                if (found := np.flatnonzero(partners != EMPTY)).size > len(partners) / 2:
                    moved[name] = (partners[found] != found).any()
    if moved and all(moved.values()):
        name = next(iter(moved))
        raise InputError(
            f"--paired: {source.name} and {target.name} have the same values of {name!r} in "
            f"another order. Use --pair-on {name}, or delete the column if it means nothing."
        )


def locate(path: Path, source: Sample, target: Sample) -> Pairs:
    """Known pairs as positions in two samples: by name on a side that has names, else by row."""
    listed = listing.read(path)
    sides = map(_positions, zip(*listed.values()), (source, target))
    first, found = min(listed), {}
    for (line, entry), rows in zip(listed.items(), zip(*sides)):
        # A header or a comment that looked like a pair is known now, by naming nothing.
        header = line == first and not any(map(listing.NUMBER.fullmatch, entry))
        comment = entry[0].startswith("#") and row_number(entry[1]) is None
        if (comment and None in rows) or (header and rows == (None, None) and len(listed) > 1):
            continue
        for side, sample, typed in zip(("source", "target"), (source, target), entry):
            if not sample.names and ((row := row_number(typed)) is None or row >= sample.total):
                raise InputError(
                    f"{path}, line {line}: {' '.join(entry)!r} is not a pair of row numbers. They "
                    f"count from 0, and the {side} has {sample.total} rows."
                )
        found[entry] = rows
    covered = sum(None not in rows for rows in found.values())
    firsts, seconds = set(source.names), set(target.names)
    swapped = sum(b in firsts and a in seconds for a, b in listed.values())
    if swapped > 1.5 * covered > 0 and 2 * covered < len(listed):
        warn(
            f"{path}: {covered} pairs are found, but {swapped} with its columns swapped. Put the "
            "source first"
        )
    return _covered(found, f"{path}: ")


def of_words(
    entries: Sequence[Entry], source: list[str], target: list[str], *, exact: bool = False
) -> Pairs:
    """Look the words up: with `exact` only as typed, as MUSE's protocol does."""
    sources = rows_of(source, [a for a, _ in entries], exact=exact)
    targets = rows_of(target, [b for _, b in entries], exact=exact)
    return _covered(dict(zip(entries, zip(sources, targets))))


def rows_of(
    vocabulary: list[str], words: Sequence[str], *, exact: bool = False
) -> list[int | None]:
    """Each word's row: as typed or in lower case, however accents are encoded; else in any case.

    The last is tried only if it doubles the words found, because in a cased vocabulary
    `Bill` is another word than `bill`.
    """
    rows = {word: row for row, word in enumerate(vocabulary)}
    if exact or all(word in rows for word in words):
        return [rows.get(word) for word in words]
    composed = [(unicodedata.normalize("NFC", word), row) for word, row in reversed(rows.items())]
    rows, folded = dict(composed) | rows, {word.casefold(): row for word, row in composed}
    found, loosely = [], []
    for typed in words:
        word = typed if typed in rows else unicodedata.normalize("NFC", typed)
        found.append(row := rows.get(word, rows.get(word.lower())))
        loosely.append(folded.get(word.casefold()) if row is None else row)
    gained = found.count(None) - loosely.count(None)
    return loosely if gained >= len(words) - found.count(None) else found


def _positions(typed: Sequence[str], sample: Sample) -> list[int | None]:
    if sample.names:
        return rows_of(sample.names, typed)
    places = {row: place for place, row in enumerate(sample.taken.tolist())}
    return [places.get(row_number(one)) for one in typed]


def _covered(rows: dict[Entry, tuple[int | None, ...]], where: str = "") -> Pairs:
    found = {entry: pair for entry, pair in rows.items() if None not in pair}
    if not found:
        raise InputError(
            f"{where}none of the {len(rows)} pairs is in both the source and the target. "
            "Each line must give the source first, then the target."
        )
    coverage = 100 * len({a for a, _ in found}) / len({a for a, _ in rows})
    return Pairs(np.unique(np.array(list(found.values())), axis=0), coverage)
