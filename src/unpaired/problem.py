"""What a map is fitted to."""

from collections.abc import Callable
from dataclasses import dataclass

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
    """

    source: Tensor
    target: Tensor
    pairs: Tensor | None = None
    cost: CostFunction | None = None
    view: Callable[[Tensor], Tensor] | None = None
    pictures: bool = False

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
