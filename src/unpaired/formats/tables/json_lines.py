"""JSON Lines: one object a line. Whatever is not fitted stays in its object, at any depth."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from unpaired.core.errors import InputError
from unpaired.formats.base import BLOCK_BYTES
from unpaired.formats.tables import lines
from unpaired.formats.tables.store import (
    BLOCK_CELLS,
    Block,
    Change,
    Store,
    as_text,
    check_names,
    column_of,
    in_blocks,
)


class JsonLines(Store):
    unit = "line"
    typed = False

    def blocks(self, columns: Sequence[str] | None = None) -> Iterator[Block]:
        names: dict[str, None] = {}
        numbered = enumerate(lines.read_lines(self.data), 1)
        sized = ((row, max(len(row[1]), 128)) for row in numbered if row[1].strip())
        for batch in in_blocks(sized, BLOCK_BYTES // 4):  # Python's objects outweigh their text.
            records = [self._record(*row) for row in batch]
            names |= {key: None for record in records for key in record}
            check_names(list(names), self.name)
            wanted = list(columns or names)
            step = max(1, BLOCK_CELLS // max(1, len(wanted)))
            for start in range(0, len(records), step):
                part = records[start : start + step]
                cells = pa.table({name: column_of([r.get(name) for r in part]) for name in wanted})
                yield Block(cells, np.array([row[0] for row in batch[start : start + step]]), part)

    def _record(self, number: int, line: str) -> dict[str, Any]:
        try:
            if isinstance(record := json.loads(line), dict):
                return record
            cause = "a list or a bare value"
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", str(error))
        raise InputError(
            f"{self.name}, line {number}: not a JSON object ({cause}). Write one whole object "
            'a line, such as {"id": 1, "vector": [0.1, 0.2]}.'
        )

    def write(self, changes: Iterator[Change], output: Path) -> None:
        first = next(line for line in lines.read_lines(self.data) if line.strip())
        separators, end = (", ", ": ") if '": ' in first else (",", ":"), lines.end_of(first)
        with lines.open_text(output, "w") as file:
            file.write(lines.mark_of(self.data))
            for change in changes:
                skipped, dropped = set(change.skipped), set(change.dropped)
                new = zip(*(column.to_pylist() for column in change.new.values()))
                for row, (record, values) in enumerate(zip(change.block.records, new)):
                    if row not in skipped:
                        record = {key: value for key, value in record.items() if key not in dropped}
                        for key, value in zip(change.new, values):
                            record[key] = _like(record.get(key), value)
                    file.write(_line(record, separators) + end)

    @classmethod
    def create(cls, tables: Iterator[pa.Table], output: Path) -> None:
        with lines.open_text(output, "w") as file:
            for table in tables:
                file.writelines(_line(record, (",", ":")) + "\n" for record in table.to_pylist())


def _like(old: Any, new: Any) -> Any:
    """A number that was stored as text stays text, and a list stays a list."""
    if isinstance(old, list) and isinstance(new, str):
        return json.loads(new)
    return str(new) if isinstance(old, str) else new


def _line(record: dict[str, Any], separators: tuple[str, str]) -> str:
    line = json.dumps(record, ensure_ascii=False, separators=separators, default=as_text)
    try:
        line.encode(errors="surrogateescape")
    except UnicodeEncodeError:  # Half of an emoji can be written only as an escape.
        return json.dumps(record, separators=separators, default=as_text)
    return line
