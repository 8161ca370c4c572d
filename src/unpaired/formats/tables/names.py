"""Columns' names: how they are matched, and listed in messages."""

import unicodedata
from collections.abc import Iterable, Sequence

from unpaired.core.settings import unknown
from unpaired.formats.layout import Layout


def locate(wanted: Iterable[str], names: Sequence[str]) -> dict[str, str]:
    """For each wanted name that is there, its match: as typed, or the only one in another case."""
    wanted = list(wanted)
    exact = set(wanted) & set(names)
    loose: dict[str, list[str]] = {}
    for name in names:
        if name not in exact:
            loose.setdefault(_key(name), []).append(name)
    found = {}
    for name in wanted:
        if name in exact:
            found[name] = name
        elif len(loose.get(_key(name), ())) == 1:
            found[name] = loose.pop(_key(name))[0]
    return found


def same(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether these are the same names in the same order."""
    return list(map(_key, first)) == list(map(_key, second))


def has_names(layout: Layout) -> bool:
    """Whether each dimension has a name, other than its position as in a table with no header."""
    if not layout.named:
        return False
    numbered = [name for name in (*layout.columns, *layout.passed) if name.isdecimal()]
    positions = {str(at) for at in range(len(numbered))}
    return not positions.issuperset([*layout.columns, *numbered])


def listed(names: Iterable[str], most: int = 8) -> str:
    names = list(names)
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more


def absent(name: str, names: Sequence[str]) -> str:
    """The message for a column that is not there. Tables can be too wide to list them all."""
    hint = unknown("column", name, names).partition(" Allowed: ")[0]
    return f"{hint} The columns are {listed(names, 30)}."


def _key(name: str) -> str:
    """NumPy writes `#` before a header."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().lstrip("#").split())
