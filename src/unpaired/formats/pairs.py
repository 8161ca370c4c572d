"""Known pairs: a dictionary of words, or row numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from unpaired.core.errors import InputError
from unpaired.formats.base import Sample


@dataclass(frozen=True)
class Pairs:
    """`rows` is (n, 2). `coverage` is the percentage of the listed sources that could be used."""

    rows: np.ndarray
    coverage: float


def read_entries(path: Path) -> list[tuple[str, str]]:
    """Two entries a line, split at a tab if there is one, else at spaces (commas in a .csv)."""
    entries = []
    text = path.read_text("utf-8-sig", "surrogateescape")
    for number, line in enumerate(text.split("\n"), 1):
        separator = "\t" if "\t" in line.strip() else "," if path.suffix.lower() == ".csv" else " "
        fields = [field for part in line.split(separator) if (field := part.strip(" \t"))]
        if len(fields) == 2:
            entries.append((fields[0], fields[1]))
        elif fields:
            raise InputError(
                f"{path}, line {number}: {len(fields)} entries where a pair is expected. "
                "Write a source and a target on each line, with a tab between if they hold spaces."
            )
    return entries


def of_words(
    entries: Sequence[tuple[str, str]], source: list[str], target: list[str], *, exact: bool = False
) -> Pairs:
    """Look the words up: with `exact` only as typed, as MUSE's protocol does."""
    sources = rows_of(source, [a for a, _ in entries], exact=exact)
    targets = rows_of(target, [b for _, b in entries], exact=exact)
    return _covered(entries, list(zip(sources, targets)))


def of_rows(entries: Sequence[tuple[str, str]], sizes: tuple[int, int], path: Path) -> Pairs:
    """Read the entries as row numbers, from 0. A first line of names is a header."""
    if entries and not any(character.isdigit() for character in "".join(entries[0])):
        entries = entries[1:]
    for pair in entries:
        if not all(entry.isdecimal() and int(entry) < size for entry, size in zip(pair, sizes)):
            raise InputError(
                f"{path}: {' '.join(pair)!r} is not a pair of row numbers. They count from 0, "
                f"and the source has {sizes[0]} rows and the target {sizes[1]}."
            )
    return _covered(entries, [(int(a), int(b)) for a, b in entries])


def rows_of(
    vocabulary: list[str], words: Sequence[str], *, exact: bool = False
) -> list[int | None]:
    """Each word's row: as typed, else in lower case, else in any case.

    The last is tried only if it doubles the words found, because in a cased vocabulary
    `Bill` is another word than `bill`.
    """
    rows = {word: row for row, word in enumerate(vocabulary)}
    if exact:
        return [rows.get(word) for word in words]
    found = [rows.get(word, rows.get(word.lower())) for word in words]
    folded = {word.casefold(): row for word, row in reversed(rows.items())}
    loosely = [
        folded.get(word.casefold()) if row is None else row for word, row in zip(words, found)
    ]
    gained = found.count(None) - loosely.count(None)
    return loosely if gained >= len(words) - found.count(None) else found


def _covered(
    entries: Sequence[tuple[str, str]], rows: Sequence[tuple[int | None, int | None]]
) -> Pairs:
    found = {entry: pair for entry, pair in zip(entries, rows) if None not in pair}
    if not found:
        raise InputError(
            f"none of the {len(entries)} pairs is in both the source and the target. "
            "Each line must give the source first, then the target."
        )
    coverage = 100 * len({a for a, _ in found}) / len({a for a, _ in entries})
    return Pairs(np.unique(list(found.values()), axis=0), coverage)


def paired_rows(path: Path | None, side: int) -> list[int]:
    """The row numbers that a file of pairs names on one side, so that they can be read."""
    entries = read_entries(path) if path else []
    return [int(entry[side]) for entry in entries if entry[side].isdecimal()]


def locate(path: Path, source: Sample, target: Sample) -> Pairs:
    """Known pairs, as positions in the two samples."""
    entries = read_entries(path)
    if source.names:
        return of_words(entries, source.names, target.names)
    found = of_rows(entries, (source.total, target.total), path)
    places = [np.searchsorted(s.taken, rows) for s, rows in zip((source, target), found.rows.T)]
    return Pairs(np.stack(places, axis=1), found.coverage)
