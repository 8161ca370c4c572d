"""Parquet: one file, or a folder of shards. Outputs keep the types, the codec and the shards."""

import json
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import IO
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
from unpaired.formats.tables.store import Block, Change, Columns, Store, check_names

ROW_GROUP_BYTES = 2**26
PAGE_BYTES = 2**21  # What a reader holds of each column: a page, and a dictionary.
OPEN_PAGES_BYTES = 2**27


class Parquet(Store):
    @cached_property
    def shards(self) -> list[Path]:
        return shards_in(self.data) if self.data.is_dir() else [self.data]

    def declared(self) -> dict[str, str]:
        known = pq.read_schema(self.head.shard).pandas_metadata or {}
        kinds = {one.get("field_name"): one["pandas_type"] for one in known.get("columns", [])}
        found = {name: "categories" for name, kind in kinds.items() if kind == "categorical"}
        found |= dict.fromkeys(self._partition(self.shards[0]), "a partition of the folder")
        return found | {name: "an index" for name in kinds if name in known["index_columns"]}

    def blocks(self, columns: Sequence[str] | None = None) -> Iterator[Block]:
        first: list[str] = []
        for shard in self.shards:
            try:
                check_names(names := pq.read_schema(shard).names, str(shard))
                if odd := (stored := set(names)) ^ set(first := first or names):
                    raise InputError(
                        f"{shard}: its columns differ from those of {self.shards[0].name}, in "
                        f"{min(odd)!r}. Keep the shards of one table in a folder."
                    )
                start, wanted = 1, [name for name in columns or first if name in stored]
                for cells in _read(shard, wanted or first[:1]):
                    count = len(next(iter(cells.values())))
                    for name, value in self._partition(shard).items():
                        cells.setdefault(name, pa.repeat(value, count))
                    yield Block(cells, np.arange(start, start := start + count), shard=shard)
            except (pa.ArrowException, OSError) as error:
                raise InputError(f"{shard}: cannot be read ({error}). Export it again.") from None

    def _partition(self, shard: Path) -> dict[str, str]:
        """The columns that folders with names such as `year=2024` stand for."""
        parts = (part.partition("=") for part in shard.relative_to(self.data).parent.parts)
        return {unquote(name): unquote(value) for name, sign, value in parts if sign}

    def write(self, changes: Iterator[Change], output: Path) -> None:
        old = pq.read_schema(self.head.shard)
        codec = pq.read_metadata(self.head.shard).row_group(0).column(0).compression

        def placed(change: Change) -> tuple[Path, Columns]:
            columns, shard = change.columns(), change.block.shard
            if output.suffix.lower() == ".parquet" or not shard:
                return output, columns
            for name in self._partition(shard).keys() - old.names:
                del columns[name]
            return output / shard.relative_to(self.data), columns

        _write(map(placed, changes), output, old, codec.replace("UNCOMPRESSED", "NONE"))

    @classmethod
    def create(cls, tables: Iterator[Columns], output: Path) -> None:
        _write(((output, table) for table in tables), output, pa.schema([]), "snappy")


def _put(batch: pa.RecordBatch, scratch: IO[bytes]) -> int:
    """Add some rows to a scratch file, and return where `_get` finds them."""
    start = scratch.tell()
    with pa.ipc.new_stream(scratch, batch.schema) as writer:
        writer.write(batch)
    return start


def _get(start: int, scratch: IO[bytes]) -> pa.RecordBatch:
    scratch.seek(start)
    return pa.ipc.open_stream(scratch).read_next_batch()


def _columns(*parts: pa.RecordBatch) -> Columns:
    return {name: one for part in parts for name, one in zip(part.schema.names, part.columns)}


def _read(path: Path, columns: list[str]) -> Iterator[Columns]:
    """Blocks of bounded size, however large the row groups and the lists are."""
    buffer = max(2**12, min(2**20, 2**24 // max(1, len(columns))))
    with pq.ParquetFile(path, pre_buffer=False, buffer_size=buffer) as file:
        for group in range(file.num_row_groups):
            if not (facts := file.metadata.row_group(group)).num_rows:
                continue
            chunks = [facts.column(at) for at in range(facts.num_columns)]
            size = sum(max(8 * c.num_values, c.total_uncompressed_size) for c in chunks)
            if size > LONGEST_ROW * facts.num_rows:
                raise InputError(f"{path}: its rows are over the limit of {LONGEST_ROW:,} bytes.")
            # A text that is repeated is stored once, so only reading it shows its size.
            if texts := [c.path_in_schema for c in chunks if c.physical_type == "BYTE_ARRAY"]:
                first = next(file.iter_batches(16, [group], texts[:100], use_threads=False))
                size = max(size, first.nbytes * facts.num_rows // len(first))
            rows = max(1, min(2**14, BLOCK_BYTES * facts.num_rows // size))
            pages = sum(min(PAGE_BYTES, chunk.total_uncompressed_size) for chunk in chunks)
            step = 1 + OPEN_PAGES_BYTES * len(chunks) // pages
            names = (columns[at : at + step] for at in range(0, len(columns), step))
            bands = (file.iter_batches(rows, [group], own, use_threads=False) for own in names)
            if step >= len(columns):
                yield from map(_columns, next(bands))
                continue
            with tempfile.TemporaryFile() as scratch:  # Memory cannot hold a page of each column.
                for starts in zip(*[[_put(batch, scratch) for batch in band] for band in bands]):
                    yield _columns(*(_get(start, scratch) for start in starts))


def _write(
    tables: Iterable[tuple[Path, Columns]], output: Path, old: pa.Schema, codec: str
) -> None:
    """Write each table to its file. They wait on disk, since a late one may need a wider type."""
    starts: dict[Path, list[int]] = {}
    schemas: list[pa.Schema] = []
    with tempfile.TemporaryFile(dir=output.parent) as scratch:
        for path, table in tables:
            starts.setdefault(path, []).append(_put(batch := pa.record_batch(table), scratch))
            if batch.schema not in schemas:
                schemas.append(batch.schema)
        try:
            schema = _described(list(map(_widest, zip(*schemas))), old)
            for path, own in starts.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                parts = (_get(start, scratch).cast(schema) for start in own)
                with pq.ParquetWriter(path, schema, compression=codec) as writer:
                    for group in batches(parts, lambda part: part.nbytes, ROW_GROUP_BYTES):
                        writer.write_table(pa.Table.from_batches(group))
        except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError) as error:
            raise InputError(
                f"{output.name}: Parquet cannot hold this table ({error}). Give the output the "
                "ending that the input has."
            ) from None


def _widest(fields: Sequence[pa.Field]) -> pa.Field:
    """A column that holds the values of all."""
    try:
        alone = [pa.schema([field]) for field in fields]
        return pa.unify_schemas(alone, promote_options="permissive").field(0)
    except pa.ArrowTypeError:
        if any(vectors.is_list(getattr(f.type, "storage_type", f.type)) for f in fields):
            return max(fields, key=lambda field: pa.types.is_floating(field.type.value_type))
        return fields[0].with_type(pa.string())


def _described(fields: list[pa.Field], old: pa.Schema) -> pa.Schema:
    """The schema of `fields`, with whatever the writer of the `old` one noted that still holds."""
    types = {field.name: field.type for field in fields}
    kept = {field.name: field for field in old if field.type == types.get(field.name)}
    notes = dict(old.metadata or {}) if len(kept) == len(old) == len(fields) else {}
    if known := old.pandas_metadata:
        entries = []
        for entry in known["columns"]:
            name, kind = entry.get("field_name"), str(entry["numpy_type"])
            if name in kept and "fixed_size_list<" not in kind:  # pandas fails on its note of one.
                entries.append(entry)
            elif kind.startswith(("Int", "UInt")) and types.get(name) in ("float", "double"):
                wider = f"Float{types[name].bit_width}"  # It stays nullable.
                entries.append(entry | {"pandas_type": wider.lower(), "numpy_type": wider})
        labels = known.get("column_indexes", []) if types.keys() <= set(old.names) else []
        notes[b"pandas"] = json.dumps(known | {"columns": entries, "column_indexes": labels})
    return pa.schema([kept.get(field.name, field) for field in fields], notes)
