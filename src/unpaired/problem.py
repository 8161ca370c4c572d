"""What a map is fitted to."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from torch import Tensor

from unpaired.transport.costs import CostFunction

SIDES = ("source", "target")
PER_ROW = ("labels", "attribute", "validation", "spellings")  # These have an entry for each row.


def opposite(side: str | None) -> str:
    """`target` for `source`, and otherwise `source`."""
    return "target" if side == "source" else "source"


@dataclass(frozen=True)
class Problem:
    """Two domains' rows, and whatever else is known of them.

    Attributes:
        source, target: (n, d) and (m, e) finite numbers. Photographs come as two `PhotoSet`s.
        pairs: known partners, as (k, 2) row numbers.
        cost: the user's own cost, if the setting `cost` names one.
        view: if the rows are codes, from rows to what they stand for, which is what a cost sees.
        pictures: whether they stand for pictures.
        labels: each row's class, as a number that both sides share, or −1 where it is unknown.
        attribute: the same for what the cost `probe` should leave free to change.
        validation: which rows a method that stops early keeps out of its steps, to stop by.
        balanced: whether the domains hold their groups in the same proportions, if the user said.
        queries: rows of the source's space like those that will be mapped to search the target.
        spellings: for words, a number for each, which those that are spelled alike share.
    """

    source: Tensor
    target: Tensor
    pairs: Tensor | None = None
    cost: CostFunction | None = None
    view: Callable[[Tensor], Tensor] | None = None
    pictures: bool = False
    labels: tuple[Tensor, Tensor] | None = None
    attribute: tuple[Tensor, Tensor] | None = None
    validation: tuple[Tensor, Tensor] | None = None
    balanced: bool | None = None
    queries: Tensor | None = None
    spellings: tuple[Tensor, Tensor] | None = None

    @property
    def domains(self) -> tuple[Tensor, Tensor]:
        return self.source, self.target

    @property
    def dimensions(self) -> tuple[int, int]:
        return self.source.shape[1], self.target.shape[1]

    def among(self, i: Tensor | slice, j: Tensor | slice, pairs: Tensor | None = None) -> Self:
        """The problem between the sources at the rising positions `i` and the targets at `j`.

        `pairs` are those to keep, by their positions in this problem. A slice starts at 0.
        """
        known: dict[str, Any] = {
            name: (both[0][i], both[1][j]) for name in PER_ROW if (both := getattr(self, name))
        }
        known["pairs"] = None
        if pairs is not None and len(pairs):
            places = [
                rows if isinstance(kept, slice) else torch.searchsorted(kept.to(rows), rows)
                for kept, rows in zip((i, j), pairs.T.contiguous())
            ]
            known["pairs"] = torch.stack(places, dim=1)
        return replace(self, source=self.source[i], target=self.target[j], **known)
