"""JSON Lines: one object a line. Whatever is not fitted stays in its object, at any depth."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from unpaired.core.errors import InputError
from unpaired.core.limits import LONGEST_ROW
from unpaired.formats import compressed
from unpaired.formats.base import BLOCK_BYTES
from unpaired.formats.tables import nested, store
from unpaired.formats.tables.store import Block, Change, Columns, Store, as_text, column_of

Record = dict[str, Any]
HALF_CHARACTER = re.compile("[\ud800-\udc7f\udd00-\udfff]")  # Of an emoji. It must be escaped.


class JsonLines(Store):
    unit = "line"
    typed = False

    def blocks(self, columns: Sequence[str] | None = None) -> Iterator[Block]:
        names: dict[str, None] = {}
        numbered = enumerate(compressed.lines(self.data, LONGEST_ROW), 1)

        def size(row: tuple[int, Record, int]) -> int:
            names.update(dict.fromkeys(row[1]))
            return max(4 * row[2], 8 * len(names), 512)  # Python's objects outweigh their text.

        rows = ((at, self._record(at, line), len(line)) for at, line in numbered if line.strip())
        for batch in compressed.batches(rows, size, BLOCK_BYTES):
            store.check_names(list(names), self.name)
            places, records, _ = zip(*batch)
            cells = {name: column_of([r.get(name) for r in records]) for name in columns or names}
            yield Block(cells, np.array(places), records)

    def _record(self, number: int, line: str) -> Record:
        try:
            if isinstance(record := json.loads(line), dict):
                return record
            cause = "a list or a bare value"
        except ValueError as error:
            cause = getattr(error, "msg", str(error))
        raise InputError(
            f"{self.name}, line {number}: not a JSON object ({cause}). Write one whole object "
            'a line, such as {"id": 1, "vector": [0.1, 0.2]}.'
        )

    def write(self, changes: Iterator[Change], output: Path) -> None:
        _write((record for change in changes for record in _changed(change)), output)

    def converted(self, change: Change) -> Columns:
        if late := change.block.cells.keys() - self.head.cells:
            raise InputError(
                f"{self.name}: the key {min(late)!r} first comes far down the file, so the output "
                "has no column for it. End the output like the input."
            )
        return change.columns()

    @classmethod
    def create(cls, tables: Iterator[Columns], output: Path) -> None:
        _write((record for table in tables for record in pa.table(table).to_pylist()), output)


def _changed(change: Change) -> Iterator[Record]:
    dropped = set(change.dropped)
    for record, new in zip(change.block.records, change.rows()):
        kept = (key for key in record if key not in dropped)
        changed = {key: nested.with_values(key, record[key], new, _like) for key in kept}
        yield changed | {key: new[key] for key in change.added} if new else record


def _like(old: Any, new: Any) -> Any:
    """A number that was stored as text stays text, and a list stays a list."""
    if isinstance(old, list) and isinstance(new, str):
        return json.loads(new)
    return str(new) if isinstance(old, str) else new


def _write(records: Iterable[Record], output: Path) -> None:
    with compressed.writing_text(output) as file:
        for record in records:
            line = json.dumps(record, ensure_ascii=False, default=as_text)
            file.write(json.dumps(record, default=as_text) if HALF_CHARACTER.search(line) else line)
            file.write("\n")
