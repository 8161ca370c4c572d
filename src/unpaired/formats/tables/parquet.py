"""Parquet: one file, or a folder of shards. Outputs keep the types, the codec and the shards."""

import json
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from unpaired.core.errors import InputError
from unpaired.core.limits import LONGEST_ROW
from unpaired.formats.base import BLOCK_BYTES
from unpaired.formats.compressed import batches
from unpaired.formats.shards import shards_in
from unpaired.formats.tables import vectors
from unpaired.formats.tables.store import Block, Change, Store, check_names

ROW_GROUP_BYTES = 2**26
PAGE_BYTES = 2**21  # What a reader holds of each column: a page, and a dictionary.
OPEN_PAGES_BYTES = 2**27


class Parquet(Store):
    @cached_property
    def shards(self) -> list[Path]:
        return shards_in(self.data) if self.data.is_dir() else [self.data]

    def declared(self) -> dict[str, str]:
        known = self.head.cells.schema.pandas_metadata or {}
        kinds = {
            entry.get("field_name"): entry["pandas_type"] for entry in known.get("columns", [])
        }
        found = {name: "categories" for name, kind in kinds.items() if kind == "categorical"}
        found |= dict.fromkeys(self._partition(self.shards[0]), "a partition of the folder")
        return found | {
            name: "an index" for name in known.get("index_columns", []) if type(name) is str
        }

    def blocks(self, columns: Sequence[str] | None = None) -> Iterator[Block]:
        first: list[str] = []
        for shard in self.shards:
            try:
                names = pq.read_schema(shard).names
                check_names(names, str(shard))
                if odd := {*names} ^ {*(first := first or names)}:
                    raise InputError(
                        f"{shard}: its columns differ from those of {self.shards[0].name}, in "
                        f"{min(odd)!r}. Keep the shards of one table in a folder."
                    )
                start, stored = 1, set(names)
                for cells in _read(shard, [name for name in columns or first if name in stored]):
                    for name, value in self._partition(shard).items():
                        if name not in stored:
                            cells = cells.append_column(name, pa.repeat(value, len(cells)))
                    yield Block(cells, np.arange(start, start + len(cells)), shard=shard)
                    start += len(cells)
            except (pa.ArrowException, OSError) as error:
                raise InputError(f"{shard}: cannot be read ({error}). Export it again.") from None

    def _partition(self, shard: Path) -> dict[str, str]:
        """The columns that folders with names such as `year=2024` stand for."""
        parts = (part.partition("=") for part in shard.relative_to(self.data).parent.parts)
        return {unquote(name): unquote(value) for name, sign, value in parts if sign}

    def write(self, changes: Iterator[Change], output: Path) -> None:
        column = pq.read_metadata(self.head.shard).row_group(0).column(0)
        codec = column.compression.replace("UNCOMPRESSED", "NONE")

        def placed(change: Change) -> tuple[Path, pa.Table]:
            table, shard = _described(change), change.block.shard
            if output.suffix.lower() == ".parquet" or not shard:
                return output, table
            added = set(self._partition(shard)) - set(pq.read_schema(shard).names)
            return output / shard.relative_to(self.data), table.drop_columns(list(added))

        _write(map(placed, changes), output, codec)

    @classmethod
    def create(cls, tables: Iterator[pa.Table], output: Path) -> None:
        _write(((output, table) for table in tables), output, "snappy")


def _put(table: pa.Table | pa.RecordBatch, scratch: IO[bytes]) -> int:
    """Add a table to a scratch file, and return where `_get` finds it."""
    start = scratch.tell()
    with pa.ipc.new_stream(scratch, table.schema) as writer:
        writer.write(table)
    return start


def _get(start: int, scratch: IO[bytes]) -> pa.Table:
    scratch.seek(start)
    return pa.ipc.open_stream(scratch).read_all()


def _read(path: Path, columns: list[str]) -> Iterator[pa.Table]:
    """Blocks of bounded size, however large the row groups and the lists are."""
    buffer = max(2**12, min(2**20, 2**24 // max(1, len(columns))))
    with pq.ParquetFile(path, pre_buffer=False, buffer_size=buffer) as file:
        for group in range(file.num_row_groups):
            facts = file.metadata.row_group(group)
            chunks = [facts.column(at) for at in range(facts.num_columns)]
            size = sum(max(8 * c.num_values, c.total_uncompressed_size) for c in chunks)
            if not facts.num_rows:
                continue
            if size > LONGEST_ROW * facts.num_rows:
                raise InputError(f"{path}: its rows are over the limit of {LONGEST_ROW:,} bytes.")
            # A text that is repeated is stored once, so only reading it shows its size.
            if texts := [c.path_in_schema for c in chunks if c.physical_type == "BYTE_ARRAY"]:
                first = next(file.iter_batches(16, [group], texts[:100], use_threads=False))
                size = max(size, first.nbytes * facts.num_rows // len(first))
            rows = max(1, min(2**14, BLOCK_BYTES * facts.num_rows // max(1, size)))
            pages = sum(min(PAGE_BYTES, chunk.total_uncompressed_size) for chunk in chunks)
            bands = -(-pages * len(columns) // (len(chunks) * OPEN_PAGES_BYTES))
            if bands > 1:
                yield from _read_in_bands(file, group, rows, columns, bands)
                continue
            for batch in file.iter_batches(rows, [group], columns, use_threads=False):
                yield pa.Table.from_batches([batch])


def _read_in_bands(
    file: pq.ParquetFile, group: int, rows: int, columns: list[str], bands: int
) -> Iterator[pa.Table]:
    """A row group too wide to hold a page of each column goes through a scratch file."""
    with tempfile.TemporaryFile() as scratch:
        step, starts = -(-len(columns) // bands), []
        for first in range(0, len(columns), step):
            band = file.iter_batches(rows, [group], columns[first : first + step], False)
            starts.append([_put(batch, scratch) for batch in band])
        for block in zip(*starts):
            parts = [_get(start, scratch) for start in block]
            schema = pa.schema([f for p in parts for f in p.schema], file.schema_arrow.metadata)
            yield pa.Table.from_arrays([c for part in parts for c in part.columns], schema=schema)


def _described(change: Change) -> pa.Table:
    """The changed table, with whatever its writer noted that still holds."""
    old, columns = change.block.cells.schema, change.columns()
    kept = {f.name: f for f in old if f.name in columns and columns[f.name].type == f.type}
    fields = [kept.get(name) or pa.field(name, column.type) for name, column in columns.items()]
    notes = dict(old.metadata or {}) if len(kept) == len(old) == len(fields) else {}
    if known := old.pandas_metadata:
        entries = []
        for entry in known["columns"]:
            name, kind = entry.get("field_name"), str(entry["numpy_type"])
            if name in kept and "fixed_size_list<" not in kind:  # pandas fails on its note of one.
                entries.append(entry)
            elif name in columns and kind.startswith(("Int", "UInt")):
                wider = f"Float{columns[name].type.bit_width}"  # It stays nullable.
                entries.append(entry | {"pandas_type": wider.lower(), "numpy_type": wider})
        labels = [] if change.dropped else known.get("column_indexes", [])
        notes[b"pandas"] = json.dumps(known | {"columns": entries, "column_indexes": labels})
    return pa.Table.from_arrays(list(columns.values()), schema=pa.schema(fields, notes))


def _write(tables: Iterable[tuple[Path, pa.Table]], output: Path, codec: str) -> None:
    """Write each table to its file. They wait on disk, since a late one may need a wider type."""
    starts: dict[Path, list[int]] = {}
    schemas: list[pa.Schema] = []
    with tempfile.TemporaryFile(dir=output.parent) as scratch:
        for path, table in tables:
            starts.setdefault(path, []).append(_put(table, scratch))
            if table.schema not in schemas:
                schemas.append(table.schema)
        try:
            schema = _widest(schemas)
            for path, own in starts.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                parts = (_get(start, scratch).select(schema.names).cast(schema) for start in own)
                with pq.ParquetWriter(path, schema, compression=codec) as writer:
                    for group in batches(parts, lambda part: part.nbytes, ROW_GROUP_BYTES):
                        writer.write_table(pa.concat_tables(group))
        except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError) as error:
            raise InputError(
                f"{output.name}: Parquet cannot hold this table ({error}). Give the output the "
                "ending that the input has."
            ) from None


def _widest(schemas: list[pa.Schema]) -> pa.Schema:
    """A schema that holds the values of all. It has the notes of one that equals it."""
    widest = pa.schema(_wider([own.field(name) for own in schemas]) for name in schemas[0].names)
    return next((schema for schema in schemas if schema.equals(widest)), widest)


def _wider(fields: list[pa.Field]) -> Any:
    try:
        alone = [pa.schema([field]) for field in fields]
        return pa.unify_schemas(alone, promote_options="permissive").field(0)
    except pa.ArrowTypeError:
        if any(vectors.is_list(getattr(f.type, "storage_type", f.type)) for f in fields):
            return max(fields, key=lambda field: pa.types.is_floating(field.type.value_type))
        return fields[0].with_type(pa.string())
