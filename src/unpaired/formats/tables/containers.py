"""Which container a table is in, and writing it to one of another kind."""

import importlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from unpaired.core.errors import InputError
from unpaired.formats.compressed import ending
from unpaired.formats.shards import shards_in
from unpaired.formats.tables.store import Change, Store

# Imported only when needed, since pandas and openpyxl are slow to load.
BY_SUFFIX = {
    ".csv": "delimited:Delimited",
    ".tsv": "delimited:Delimited",
    ".parquet": "parquet:Parquet",
    ".jsonl": "json_lines:JsonLines",
    ".ndjson": "json_lines:JsonLines",
    ".xlsx": "workbook:Workbook",
}
NEVER_COMPRESSED = (".parquet", ".xlsx")


def container_named(path: Path) -> type[Store] | None:
    suffix = ending(path)
    if suffix not in BY_SUFFIX or (suffix in NEVER_COMPRESSED and suffix != path.suffix.lower()):
        return None
    return _load(BY_SUFFIX[suffix])


def container_of(data: Any) -> type[Store] | None:
    if not isinstance(data, Path):
        pandas = sys.modules.get("pandas")
        return _load("frame:Frame") if pandas and isinstance(data, pandas.DataFrame) else None
    if data.is_dir():
        return _load(BY_SUFFIX[".parquet"]) if shards_in(data) else None
    return container_named(data)


def deliver(store: Store, changes: Iterator[Change], output: Path | None) -> Any:
    """Write the changed table in the form that the output's name asks for."""
    own = type(store) is container_of(store.data)
    if not isinstance(store.data, Path):
        if own:
            return store.write(changes, None)
        frame = pa.concat_tables(pa.table(change.columns()) for change in changes).to_pandas()
        return frame.set_index(frame.columns[0]).rename_axis(store.data.index.name)
    assert output
    kind = container_named(output)
    if kind is type(store) or (own and kind is None and store.data.is_dir()):
        return store.write(changes, output)
    if kind is None:
        raise InputError(
            f"{output.name}: the output is a table, so end it like {store.data.name}, or with "
            "another of .csv, .tsv, .parquet, .jsonl and .xlsx."
        )
    return kind.create(_converted(store, changes, output), output)


def _converted(store: Store, changes: Iterator[Change], output: Path) -> Iterator[pa.Table]:
    names: list[str] = []
    for change in changes:
        columns = change.columns()
        if late := set(columns) - set(names := names or list(columns)):
            raise InputError(
                f"{store.name}: the key {min(late)!r} first comes far down the file, so "
                f"{output.name} has no column for it. End the output like the input."
            )
        if store.all_text:
            columns = {name: _whole_numbers(column) for name, column in columns.items()}
        yield pa.table(columns)


def _whole_numbers(column: Any) -> Any:
    """Whole numbers that were read as text, if they can be written again just as they were."""
    if pa.types.is_string(column.type):
        given = pc.if_else(pc.equal(column, ""), None, column)
        if pc.all(pc.match_substring_regex(given, r"^(0|-?[1-9]\d{0,14})$")).as_py():
            return given.cast(pa.int64())
    return column


def _load(entry: str) -> type[Store]:
    module, _, member = entry.partition(":")
    return getattr(importlib.import_module(f"{__package__}.{module}"), member)
