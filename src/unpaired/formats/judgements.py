"""Judgements of relevance, in TREC's format or BEIR's."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from unpaired.core.errors import InputError
from unpaired.core.limits import LONGEST_LINE
from unpaired.formats import compressed
from unpaired.formats.columns import Column

GRADE = re.compile(r"[-+]?\d+(\.0*)?")
# How the names of the query's, the document's and the grade's columns start.
NAMES = ("q(uery|id|_id|uestion)|topic", "doc|corpus|p(assage|id)", "score|rel|grade|label")
FORMS = "Each line is `query 0 document grade`, as in TREC, or `query document grade`, as in BEIR."


def read(path: Path) -> tuple[Column, Column, list[int], bool]:
    """Each line's query, document and grade, and whether the lines have BEIR's three fields."""
    order, entries, first = [0, -2, -1], [], True
    for number, line in enumerate(compressed.lines(path, LONGEST_LINE), 1):
        splits = [fields for fields in _splits(line.strip()) if len(fields) in (3, 4)]
        if graded := [fields for fields in splits if GRADE.fullmatch(fields[order[2]])]:
            entries.append(graded[0])
        elif line.startswith("#") or not line.strip(", \t\r\n"):
            continue
        elif first and splits and splits[0][-1][:1].isalpha():
            header = list(enumerate(splits[0], -len(splits[0])))
            named = [at for name in NAMES for at, own in header if re.match(name, own.lower())]
            order = named if len(named) == 3 else order
        else:
            raise InputError(f"{path}, line {number}: cannot read {line[:60]!r}. {FORMS}")
        first = False
    if not entries:
        raise InputError(f"{path}: holds no judgements. {FORMS}")
    queries, documents, grades = ([fields[at] for fields in entries] for at in order)
    beir = len(entries[0]) == 3
    return Column.of(queries), Column.of(documents), [int(float(grade)) for grade in grades], beir


def _splits(line: str) -> Iterator[list[str]]:
    """The ways to read a line, the likeliest first. TREC has no quoting, and BEIR has CSV's."""
    for mark in ("\t", ",", None):
        fields = line.split(mark)
        if line.startswith('"') or ('"' in line and mark and (mark, len(fields)) != ("\t", 4)):
            with suppress(csv.Error):
                (fields,) = csv.reader(
                    [line], delimiter=mark or " ", skipinitialspace=True, strict=True
                )
        yield [field.strip() for field in fields]
