"""The columns that are not fitted, but say something of the rows: classes, domains and ids."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from unpaired.core.console import warn
from unpaired.core.errors import InputError
from unpaired.core.limits import MOST_CLASSES
from unpaired.core.settings import unknown
from unpaired.formats import Format, Sample
from unpaired.formats.columns import EMPTY, Column, shared_values

UNLABELLED = {"na", "n/a", "<na>", "nan", "null", "-1", "?", "unknown", "unlabeled", "unlabelled"}


def for_each_input(given: Any, count: int, flag: str) -> list[Any]:
    """For each input a column's name, its cells or None, from one name or one entry for each."""
    if given is None or isinstance(given, str | Column):
        return [given] * count
    if isinstance(given, list | tuple) and len(given) == count:
        return list(given)
    if count == 1:
        return [given]
    raise InputError(
        f"{flag}: give one column for all the inputs, or an entry for each of the {count}."
    )


def names_in(*given: Any) -> list[str]:
    """The names of columns among these options."""
    entries = [e for one in given for e in (one if isinstance(one, list | tuple) else [one])]
    return list(dict.fromkeys(entry for entry in entries if isinstance(entry, str)))


def read(one: Format, given: Any, flag: str) -> Column:
    """The column that `given` names or holds."""
    if isinstance(given, Column):
        return given
    if not isinstance(given, str):
        if np.ndim(given) != 1:
            raise InputError(f"{flag}: expected a column's name, or one value for each row.")
        return Column.of(given.tolist() if hasattr(given, "tolist") else given)
    if (name := one.find_column(given)) is None:
        if not (names := one.column_names()):
            raise InputError(
                f"{flag}: {one.name} is {one.noun}, which has no columns. Give a table, an .h5ad "
                "file, or an .npz file with an array of that name."
            )
        raise InputError(f"{flag}: {one.name}: {unknown('column', given, names[:50])}")
    return one.column(name)


def read_each(inputs: Sequence[Format], given: Any, flag: str) -> list[Column | None]:
    """Each input's column. A name that is given once need not be in every input."""
    entries = for_each_input(given, len(inputs), flag)
    if isinstance(given, str) and any(one.find_column(given) for one in inputs):
        entries = [given if one.find_column(given) else None for one in inputs]
    return [None if e is None else read(one, e, flag) for one, e in zip(inputs, entries)]


def at(column: Column | None, one: Format, sample: Sample, flag: str) -> Column:
    """The cells of the rows in a sample."""
    if column is None:
        return Column(np.full(len(sample.rows), EMPTY), [])
    if len(column.codes) != sample.total:
        raise InputError(
            f"{flag}: {len(column.codes)} values for the {sample.total} rows of {one.name}. Give "
            f"{flag} once for each input if they differ."
        )
    return column.at(sample.taken)


def class_names(columns: Sequence[Column | None]) -> list[str]:
    """The values that occur, but for those that mean no class."""
    found = shared_values(filter(None, columns))
    return sorted(name for name in found if name.casefold() not in UNLABELLED)


def class_numbers(columns: Sequence[Column | None]) -> list[np.ndarray]:
    """Each row's position among `class_names`, or −1. There are none unless classes differ."""
    names = class_names(columns)
    return [column.positions_in(names) for column in columns if column and len(names) > 1]


def check_classes(columns: Sequence[Column | None], flag: str) -> int:
    """How many classes there are. Too few or too many are refused."""
    names = class_names(columns)
    if not 2 <= len(names) <= MOST_CLASSES:
        raise InputError(
            f"{flag}: found {len(names)} different values, and classes need 2 to {MOST_CLASSES}."
        )
    spellings: dict[str, str] = {}
    for name in names:
        if (first := spellings.setdefault(name.casefold(), name)) != name:
            warn(f"{flag}: {first!r} and {name!r} count as two classes")
    return len(names)
