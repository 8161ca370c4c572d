"""Matching the columns of two tables by name."""

from unpaired.core.console import warn
from unpaired.core.errors import InputError
from unpaired.formats.layout import Layout
from unpaired.formats.tables import Table, names
from unpaired.formats.tables.header import is_word
from unpaired.formats.tables.roles import CLASS, CODE, DATE, ID

NO_MEASUREMENTS = (ID, CLASS, CODE, DATE, "categories", "an index")


def check_ignored(tables: list[Table]) -> None:
    """A column that is to be ignored must be on one side at least."""
    wanted = [name for table in tables for name in table.reading.ignore]
    lists = [own for t in tables for own in (t.store.names, t.container.names, t.column_names())]
    found = {name for own in lists for name in names.locate(wanted, own)}
    for name in wanted:
        if name not in found:
            raise InputError(f"ignore: {names.absent(name, lists[0])}")


def warn_of_same_rows(source: Table, target: Table) -> None:
    """The same different names in both first columns are features, or else paired samples."""
    first, second = (t.store.head[t.store.names[0]][:1000].to_pylist() for t in (source, target))
    same = {a for a, b in zip(first, second) if isinstance(a, str) and a == b and is_word(a)}
    if len(same) == min(len(first), len(second)) > 2 and source.name != target.name:
        warn(
            f"{source.name} and {target.name} have the same row names in the same order "
            f"({first[0]}, {first[1]}, ...). If the rows are features and the columns samples, add "
            "--set transpose=true. If they are the same samples, add --paired"
        )


def agree_on_columns(source: Table, target: Table, *, shared: bool) -> tuple[Layout, Layout]:
    """The layouts of two tables, with the columns that they share in the source's order."""
    first, second = source.propose(), target.propose()
    reasons = _set_aside(source, first, target), _set_aside(target, second, source)
    first = [name for name in first if name not in reasons[0]]
    second = [name for name in second if name not in reasons[1]]
    named = all(map(names.has_names, [source.layout(first, {}), target.layout(second, {})]))
    common = names.locate(first, second)
    only_shared = named and "shared" in (source.reading.columns, target.reading.columns)
    spelled_out = source.used and target.used and len(first) == len(second)
    if len(common) == len(first) == len(second) or (only_shared and common):
        for own, columns in zip(reasons, (first, second)):
            own.update(dict.fromkeys(columns, "not fitted in the other table"))
        first, second = list(common), list(common.values())
    elif only_shared or (named and shared and not spelled_out):
        cure = "Add --set columns=shared to fit only those" if common else "Rename them"
        raise InputError(
            f"the columns of numbers differ: {source.name} has {len(first):,} and {target.name} "
            f"has {len(second):,}, of which {len(common):,} are shared. {cure}, or list each "
            "side's in one order with --use given twice. If the sides share no coordinates, use "
            f"--method procrustes.{_only_in(source, first, target, second)}"
            f"{_only_in(target, second, source, first)}"
        )
    return source.settle(first, reasons[0]), target.settle(second, reasons[1])


def _set_aside(own: Table, columns: list[str], other: Table) -> dict[str, str]:
    """The `columns` of whole numbers that the other table shows to be no measurements, and why."""
    if own.used or other.used or any(other.roles[name].vector for name in other.propose()):
        return {}
    reasons = {}
    for name, twin in names.locate(columns, other.store.names).items():
        role, reason = own.roles[name], other.roles[twin].passed
        if (role.whole and reason in NO_MEASUREMENTS) or (role.distinct and reason == "text"):
            reasons[name] = f"{reason} in the other table"
    return reasons


def _only_in(own: Table, columns: list[str], other: Table, theirs: list[str]) -> str:
    """Sentences on the `columns` that the other table does not fit."""
    shared = names.locate(columns, theirs)
    only = [name for name in columns if name not in shared]
    facts = f" Only {own.name} has {names.listed(only)}." if only else ""
    for twin in list(names.locate(only, other.store.names).values())[:3]:
        if reason := other.roles[twin].passed:
            facts += f" In {other.name}, {twin!r} passes through ({reason})."
    return facts
