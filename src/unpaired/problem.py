"""What a map is fitted to."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

from torch import Tensor

from unpaired.core.errors import InputError
from unpaired.core.limits import FEWEST_ROWS
from unpaired.transport.costs import CostFunction

SIDES = ("source", "target")


@dataclass(frozen=True)
class Problem:
    """Each domain's rows, and whatever else is known of them.

    Attributes:
        source, target: (n, d) and (m, e) finite numbers.
        pairs: known partners, as (k, 2) row numbers.
        cost: the user's own cost, if the setting `cost` names one.
        view: if the rows are codes, from rows to what they stand for, which is what a cost sees.
        pictures: whether they stand for pictures.
        labels: each row's class, as a number that both sides share, or −1 where it is unknown.
        attribute: the same for what the cost `probe` should leave free to change.
        balanced: whether the domains hold their groups in the same proportions, if the user said.
        queries: rows of the source's space like those that will be mapped to search the target.
    """

    source: Tensor
    target: Tensor
    pairs: Tensor | None = None
    cost: CostFunction | None = None
    view: Callable[[Tensor], Tensor] | None = None
    pictures: bool = False
    labels: tuple[Tensor, Tensor] | None = None
    attribute: tuple[Tensor, Tensor] | None = None
    balanced: bool | None = None
    queries: Tensor | None = None

    def __post_init__(self) -> None:
        for side, rows in zip(SIDES, self.domains):
            if len(rows) < FEWEST_ROWS:
                raise InputError(f"{side}: {len(rows)} rows, but fitting needs {FEWEST_ROWS}.")

    @property
    def domains(self) -> tuple[Tensor, Tensor]:
        return self.source, self.target

    @property
    def dimensions(self) -> tuple[int, int]:
        return self.source.shape[1], self.target.shape[1]

    def among(self, i: Tensor, j: Tensor) -> Self:
        """The problem between the rows at these positions, with no pairs."""
        labels, attribute = (
            one and (one[0][i], one[1][j]) for one in (self.labels, self.attribute)
        )
        source, target = self.source[i], self.target[j]
        return replace(
            self, source=source, target=target, pairs=None, labels=labels, attribute=attribute
        )
