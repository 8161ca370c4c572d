"""The entries of a file of pairs, as people type it and as programs export it."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from unpaired.core import console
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

Entry = tuple[str, str]  # A source and a target.
Line = tuple[int, list[str]]  # Its number, and its fields.


def row_number(entry: str) -> int | None:
    whole = WHOLE.fullmatch(entry) and float(entry).is_integer()
    return int(entry if entry.isdecimal() else float(entry)) if whole else None


def read(path: Path, warn: Callable[[str], None] = console.warn) -> dict[int, Entry]:
    """The pairs of a file, by their lines. A few lines that hold none are skipped and counted."""
    numbered = enumerate(compressed.lines(path, LONGEST_LINE), 1)
    lines = ((number, line.rstrip("\r\n")) for number, line in numbered if line.strip(" \t\r\n"))
    head = list(itertools.islice(lines, HEAD_LINES))
    separator = _separator(path, [line for _, line in head if not line.startswith("#")])
    # `#` is also a word, so a comment is a line that could not be one of this file's pairs.
    head = list(itertools.dropwhile(lambda line: re.match(r"#+ +[^\W\d]|sep=.$", line[1]), head))
    header, (source, target), width = _columns(path, [(n, _split(t, separator)) for n, t in head])
    listed, size, odd = dict[int, Entry](), 0, []
    for number, line in itertools.chain(head, lines):
        fields = _split(line, separator) if number > header else []
        if width == 2 or len(fields) > width:  # There may be empty columns between the two.
            fields = list(filter(None, fields))
        if max(source, target) < len(fields) <= width and fields[source] and fields[target]:
            size += len(fields[source]) + len(fields[target])
            if len(listed) == MOST_PAIRS or size > MOST_PAIR_BYTES:
                warn(f"{path}: only its first {len(listed)} pairs are read")
                break
            listed[number] = fields[source], fields[target]
        elif fields and not fields[0].startswith("#"):
            odd.append(number)
    if len(odd) > max(ODD_SHARE * len(listed), len(listed) > 1):
        raise InputError(f"{path}, line {odd[0]}: not a pair. {CURE}")
    if not listed:
        raise InputError(f"{path}: holds no pairs. {CURE}")
    if odd:
        skipped = f"Skipped {len(odd)} of its {len(odd) + len(listed)} lines"
        warn(f"{path}, line {odd[0]}: not a pair. {skipped}. {CURE}")
    return listed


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
        with suppress(csv.Error):
            (quoted,) = csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True)
            fields = [part.strip(" \t") for part in quoted] if any(quoted[1:]) else fields
    while fields and not fields[-1]:
        fields.pop()
    return list(filter(None, fields)) if separator == " " else fields


def _columns(path: Path, head: list[Line]) -> tuple[int, tuple[int, int], int]:
    """The header's line or 0, which two columns hold the pairs, and how many columns there are."""
    head = [line for line in head if sum(map(bool, line[1])) > 1 and not line[1][0].startswith("#")]
    for start, (number, fields) in enumerate(head[:10], 1):
        named = [[at for at, name in enumerate(fields) if side.fullmatch(name)] for side in SIDES]
        width = _usual(len(row) for _, row in head[start:] or head)
        shift = width - len(fields)  # R and pandas give their index no name.
        if len(named[0]) == len(named[1]) == 1 and shift in (0, 1):
            return number, (named[0][0] + shift, named[1][0] + shift), width
        if len(fields) == 2 == width:  # A pair, so no header follows.
            break
    width = _usual(sum(map(bool, fields)) for _, fields in head)
    rows = [fields for _, fields in head if len(fields) == width]
    if width == 2 or not rows:
        return 0, (0, 1), 2
    (number, first), cells = head[0], list(zip(*(rows[1:] or rows)))
    shares = [sum(map(bool, map(NUMBER.fullmatch, column))) / len(column) for column in cells]
    numeric = [at for at, share in enumerate(shares) if share > 0.75]
    notes = [at for at in range(width) if at not in numeric]
    scores = [at for at in numeric if any(map(_is_fraction, cells[at]))]
    unnamed = not first[0] or (len(first) == width - 1 and not any(map(NUMBER.fullmatch, first)))
    unnamed = unnamed and 0 in numeric
    headed = unnamed or any(NAME.fullmatch(first[at]) for at in numeric if at < len(first))
    for dropped in (numeric, scores, [0, *scores, *notes] * unnamed, [*scores, *notes]):
        if len(kept := [at for at in range(width) if at not in dropped]) == 2:
            return number if headed else 0, (kept[0], kept[1]), width
    raise InputError(
        f"{path}, line {number}: {width} entries where a pair is expected. {CURE} Or name two "
        "columns `source` and `target` in a first line."
    )


def _is_fraction(entry: str) -> bool:
    return bool(NUMBER.fullmatch(entry)) and row_number(entry) is None


def _usual(widths: Iterable[int]) -> int:
    """The commonest number of fields. Of two as common, 2 if it is one, else the larger."""
    counts = Counter(widths)
    return max(counts, key=lambda width: (counts[width], width == 2, width), default=2)
