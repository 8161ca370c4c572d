"""Two inputs side by side: whether they can meet, and which of their columns correspond."""

import logging
from typing import TYPE_CHECKING, cast

from unpaired.core.errors import InputError
from unpaired.core.settings import unknown
from unpaired.formats.base import Format
from unpaired.formats.layout import Layout

if TYPE_CHECKING:
    from unpaired.formats.tables import Table

log = logging.getLogger(__name__)


def agree(
    source: Format, target: Format, *, shared: bool, paired: bool = False
) -> tuple[Layout, Layout]:
    """What to fit of each input.

    Args:
        shared: whether the method needs the same coordinates on both sides, or is not chosen yet.
        paired: whether the user has said which rows match.
    """
    if source.holds_pictures != target.holds_pictures:
        raise InputError(
            f"{source.name} is {source.noun} but {target.name} is {target.noun}. Give pictures "
            "on both sides, or numbers on both."
        )
    if source.holds_pictures:
        from unpaired.formats.images import agree_on_pictures

        return agree_on_pictures(source.survey(), target.survey())
    tables = [cast("Table", side) for side in (source, target) if "columns" in side.options]
    if tables:
        _check_ignored(tables)
    if len(tables) < 2:
        return source.survey(), target.survey()
    from unpaired.formats.tables.agreement import agree_on_columns

    first, second = tables
    rows = first.row_names()
    if (
        not paired
        and len(rows) > 2
        and first.data is not second.data
        and rows == second.row_names()
    ):
        log.warning(
            "%s and %s have the same row names in the same order (%s, %s, ...). If the rows are "
            "features and the columns samples, add --set transpose=true. If they are the same "
            "samples, add --paired",
            *(first.name, second.name, *rows[:2]),
        )
    return agree_on_columns(first, second, shared=shared)


def _check_ignored(tables: list["Table"]) -> None:
    """A column that is to be ignored must be on one side at least."""
    from unpaired.formats.tables.names import listed, locate

    wanted = [name for table in tables for name in table.reading.ignore]
    stores = [store for table in tables for store in (table.store, table.container)]
    known = list(dict.fromkeys(name for store in stores for name in store.names))
    found = {name for store in stores for name in locate(wanted, store.names)}
    for name in wanted:
        if name not in found:
            hint = unknown("column", name, known).partition(" Allowed: ")[0]
            raise InputError(f"ignore: {hint} The columns are {listed(known, 30)}.")
