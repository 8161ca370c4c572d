"""JSON Lines: one object a line. Whatever is not fitted stays in its object, at any depth."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from unpaired.core.errors import InputError
from unpaired.core.limits import LONGEST_ROW
from unpaired.formats import compressed
from unpaired.formats.base import BLOCK_BYTES
from unpaired.formats.tables import nested
from unpaired.formats.tables.store import Block, Change, Store, as_text, check_names, column_of


class JsonLines(Store):
    unit = "line"
    typed = False

    def blocks(self, columns: Sequence[str] | None = None) -> Iterator[Block]:
        names: dict[str, None] = {}
        numbered = enumerate(compressed.lines(self.data, LONGEST_ROW), 1)

        def size(row: tuple[int, dict[str, Any], int]) -> int:
            names.update(dict.fromkeys(row[1]))
            return max(4 * row[2], 8 * len(names), 512)  # Python's objects outweigh their text.

        rows = ((at, self._record(at, line), len(line)) for at, line in numbered if line.strip())
        for batch in compressed.batches(rows, size, BLOCK_BYTES):
            check_names(list(names), self.name)
            places, records, _ = zip(*batch)
            cells = {name: column_of([r.get(name) for r in records]) for name in columns or names}
            yield Block(pa.table(cells), np.array(places), records)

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
        first = next(filter(str.strip, compressed.lines(self.data, LONGEST_ROW, "utf-8")))
        separators = (", ", ": ") if '": ' in first else (",", ":")
        end = first[len(first.rstrip("\r\n")) :] or "\n"
        with compressed.writing_text(output) as file:
            file.write(compressed.BOM * first.startswith(compressed.BOM))
            for change in changes:
                dropped = set(change.dropped)
                for record, new in zip(change.block.records, change.rows()):
                    if new:
                        record = {
                            key: nested.with_values(key, old, new, _like)
                            for key, old in record.items()
                            if key not in dropped
                        } | {key: new[key] for key in change.added}
                    file.write(_line(record, separators) + end)

    @classmethod
    def create(cls, tables: Iterator[pa.Table], output: Path) -> None:
        with compressed.writing_text(output) as file:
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
