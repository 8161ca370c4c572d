"""The format of every table, whatever holds it: what to fit, and sampling and rewriting that."""

import logging
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from unpaired.core.errors import InputError
from unpaired.core.limits import MOST_DIMENSIONS
from unpaired.core.progress import progress
from unpaired.core.settings import unknown
from unpaired.formats.base import SAMPLE_BYTES, Format, Journey, Sample, Selection
from unpaired.formats.layout import Layout
from unpaired.formats.tables import containers, names, numbers
from unpaired.formats.tables.reader import Reader
from unpaired.formats.tables.roles import Role, roles_of
from unpaired.formats.tables.store import BLOCK_CELLS, Block, Change, Store, columns_of, is_text
from unpaired.formats.tables.transposed import Transposed

log = logging.getLogger(__name__)


class Table(Format):
    """CSV, TSV, Parquet, JSON Lines, a workbook or a DataFrame."""

    noun = "a table"
    options = ("use", "ignore", "missing", "columns", "transpose", "bits", "header", "decimal")
    _fitted: Layout | None = None  # What `adopt` was given.
    _told_of_missing = False

    @classmethod
    def claims(cls, data: Any) -> bool:
        return containers.container_of(data) is not None

    def writes_folder(self, output: Path) -> bool:
        return bool(self.path and self.path.is_dir() and not containers.container_named(output))

    @cached_property
    def container(self) -> Store:
        kind = containers.container_of(self.data)
        assert kind
        return kind(self.data, self.reading, self.name)

    @cached_property
    def store(self) -> Store:
        """The table with a sample in each row."""
        inner = self.container
        return Transposed(inner, containers.deliver) if self.reading.transpose else inner

    @cached_property
    def roles(self) -> dict[str, Role]:
        if self.reading.transpose:
            return dict.fromkeys(self.store.names, Role())
        return roles_of(self.store)

    @cached_property
    def ignored(self) -> set[str]:
        return set(names.locate(self.reading.ignore, self.store.names).values())

    @property
    def used(self) -> list[str]:
        """The columns that `use` names, as it spells them."""
        return [name for name in self.reading.use if name != self.store.part]

    def row_names(self) -> list[Any]:
        """The first rows' names, if the first column holds a different text for each."""
        if self.reading.transpose or not is_text((column := self.store.head.cells[0]).type):
            return []
        cells = column[:1000].combine_chunks()
        worded = numbers.parse(cells, numbers.Spelling())[1].all()
        named = worded and self.roles[self.store.names[0]].passed
        return cells.to_pylist() if named and len(cells.unique()) == len(cells) else []

    def survey(self) -> Layout:
        return self.settle(self.propose())

    def propose(self, dimensions: int = 0) -> list[str]:
        """The columns to fit, before the other side is seen. `dimensions` picks among vectors."""
        return self._find(self.used) if self.used else self._guess(dimensions)

    def _guess(self, dimensions: int) -> list[str]:
        roles = {name: role for name, role in self.roles.items() if name not in self.ignored}
        vectors = [name for name, role in roles.items() if role.vector]
        if dimensions and len(vectors) > 1:
            readable = [name for name in vectors if not roles[name].passed]
            vectors = [
                n for n in readable if len(self._reader([n]).owners) == dimensions
            ] or vectors
        if len(vectors) > 1:
            raise InputError(
                f"{self.name}: several columns hold vectors: {names.listed(vectors)}. Pick one "
                f"with --use, such as --use {vectors[0]}."
            )
        return vectors or [name for name, role in roles.items() if not role.passed]

    def _find(self, wanted: Sequence[str]) -> list[str]:
        found = names.locate(wanted, self.store.names)
        for name in wanted:
            if name not in found:
                hint = unknown("column", name, self.store.names).partition(" Allowed: ")[0]
                raise InputError(
                    f"{self.name}: --use: {hint} It has {names.listed(self.store.names, 30)}."
                )
        return [name for name in found.values() if name not in self.ignored]

    def settle(self, columns: Sequence[str], reasons: dict[str, str] | None = None) -> Layout:
        """The layout for a new model of these columns. `reasons` say why others were set aside."""
        layout = self.layout(columns, reasons)
        for doubt in () if self.used else ("a class", "an id"):
            if doubted := [name for name in columns if self.roles[name].doubt == doubt]:
                log.warning(
                    "%s: %s: whole numbers that are fitted as measurements, but may be %s. "
                    "If so, add --set ignore=%s",
                    *(self.name, names.listed(doubted), doubt, ",".join(doubted[:8])),
                )
        reader = self._reader(columns)
        values = reader.read(self.store.head)[0] if reader.widths else np.zeros(1)
        if not self.reading.bits and (values % 1 == 0).all() and 128 < np.ptp(values) < 256:
            advice = f"If each byte of {self.name} packs eight dimensions, add --set bits=true."
            return layout.replace(advice=[advice])
        return layout

    def layout(self, columns: Sequence[str], reasons: dict[str, str] | None = None) -> Layout:
        chosen, passed = set(columns), {}
        beside = any(self.roles[name].vector for name in columns) and not self.used
        for name, role in self.roles.items():
            if name not in chosen and name not in self.store.hidden:
                reason = "set aside with ignore" if name in self.ignored else role.passed
                rest = "beside the vectors" if beside else "not named by --use"
                passed[name] = reason or (reasons or {}).get(name, rest)
        if isinstance(self.store, Transposed):
            others = [name for name in self.store.others if name not in self.container.hidden]
            passed |= dict.fromkeys(others, "describes the rows")
        if not columns:
            found = ", ".join(f"{name!r} ({why})" for name, why in list(passed.items())[:10])
            raise InputError(
                f"{self.name}: no column of measurements among {found or 'its columns'}. "
                "Say what to fit with --use."
            )
        if (dimensions := len(self._reader(columns).owners)) > MOST_DIMENSIONS:
            raise InputError(
                f"{self.name}: {dimensions:,} dimensions, over the limit of {MOST_DIMENSIONS:,}. "
                "If each column is a sample, add --set transpose=true."
            )
        part = self.store.part
        return Layout(dimensions=dimensions, columns=list(columns), passed=passed, part=part)

    def adopt(self, fitted: Layout) -> Layout:
        self._fitted, self.container.expected = fitted, fitted.columns
        columns = self._adopted(fitted)
        for name in self.ignored.intersection(columns):
            raise InputError(f"{self.name}: the model maps {name!r}, so it cannot be ignored.")
        layout = self.layout(columns, dict.fromkeys(self.roles, "not in the model"))
        if layout.dimensions != fitted.dimensions:
            raise InputError(
                f"{self.name}: {layout.dimensions} dimensions, in {names.listed(columns)}, but "
                f"the model takes {fitted.dimensions}. Pick the columns with --use. If the sides "
                "are swapped, see --reverse."
            )
        return layout

    def _adopted(self, fitted: Layout) -> list[str]:
        used = [name for name in self.used if name != fitted.part]
        remembered = fitted.columns and len(names.locate(fitted.columns, used)) == len(
            fitted.columns
        )
        if used and not remembered:
            return self._find(used)
        found = names.locate(fitted.columns, self.store.names)
        if fitted.columns and len(found) == len(fitted.columns):
            return list(found.values())
        columns = self._guess(fitted.dimensions)
        if has_own := bool(columns) and not found:
            has_own = not names.has_names(self.layout(columns))
        if names.has_names(fitted) and not has_own:
            absent = [name for name in fitted.columns if name not in found]
            raise InputError(
                f"{self.name}: no column {names.listed(absent)}, which the model maps. It has "
                f"{names.listed(self.store.names, 30)}. Rename them, or name their stand-ins in "
                "the model's order with --use. If the sides are swapped, see --reverse."
            )
        return columns

    def _reader(self, columns: Sequence[str]) -> Reader:
        if (key := tuple(columns)) not in self._readers:
            self._readers[key] = Reader(self.store, self.roles, columns)
        return self._readers[key]

    @cached_property
    def _readers(self) -> dict[tuple[str, ...], Reader]:
        return {}

    def _read(self, reader: Reader, whole: bool, width: int) -> Iterator[Any]:
        """Each block with its first row's number, its numbers, and which rows are skipped."""
        start = missing = 0
        blocks = self.store.blocks(None if whole else reader.columns)
        for large in progress(blocks, f"Blocks of {Path(self.name).name}"):
            for block in large.split(max(1, BLOCK_CELLS // width)):
                values, skipped = reader.read(block)
                yield block, start, values, skipped
                start, missing = start + len(values), missing + skipped.sum()
        if missing and (whole or not self._told_of_missing):
            self._told_of_missing = True
            fate = "are not mapped" if whole else "are left out"
            log.warning(
                "%s: %d of %d rows have a missing value, and %s", self.name, missing, start, fate
            )

    def sample(self, layout: Layout, selection: Selection) -> Sample:
        reader = self._reader(layout.columns)

        def parts() -> Iterator[Any]:
            for block, *rest in self._read(reader, False, layout.dimensions):
                yield block.places, block.shard, *rest

        held, size, total, row_bytes = [], 0, 0, 0
        for part in parts():  # One pass is enough if all the numbers fit in memory.
            values = part[3]
            size += values.nbytes + part[0].nbytes
            total, row_bytes = total + len(values), max(row_bytes, values[0].nbytes)
            held = [*held, part] if size <= SAMPLE_BYTES else []
        wanted = selection.of(total, row_bytes)
        rows, taken, places, shards = [], [], [], []
        for numbered, shard, start, values, skipped in held or parts():
            inside = wanted[slice(*np.searchsorted(wanted, [start, start + len(values)]))] - start
            inside = inside[~skipped[inside]]
            rows.append(values[inside])
            taken.append(start + inside)
            places.append(numbered[inside])
            shards += [shard] * len(inside)
            if not len(wanted) or start + len(values) > wanted[-1]:
                break
        del held
        place = self._placer(reader, np.concatenate(places), shards)
        return Sample(np.concatenate(rows), np.concatenate(taken), total, place)

    def _placer(self, reader: Reader, places: np.ndarray, shards: Sequence[Path | None]) -> Any:
        def place(row: int, column: int) -> str:
            return self.store.place(places[row], reader.columns[reader.owners[column]], shards[row])

        return place

    def rewrite(self, journey: Journey, output: Path | None = None) -> Any:
        changes = self._changes(journey)
        self.container.decimal = (
            self.store.reader
            if isinstance(self.store, Transposed)
            else self._reader(journey.layout.columns)
        ).spelling.decimal
        if isinstance(self.store, Transposed):
            return self.store.write(changes, output)
        return containers.deliver(self.store, changes, output)

    def _changes(self, journey: Journey) -> Iterator[Change]:
        reader, width = self._reader(journey.layout.columns), journey.into.dimensions
        renamed = self._new_names(reader, journey)
        widest = max(width, journey.layout.dimensions)
        for block, start, values, skipped in self._read(reader, True, widest):
            moved = self._move(journey, reader, block, start, values, skipped)
            rows = np.flatnonzero(skipped).tolist()
            if renamed:
                yield Change(block, dict(zip(renamed, columns_of(moved))), reader.columns, rows)
                continue
            if rows and moved.shape == values.shape:
                moved = np.where(skipped[:, None], values, moved)
            yield Change(block, reader.rebuilt(block, moved, skipped), skipped=rows)

    def _move(
        self,
        journey: Journey,
        reader: Reader,
        block: Block,
        start: int,
        values: np.ndarray,
        skipped: np.ndarray,
    ) -> np.ndarray:
        """The mapped rows, with NaN in those that are skipped."""
        kept = np.flatnonzero(~skipped)
        if not len(kept):
            return np.full((len(values), journey.into.dimensions), np.nan, values.dtype)
        place = self._placer(reader, block.places[kept], [block.shard] * len(kept))
        mapped = journey.move(Sample(values[kept], start + kept, start + len(values), place))
        moved = np.full((len(values), mapped.shape[1]), np.nan, mapped.dtype)
        moved[kept] = mapped
        return moved

    def _new_names(self, reader: Reader, journey: Journey) -> list[str]:
        """The columns that take the place of the mapped ones, if the other domain has others."""
        layout, into = journey.layout, journey.into
        if len(reader.columns) == len(reader.widths) == 1:
            return []
        own = (self._fitted or layout).columns
        alike = names.same(into.columns, own) or names.same(into.columns, layout.columns)
        if layout.dimensions == into.dimensions and (alike or not names.has_names(into)):
            return []
        new = into.columns if into.named else [f"x{at}" for at in range(into.dimensions)]
        for name in set(new) & (set(self.store.names) - set(layout.columns)):
            raise InputError(
                f"{self.name}: the output gets a column {name!r} from the other domain, and one "
                "of that name passes through. Rename this one."
            )
        return new
