"""Two inputs side by side: whether they can meet, and which of their columns correspond."""

from typing import TYPE_CHECKING, cast

from unpaired.core.errors import InputError
from unpaired.formats.annotated import Annotated, agree_on_genes
from unpaired.formats.base import Format
from unpaired.formats.layout import Layout

if TYPE_CHECKING:
    from unpaired.formats.tables import Table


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
    if shared and (isinstance(source, Annotated) or isinstance(target, Annotated)):
        return agree_on_genes(source, target)
    tables = [cast("Table", side) for side in (source, target) if "columns" in side.options]
    if tables:  # Only then are the libraries for tables loaded.
        from unpaired.formats.tables import agreement

        agreement.check_ignored(tables)
        if len(tables) == 2:
            first, second = (table.choice for table in tables)
            if not paired:
                agreement.warn_of_same_rows(first, second)
            return agreement.agree_on_columns(first, second, shared=shared)
    return source.survey(), target.survey()
