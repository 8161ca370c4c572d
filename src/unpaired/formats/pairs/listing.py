"""The entries of a file of pairs, as people type it and as programs export it."""

import csv
import itertools
import logging
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from unpaired.core.errors import InputError
from unpaired.core.limits import LONGEST_LINE, MOST_PAIR_BYTES, MOST_PAIRS
from unpaired.formats import compressed

ODD_SHARE = 0.1  # With more lines that are no pair, the file is misunderstood.
HEAD_LINES = 200  # These decide the separator and the columns.
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?%?", re.IGNORECASE)
WHOLE = re.compile(r"\d{1,18}(\.0*)?|\d(\.\d+)?[eE]\+(0\d|1[0-5])")  # The last is numpy.savetxt's.
NAME = re.compile(r"(?!(nan?|inf|null|none)$)[^\W\d][\w .()%-]*", re.IGNORECASE)  # Of a column.
SIDES = [
    re.compile(rf"((word|row|id)[ _-])?({names})([ _-]?(word|row|id|index|name|file))?s?", re.I)
    for names in ("source|src", "target|tgt|trg")
]
CURE = "Write a source and a target on each line, with a tab between if they hold spaces."

Line = tuple[int, list[str]]
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Listing:
    """Each pair as typed, and its line's number."""

    entries: list[tuple[str, str]] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)


def row_number(entry: str) -> int | None:
    whole = WHOLE.fullmatch(entry) and float(entry).is_integer()
    return int(entry if entry.isdecimal() else float(entry)) if whole else None


def read(path: Path, warn: Callable[..., None] = log.warning) -> Listing:
    """The pairs of a file. A few lines that hold none, such as titles, are skipped and counted."""
    numbered = enumerate(compressed.lines(path, LONGEST_LINE), 1)
    lines = ((number, line.rstrip("\r\n")) for number, line in numbered if line.strip(" \t\r\n"))
    listed, size, titles, odd = Listing(), 0, list[int](), []
    head = list(itertools.islice(lines, HEAD_LINES))
    separator = _separator(path, [line for _, line in head if not line.startswith("#")])
    # `#` is also a word, so a comment is a line that could not be one of this file's pairs.
    head = list(itertools.dropwhile(lambda line: re.match(r"#+ +[^\W\d]|sep=.$", line[1]), head))
    split = [(number, fields) for number, line in head if (fields := _split(line, separator))]
    while _width(split) > 1 and sum(map(bool, split[0][1])) == 1:
        number, fields = split.pop(0)
        titles += [] if fields[-1].startswith("#") else [number]
    start, columns, width = _columns(path, split)
    rest = ((number, _split(line, separator)) for number, line in lines)
    for number, fields in itertools.chain(split[start:], rest):
        if pair := _pair(fields, columns, width):
            size += len(pair[0]) + len(pair[1])
            if len(listed.entries) == MOST_PAIRS or size > MOST_PAIR_BYTES:
                warn("%s: only its first %d pairs are read", path, len(listed.lines))
                break
            listed.entries.append(pair)
            listed.lines.append(number)
        elif fields and not fields[0].startswith("#"):
            odd.append((number, sum(map(bool, fields))))
    if odd and (len(odd) > max(1, ODD_SHARE * len(listed.lines)) or len(listed.lines) < 2):
        number, count = odd[0]
        found = "1 entry" if count == 1 else f"{count} entries"
        raise InputError(f"{path}, line {number}: {found} where a pair is expected. {CURE}")
    if skipped := titles + [number for number, _ in odd]:
        message = "%s, line %d: not a pair. Skipped %d of its %d lines. %s"
        warn(message, path, skipped[0], len(skipped), len(skipped) + len(listed.lines), CURE)
    return listed


def _pair(fields: list[str], columns: tuple[int, int], width: int) -> tuple[str, str] | None:
    """A line may lack its last columns, or have empty ones between its only two."""
    if width == 2 or len(fields) > width:
        fields = list(filter(None, fields))
    if not max(columns) < len(fields) <= width:
        return None
    source, target = fields[columns[0]], fields[columns[1]]
    return (source, target) if source and target else None


def _separator(path: Path, lines: list[str]) -> str:
    """What separates the entries on lines that have no tab."""

    def mostly(pattern: str) -> bool:
        return 2 * sum(bool(re.search(pattern, line)) for line in lines) > len(lines)

    is_csv = compressed.ending(path) == ".csv"
    if is_csv and mostly("^[^;]*,[^;]*$|^[^;]*,[^0-9]"):
        return ","
    if not is_csv and mostly(r"^ *\S*[^\s,;] +[^\s,;|]\S*( +[-+.,\de]+)* *$"):
        return " "
    return next((mark for mark in ";|, " if mostly(re.escape(mark))), "," if is_csv else " ")


def _split(line: str, separator: str) -> list[str]:
    """A line's fields. `"` is also a word, so quotes count only where they enclose a field."""
    if "\t" in line.strip(" \t"):
        separator = "\t"
    elif re.match(r"#+ +\S+ +[^\W\d]", line):  # A comment of several words.
        return []
    elif separator == " ":
        line = line.strip(" \t")
    fields = [part.strip(" \t") for part in line.split(separator)]
    if '"' in line and '"' not in fields:
        try:
            (quoted,) = csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True)
        except csv.Error:
            quoted = []
        if len(list(filter(None, quoted))) >= 2:
            fields = [part.strip(" \t") for part in quoted]
    while fields and not fields[-1]:
        fields.pop()
    return list(filter(None, fields)) if separator == " " else fields


def _columns(path: Path, head: list[Line]) -> tuple[int, tuple[int, int], int]:
    """How many lines come before the pairs, which two columns hold them, and how many there are."""
    for start, (_, fields) in enumerate(head[:10], 1):
        named = [[at for at, name in enumerate(fields) if side.fullmatch(name)] for side in SIDES]
        if len(named[0]) == len(named[1]) == 1:
            width = _width(head[start:]) or len(fields)
            shift = int(width == len(fields) + 1)  # R and pandas give their index no name.
            if width - shift == len(fields):
                return start, (named[0][0] + shift, named[1][0] + shift), width
        if len(fields) == 2 == _width(head):  # A pair, so no header follows.
            break
    width = _width([(number, list(filter(None, fields))) for number, fields in head])
    rows = [fields for _, fields in head if len(fields) == width and not fields[0].startswith("#")]
    if width <= 2 or not rows:
        return 0, (0, 1), 2
    body = rows[1:] or rows
    counts = [sum(bool(NUMBER.fullmatch(row[at])) for row in body) for at in range(width)]
    numeric = [at for at, count in enumerate(counts) if count > 0.75 * len(body)]
    scores = [at for at in numeric if any(_is_fraction(row[at]) for row in body)]
    first = next(fields for _, fields in head if not fields[0].startswith("#"))
    unnamed = not first[0] or (len(first) == width - 1 and not any(map(NUMBER.fullmatch, first)))
    unnamed = unnamed and 0 in numeric
    headed = unnamed or any(NAME.fullmatch(first[at]) for at in numeric if at < len(first))
    start = next(at for at, (_, fields) in enumerate(head) if fields is first) + 1 if headed else 0
    notes = [at for at in range(width) if at not in numeric]
    for dropped in (numeric, scores, [0, *scores, *notes] * unnamed, [*scores, *notes]):
        if len(kept := [at for at in range(width) if at not in dropped]) == 2:
            return start, (kept[0], kept[1]), width
    raise InputError(
        f"{path}, line {head[start if start < len(head) else 0][0]}: {width} entries where a pair "
        f"is expected. {CURE} Or name two columns `source` and `target` in a first line."
    )


def _is_fraction(entry: str) -> bool:
    return bool(NUMBER.fullmatch(entry)) and row_number(entry) is None


def _width(lines: list[Line]) -> int:
    """The commonest number of fields. Of two as common, 2 if it is one, else the larger."""
    counts = Counter(len(fields) for _, fields in lines if not fields[0].startswith("#"))
    return max(counts, key=lambda width: (counts[width], width == 2, width), default=0)
