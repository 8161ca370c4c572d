"""Which gene is which: by `var_names`, or by the column of `var` that really names them."""

import itertools
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from unpaired.core.errors import InputError

DISTINCT = 0.5  # The share of genes that a column must tell apart to count as their names.


@dataclass(frozen=True)
class Naming:
    """A name for each column of a matrix, with the `source` and the `noun` that messages cite."""

    names: list[str]
    source: str
    noun: str = "genes"

    @property
    def numbers(self) -> bool:
        """Whether the names are bare numbers, which in a subset of genes have gaps."""
        return all(map(str.isdecimal, self.names))

    @property
    def counts_up(self) -> bool:
        """Whether the names only give positions, as 0, 1, 2 or gene_1, gene_2, gene_3 do."""
        bare = [re.sub(r"^\D*0*(?=\d)", "", name) for name in self.names]
        return any(bare == [str(start + at) for at in range(len(bare))] for start in (0, 1))

    def positions(self, wanted: list[str], name: str) -> np.ndarray:
        """Where each of the `wanted` names stands, in the input called `name`."""
        places = {own: place for place, own in enumerate(self.names)}
        label, noun = f"{name}, {self.source}", self.noun
        if absent := [own for own in wanted if own not in places]:
            raise InputError(
                f"{label}: lacks {len(absent)} of the {len(wanted)} fitted {noun}, such as "
                f"{absent[0]!r}. Fit again on the {noun} that it has."
            )
        if twice := {own for at, own in enumerate(self.names) if places[own] != at} & set(wanted):
            cure = "Call var_names_make_unique() first" if noun == "genes" else "Rename one"
            raise InputError(f"{label}: two {noun} are called {min(twice)!r}. {cure}.")
        if self.numbers and self.counts_up and len(places) > len(wanted):
            raise InputError(
                f"{label}: the {len(places)} {noun} are only numbered, so nothing says which "
                f"{len(wanted)} to match. Give them their names in every input."
            )
        return np.array([places[own] for own in wanted])


def namings(var: Any) -> list[Naming]:
    """The index of a DataFrame of genes, and then each column of text that tells them apart."""
    found = [Naming(list(map(str, var.index)), "var_names")]
    for column, cells in var.select_dtypes(["object", "category", "string"]).items():
        clear = cells.notna() & ~cells.duplicated(keep=False)
        if clear.mean() >= DISTINCT and not cells[clear].astype(str).str.isdecimal().all():
            # A missing or repeated name matches only in a list of the same length and order.
            names = [
                str(cell) if own else f"{cell} (gene {at} of {len(var)})"
                for at, (cell, own) in enumerate(zip(cells, clear))
            ]
            found.append(Naming(names, f"var[{column!r}]"))
    return found


def ranked(found: list[Naming]) -> list[Naming]:
    """For a fit: no bare numbers if there are real names, and names that count up last."""
    return sorted([one for one in found if not one.numbers] or found, key=lambda n: n.counts_up)


def best_pair(first: list[Naming], second: list[Naming]) -> tuple[Naming, Naming, list[str]]:
    """The first two namings that share at least half as many names as any do, and those names."""
    pairs = []
    for mine, theirs in itertools.product(ranked(first), ranked(second)):
        others = set(theirs.names)
        pairs.append((mine, theirs, [name for name in mine.names if name in others]))
    pairs = [pair for pair in pairs if not (pair[0].counts_up or pair[1].counts_up)] or pairs
    most = max(len(shared) for _, _, shared in pairs)
    return next(pair for pair in pairs if 2 * len(pair[2]) >= most)
