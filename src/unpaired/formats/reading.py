"""The options that say how to read an input."""

from typing import Literal

from pydantic import Field

from unpaired.core.settings import Settings


class Reading(Settings):
    """`--use`, and the keys of `--set` that belong to files. A model remembers them."""

    use: list[str] = Field(default_factory=list)
    """What to fit, whatever it looks like: columns, a column of vectors, an array or a sheet."""
    ignore: list[str] = Field(default_factory=list)
    """Columns that pass through."""
    missing: Literal["error", "skip"] = "error"
    """`skip` leaves rows with a missing or infinite value out of a fit, and unmapped."""
    columns: Literal["all", "shared"] = "all"
    """`shared` fits only the columns that both tables have."""
    header: bool | None = None
    """Whether a table's first row names its columns."""
    header_row: int | None = Field(default=None, ge=1)
    """The line or the sheet's row, from 1, that names the columns."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark in a table's text. The other one may group thousands."""
    transpose: bool = False
    """Each column is a sample, and each row a feature, as in many gene tables."""
    bits: bool = False
    """A column of vectors holds bytes, each with eight dimensions."""
