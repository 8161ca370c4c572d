"""Matching the columns of two tables by name."""

import logging

from unpaired.core.errors import InputError
from unpaired.formats.layout import Layout
from unpaired.formats.tables import Table, names
from unpaired.formats.tables.choice import Choice
from unpaired.formats.tables.header import is_word
from unpaired.formats.tables.roles import CLASS, CODE, DATE, ID

NO_MEASUREMENTS = (ID, CLASS, CODE, DATE, "categories", "an index")

log = logging.getLogger(__name__)


def check_ignored(tables: list[Table]) -> None:
    """A column that is to be ignored must be on one side at least."""
    wanted = [name for table in tables for name in table.reading.ignore]
    lists = [own for t in tables for own in (t.store.names, t.container.names, t.column_names())]
    found = {name for own in lists for name in names.locate(wanted, own)}
    for name in wanted:
        if name not in found:
            raise InputError(f"ignore: {names.absent(name, lists[0])}")


def warn_of_same_rows(source: Choice, target: Choice) -> None:
    first, second = _row_names(source), _row_names(target)
    count = min(len(first), len(second))
    if count > 2 and first[:count] == second[:count] and source.name != target.name:
        log.warning(
            "%s and %s have the same row names in the same order (%s, %s, ...). If the rows are "
            "features and the columns samples, add --set transpose=true. If they are the same "
            "samples, add --paired",
            *(source.name, target.name, *first[:2]),
        )


def _row_names(table: Choice) -> list[str]:
    """The first rows' names, if the first column holds a different text for each."""
    cells = table.store.head[name := table.store.names[0]][:1000].to_pylist()
    named = table.roles[name].passed and all(isinstance(c, str) and is_word(c) for c in cells)
    return cells if named and len(set(cells)) == len(cells) else []


def agree_on_columns(source: Choice, target: Choice, *, shared: bool) -> tuple[Layout, Layout]:
    """The layouts of two tables, with the columns that they share in the source's order."""
    first, second = source.propose(), target.propose()
    reasons = _reconcile(source, target, first, second), _reconcile(target, source, second, first)
    named = all([names.has_names(source.layout(first)), names.has_names(target.layout(second))])
    common = names.locate(first, second)
    only_shared = named and "shared" in (source.reading.columns, target.reading.columns)
    spelled_out = source.used and target.used and len(first) == len(second)
    if len(common) == len(first) == len(second) or (only_shared and common):
        for own, columns in zip(reasons, (first, second)):
            own.update(dict.fromkeys(columns, "not fitted in the other table"))
        first, second = list(common), list(common.values())
    elif only_shared or (named and shared and not spelled_out):
        raise _mismatch(source, target, first, second)
    return source.settle(first, reasons[0]), target.settle(second, reasons[1])


def _reconcile(own: Choice, other: Choice, mine: list[str], theirs: list[str]) -> dict[str, str]:
    """Give each of `mine` that the other table sets aside one role, by changing the two lists.

    Whole numbers are set aside here too. Fractions show that it is a measurement after all.
    """
    fitted = set(theirs)
    reasons: dict[str, str] = {}
    if any(other.roles[name].vector for name in theirs):
        return reasons
    for name, twin in names.locate(mine, other.store.names).items():
        if twin in fitted or own.used or other.used:
            continue
        role, reason = own.roles[name], other.roles[twin].passed
        if (role.whole and reason in NO_MEASUREMENTS) or (role.distinct and reason == "text"):
            reasons[name] = f"{reason} in the other table"
        elif reason == ID and not role.vector and twin not in other.ignored:
            theirs.append(twin)
    mine[:] = [name for name in mine if name not in reasons]
    return reasons


def _mismatch(source: Choice, target: Choice, first: list[str], second: list[str]) -> InputError:
    common = names.locate(first, second)
    facts = []
    for table, other, columns, both in (
        (source, target, first, set(common)),
        (target, source, second, set(common.values())),
    ):
        if only := [name for name in columns if name not in both]:
            facts.append(f"Only {table.name} has {names.listed(only)}.")
        for twin in list(names.locate(only, other.store.names).values())[:3]:
            if reason := other.roles[twin].passed:
                facts.append(f"In {other.name}, {twin!r} passes through ({reason}).")
    cure = (
        "Add --set columns=shared to fit only those, or rename the others"
        if common
        else "Rename them, or list each side's in one order with --use given twice"
    )
    return InputError(
        f"the columns of numbers differ: {source.name} has {len(first):,} and {target.name} has "
        f"{len(second):,}, of which {len(common):,} are shared. {cure}. If the sides share no "
        f"coordinates, use --method procrustes. {' '.join(facts)}"
    )
