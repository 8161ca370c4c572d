"""Two inputs side by side: whether they can meet, and which of their columns correspond."""

from typing import TYPE_CHECKING, cast

from unpaired.core.console import warn
from unpaired.core.errors import InputError
from unpaired.formats.annotated import Annotated, genes
from unpaired.formats.base import Format
from unpaired.formats.layout import Layout

if TYPE_CHECKING:
    from unpaired.formats.tables import Table

FEWEST_GENES = 10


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
    if isinstance(source, Annotated) or isinstance(target, Annotated):
        own, theirs = _agree_on_genes(source, target, shared=shared)
        comparable = shared and own.dimensions == theirs.dimensions
        if comparable and isinstance(source, Annotated) and isinstance(target, Annotated):
            source.check_one_pca(own, target, theirs)
        return own, theirs
    tables = [cast("Table", side) for side in (source, target) if "columns" in side.options]
    if tables:  # Only then are the libraries for tables loaded.
        from unpaired.formats.tables import agreement

        agreement.check_ignored(tables)
        if len(tables) == 2:
            first, second = tables
            if not paired:
                agreement.warn_of_same_rows(first, second)
            return agreement.agree_on_columns(first, second, shared=shared)
    return source.survey(), target.survey()


def _agree_on_genes(source: Format, target: Format, *, shared: bool) -> tuple[Layout, Layout]:
    """Two layouts with the genes or columns that both have, where both name theirs."""
    first, second = source.survey(), target.survey()
    if not (first.named and second.named):
        return first, second
    mine, theirs, common = genes.best_pair(_namings(source, first), _namings(target, second))
    sizes = first.dimensions, second.dimensions
    embeddings = all(one.noun == "columns" and one.counts_up for one in (mine, theirs))
    if len(common) < max(sizes) and (embeddings or not shared):
        return first, second
    counts = (
        f"{source.name} has {sizes[0]} {mine.noun} in {mine.source} and "
        f"{target.name} {sizes[1]} in {theirs.source}"
    )
    if len(common) < min(FEWEST_GENES, *sizes):
        raise InputError(
            f"{counts}, but only {len(common)} have the same name ({mine.names[0]!r} and "
            f"{theirs.names[0]!r} come first). Name them alike or, if they are two assays, use "
            "--method procrustes."
        )
    both = Layout(dimensions=len(common), columns=common)
    layouts = source.adopt(both), target.adopt(both)
    if len(common) < max(sizes):
        warn(f"{counts}. The {len(common)} that they share are fitted")
    return layouts


def _namings(side: Format, layout: Layout) -> list[genes.Naming]:
    if isinstance(side, Annotated):
        return side.namings(layout.part)
    return [genes.Naming(layout.columns, "its header", "columns")]
