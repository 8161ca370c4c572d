"""Judgements of relevance, in TREC's format or BEIR's."""

import io
import re
from pathlib import Path

from unpaired.core.errors import InputError
from unpaired.formats.columns import Column
from unpaired.formats.compressed import reading

GRADE = re.compile(r"[-+]?\d+(\.0*)?")
FORMS = "Each line is `query 0 document grade`, as in TREC, or `query document grade`, as in BEIR."


def read(path: Path) -> tuple[Column, Column, list[int]]:
    """Each line's query, document and grade."""
    entries: list[tuple[str, str, int]] = []
    with reading(path) as content:
        file = io.TextIOWrapper(content, "utf-8-sig", "surrogateescape")
        for number, line in enumerate(file, 1):
            mark = "\t" if line.count("\t") > 1 else "," if line.count(",") > 1 else None
            fields = [field.strip().strip('"') for field in line.strip().split(mark)]
            graded = len(fields) in (3, 4) and GRADE.fullmatch(fields[-1])
            if graded:
                entries.append((fields[0], fields[-2], int(float(fields[-1]))))
            elif any(fields) and not line.startswith("#") and (entries or not _is_header(fields)):
                raise InputError(f"{path}, line {number}: cannot read {line[:60]!r}. {FORMS}")
    if not entries:
        raise InputError(f"{path}: holds no judgements. {FORMS}")
    queries, documents, grades = zip(*entries)
    return Column.of(queries), Column.of(documents), list(grades)


def _is_header(fields: list[str]) -> bool:
    return len(fields) in (3, 4) and fields[-1][:1].isalpha()
