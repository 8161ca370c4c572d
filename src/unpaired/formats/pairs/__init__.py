"""Known pairs: a dictionary of words, pictures' names, or row numbers."""

import logging
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from unpaired.core.errors import InputError
from unpaired.formats.base import Format, Sample
from unpaired.formats.columns import EMPTY
from unpaired.formats.pairs import listing

ID_NAME = re.compile(
    r"(.*[ _.-])?ids?|.*(?-i:[a-z]I[dD])|name|sample|barcode|obs_names|__index_level_0__", re.I
)

log = logging.getLogger(__name__)

Entries = Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Pairs:
    """`rows` is (n, 2). `coverage` is the percentage of the listed sources that could be used."""

    rows: np.ndarray
    coverage: float


def read_entries(path: Path) -> list[tuple[str, str]]:
    """Each source and target as typed, without any header, comments, index or scores."""
    return listing.read(path).entries


def paired_rows(path: Path | None, side: int) -> list[int]:
    """The row numbers that a file of pairs names on one side, so that they can be read."""
    entries = listing.read(path, warn=lambda *_: None).entries if path else ()
    rows = (listing.row_number(entry[side]) for entry in entries)
    return [row for row in rows if row is not None]


def check_order(source: Format, target: Format) -> None:
    """Rows that are paired by position must not have the same ids in another order."""
    moved, names = {}, source.column_names()
    for name in {*filter(ID_NAME.fullmatch, names), *names[:1], *names[-1:]}:
        if (twin := target.find_column(name)) and name not in source.reading.ignore:
            ids = source.column(name)
            if len(ids.values) == len(ids.codes):
                partners = target.column(twin).positions_in(ids.values)
                if (found := np.flatnonzero(partners != EMPTY)).size > len(partners) / 2:
                    moved[name] = (partners[found] != found).any()
    if moved and all(moved.values()):
        raise InputError(
            f"--paired: {source.name} and {target.name} have the same values of {min(moved)!r} in "
            f"another order. Use --pair-on {min(moved)}, or delete the column if it means nothing."
        )


def locate(path: Path, source: Sample, target: Sample) -> Pairs:
    """Known pairs as positions in two samples: by name on a side that has names, else by row."""
    listed = listing.read(path)
    if not listed.entries:
        raise InputError(f"{path}: holds no pairs. {listing.CURE}")
    sides = [
        rows_of(sample.names, [entry[side] for entry in listed.entries])
        if sample.names
        else _positions(path, listed, side, sample)
        for side, sample in enumerate((source, target))
    ]
    rows = list(zip(*sides))
    # A header or a comment that looked like a pair is known now, by naming nothing.
    kept = [
        at for at, pair in enumerate(rows) if None not in pair or not _is_remark(listed, at, pair)
    ]
    covered = sum(None not in pair for pair in rows)
    if source.names and target.names and 0 < 2 * covered < len(rows):
        firsts, seconds = set(source.names), set(target.names)
        swapped = sum(b in firsts and a in seconds for a, b in listed.entries)
        if swapped > 1.5 * covered:
            message = (
                "%s: %d pairs are found, but %d with its columns swapped. Put the source first"
            )
            log.warning(message, path, covered, swapped)
    return _covered([listed.entries[at] for at in kept], [rows[at] for at in kept], f"{path}: ")


def of_words(
    entries: Entries, source: list[str], target: list[str], *, exact: bool = False
) -> Pairs:
    """Look the words up: with `exact` only as typed, as MUSE's protocol does."""
    sources = rows_of(source, [a for a, _ in entries], exact=exact)
    targets = rows_of(target, [b for _, b in entries], exact=exact)
    return _covered(entries, list(zip(sources, targets)))


def rows_of(
    vocabulary: list[str], words: Sequence[str], *, exact: bool = False
) -> list[int | None]:
    """Each word's row: as typed or in lower case, however accents are encoded; else in any case.

    The last is tried only if it doubles the words found, because in a cased vocabulary
    `Bill` is another word than `bill`.
    """
    rows = {word: row for row, word in enumerate(vocabulary)}
    if exact:
        return [rows.get(word) for word in words]

    def filled(found: list[int | None], *spellings: Callable[[str], str]) -> list[int | None]:
        """Seek each spelling of the missing words, among the first spelling of the vocabulary."""
        if None in found:
            spelt = {spellings[0](word): row for word, row in reversed(rows.items())}
            for spell in spellings:
                found = [
                    spelt.get(spell(w)) if row is None else row for w, row in zip(words, found)
                ]
        return found

    found = [rows.get(word, rows.get(word.lower())) for word in words]
    found = filled(found, _composed, lambda word: _composed(word).lower())
    loosely = filled(found, lambda word: _composed(word).casefold())
    gained = found.count(None) - loosely.count(None)
    return loosely if gained >= len(words) - found.count(None) else found


def _composed(word: str) -> str:
    return unicodedata.normalize("NFC", word)


def _is_remark(
    listed: listing.Listing, at: int, rows: tuple[int | None, ...] = (None, None)
) -> bool:
    """Whether an entry that names no pair is a comment, or a first line of names."""
    entry = listed.entries[at]
    named = at == 0 and rows == (None, None) and not any(map(listing.NUMBER.fullmatch, entry))
    comment = entry[0].startswith("#") and listing.row_number(entry[1]) is None
    return comment or (named and len(listed.entries) > 1)


def _positions(path: Path, listed: listing.Listing, side: int, sample: Sample) -> list[int | None]:
    places = {row: place for place, row in enumerate(sample.taken.tolist())}
    found: list[int | None] = []
    for at, entry in enumerate(listed.entries):
        row = listing.row_number(entry[side])
        if (row is None or row >= sample.total) and not _is_remark(listed, at):
            raise InputError(
                f"{path}, line {listed.lines[at]}: {' '.join(entry)!r} is not a pair of row "
                f"numbers. They count from 0, and the {('source', 'target')[side]} has "
                f"{sample.total} rows."
            )
        found.append(places.get(row))
    return found


def _covered(entries: Entries, rows: Sequence[tuple[int | None, ...]], where: str = "") -> Pairs:
    found = {entry: pair for entry, pair in zip(entries, rows) if None not in pair}
    if not found:
        raise InputError(
            f"{where}none of the {len(entries)} pairs is in both the source and the target. "
            "Each line must give the source first, then the target."
        )
    coverage = 100 * len({a for a, _ in found}) / len({a for a, _ in entries})
    return Pairs(np.unique(np.array(list(found.values())), axis=0), coverage)
