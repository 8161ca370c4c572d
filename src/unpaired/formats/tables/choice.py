"""What to fit of one table, for a new model or for a saved one."""

import logging
from collections.abc import Sequence
from functools import cached_property

from unpaired.core.errors import InputError
from unpaired.core.limits import MOST_DIMENSIONS
from unpaired.formats.arrays.numbers import may_be_bits
from unpaired.formats.layout import Layout
from unpaired.formats.tables import names
from unpaired.formats.tables.reader import Reader
from unpaired.formats.tables.roles import CLASS, FEW_ENTRIES, ID, Role, is_vector_name, roles_of
from unpaired.formats.tables.store import FRAME_INDEX, INDEX_NAME, Store
from unpaired.formats.tables.transposed import Transposed

BESIDE = "beside the vectors"

log = logging.getLogger(__name__)


class Choice:
    """The columns of a table, with their roles and what the user said of them."""

    def __init__(self, store: Store) -> None:
        self.store, self.reading, self.name = store, store.reading, store.name
        self._readers: dict[tuple[str, ...], Reader] = {}

    @cached_property
    def roles(self) -> dict[str, Role]:
        if self.reading.transpose:
            return dict.fromkeys(self.store.names, Role())
        return roles_of(self.store)

    @cached_property
    def ignored(self) -> set[str]:
        return set(names.locate(self.reading.ignore, self.store.names).values())

    @cached_property
    def used(self) -> list[str]:
        """The columns that `use` names, as it spells them."""
        sheet = list(names.locate(self.reading.use, [self.store.part or ""]))
        used = list(self.reading.use)
        if sheet:
            used.remove(sheet[0])
        return used

    def reader(self, columns: Sequence[str]) -> Reader:
        if (key := tuple(columns)) not in self._readers:
            self._readers[key] = Reader(self.store, self.roles, columns)
        return self._readers[key]

    def propose(self) -> list[str]:
        """The columns for a new model, before the other side is seen."""
        return self._find(self.used) if self.used else self._guess()

    def settle(self, columns: Sequence[str], reasons: dict[str, str] | None = None) -> Layout:
        """The layout of a new model of these columns, with a warning of whatever is in doubt."""
        layout, reader = self.layout(columns, reasons), self.reader(columns)
        reader.read(next(self.store.head.split(100)))  # A plain fault is told before a doubt.
        for doubt in () if self.used else (CLASS, ID):
            if doubted := [name for name in columns if self.roles[name].doubt == doubt]:
                log.warning(
                    "%s: %s: whole numbers that are fitted as measurements, but may be %s. "
                    "If so, add --set ignore=%s",
                    *(self.name, names.listed(doubted), doubt, ",".join(doubted[:8])),
                )
        beside = list(layout.passed.values()).count(BESIDE)
        short = beside > layout.dimensions or (beside > 1 and layout.dimensions <= FEW_ENTRIES)
        if short and not is_vector_name(columns[0]):
            raise InputError(
                f"{self.name}: it has short vectors in {columns[0]!r}, and {beside} columns of "
                f"numbers. Add --use {columns[0]} to fit the vectors, or --set "
                f"ignore={columns[0]} to fit the others."
            )
        if not layout.bits and reader.bytes is not None and may_be_bits(reader.bytes):
            advice = "If each byte of the vectors packs eight dimensions, add --set bits=true."
            return layout.replace(advice=[advice])
        return layout

    def adopt(self, fitted: Layout) -> Layout:
        """The columns that stand for a model's: by name, or else those that a fit would take."""
        columns = self._counterparts(fitted)
        if ignored := self.ignored.intersection(columns):
            raise InputError(
                f"{self.name}: the model maps {min(ignored)!r}, so it cannot be ignored."
            )
        layout = self.layout(columns, dict.fromkeys(self.roles, "not in the model"))
        if layout.dimensions != fitted.dimensions:
            raise InputError(
                f"{self.name}: {layout.dimensions} dimensions, but the model takes "
                f"{fitted.dimensions}. It would map {names.listed(columns)}; pick the right "
                "columns with --use."
            )
        return layout

    def layout(self, columns: Sequence[str], reasons: dict[str, str] | None = None) -> Layout:
        """`reasons` say why other columns of measurements are not fitted."""
        chosen, passed = set(columns), {}
        rest = "not named by --use" if self.used else BESIDE
        for name in self.store.head.cells:
            role = self.roles[name]
            holder = role.passed and any(own.startswith(f"{name}.") for own in columns[:1])
            if name not in chosen and not holder and not _is_hidden(self.store, name):
                reason = "set aside with ignore" if name in self.ignored else role.passed
                if role.minor and not (reason or self.used or len(columns) < 2):
                    reason = "short or uneven lists, which --use can pick"
                passed[name] = reason or (reasons or {}).get(name, rest)
        if isinstance(self.store, Transposed):
            others = [name for name in self.store.others if not _is_hidden(self.store.inner, name)]
            passed |= dict.fromkeys(others, "describes the rows")
        if not columns:
            found = ", ".join(f"{name!r} ({why})" for name, why in list(passed.items())[:10])
            raise InputError(
                f"{self.name}: no column of numbers to fit among {found or 'its columns'}. "
                "Say what to fit with --use."
            )
        reader = self.reader(columns)
        if reader.dimensions > MOST_DIMENSIONS:
            raise InputError(
                f"{self.name}: {reader.dimensions:,} dimensions, over the limit of "
                f"{MOST_DIMENSIONS:,}. If each column is a sample, add --set transpose=true."
            )
        return Layout(
            dimensions=reader.dimensions,
            columns=list(columns),
            passed=passed,
            part=self.store.part,
            number_type=reader.packed,
            bits=bool(reader.packed),
        )

    def _counterparts(self, fitted: Layout) -> list[str]:
        used = [name for name in self.used if name != fitted.part]
        remembered = 0 < len(fitted.columns) == len(names.locate(fitted.columns, used))
        if used and not remembered:
            return self._find(used)
        found = names.locate(fitted.columns, self.store.names)
        if 0 < len(fitted.columns) == len(found):
            return list(found.values())
        columns = self._guess(fitted.dimensions)
        by_position = columns and not found and not names.has_names(self.layout(columns))
        if names.has_names(fitted) and (not by_position or self.roles[columns[0]].minor):
            absent = [name for name in fitted.columns if name not in found]
            raise InputError(
                f"{self.name}: no column {names.listed(absent)}, which the model maps. It has "
                f"{names.listed(self.store.names, 30)}. Rename them, or list the columns to map, "
                "in the model's order, with --use."
            )
        return columns

    def _guess(self, dimensions: int = 0) -> list[str]:
        """The one column of vectors, or else the measurements. `dimensions` picks among vectors."""
        roles = {name: role for name, role in self.roles.items() if name not in self.ignored}
        vectors = [name for name, role in roles.items() if role.vector]
        measured = [name for name, role in roles.items() if not (role.passed or role.vector)]
        if len(measured) > 1 and all(roles[name].minor for name in vectors):
            fitting = (self.reader([name]).dimensions == dimensions for name in vectors)
            if dimensions in (0, len(measured)) or not any(fitting):
                return measured
        if dimensions and len(vectors) > 1:
            readable = [name for name in vectors if not roles[name].passed]
            vectors = [n for n in readable if self.reader([n]).dimensions == dimensions] or vectors
        if len(vectors) > 1:
            likeliest = min(vectors, key=lambda name: (roles[name].passed, roles[name].minor))
            raise InputError(
                f"{self.name}: several columns hold vectors: {names.listed(vectors)}. Pick one "
                f"with --use, such as --use {likeliest}."
            )
        return vectors or measured

    def _find(self, wanted: Sequence[str]) -> list[str]:
        found = names.locate(wanted, self.store.names)
        for name in wanted:
            if name not in found:
                sheet = f" Sheet {self.store.part!r} was read." if self.store.part else ""
                raise InputError(
                    f"{self.name}: --use: {names.absent(name, self.store.names)}{sheet}"
                )
        return [name for name in found.values() if name not in self.ignored]


def _is_hidden(store: Store, name: str) -> bool:
    """Whether a column is not worth naming: a DataFrame's index, or unnamed and empty."""
    empty = INDEX_NAME.fullmatch(name) and not any(store.head[name].to_pylist())
    return bool(empty) or name == FRAME_INDEX
