"""Whether outputs are in the target's units at all."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from unpaired.checks.case import Case
from unpaired.checks.coordinates import meaningful
from unpaired.checks.verdict import Check, at_most
from unpaired.transport.sampling import SMALL_SAMPLE, row_limit, strided

MARGIN = 0.25  # Of a column's range, beyond which a number is far outside it.
SHRUNK = 0.1  # Of a named column's spread, below which its outputs are in other units.
ROGUE_SHARE = 0.05  # Of an embedding's dimensions, which may lie far from zero.


def check_range(case: Case, cure: str) -> Iterator[Check]:
    x, y = (_some(rows) for rows in case.problem.domains)
    names = case.layouts[1].names
    off = off_scale(case.map.move(x), y, names if not case.map.averages else ())
    yield at_most(
        "range",
        float(off.float().mean()),
        tolerated_share(names),
        "The outputs lie within the target's range.",
        f"The outputs lie far outside the target's range, as in "
        f"{case.column_name(int(off.int().argmax()))}. {cure}",
    )


def off_scale(outputs: Tensor, target: Tensor, names: Sequence[str]) -> Tensor:
    """For each column, whether most of the (n, d) outputs are in other units than the target."""
    outputs, target = _some(outputs), _some(target)
    low, high = target.aminmax(dim=0)
    margin = MARGIN * torch.where(high > low, high - low, (high - low).max())
    outside = ((outputs < low - margin) | (outputs > high + margin)).float().mean(0) > 0.5
    return outside | (meaningful(names) & (outputs.std(0) < SHRUNK * target.std(0)))


def tolerated_share(names: Sequence[str]) -> float:
    """The share of columns that may be `off_scale`: none, if their names mean something."""
    return 0.0 if meaningful(names) else ROGUE_SHARE


def _some(rows: Tensor) -> Tensor:
    return strided(rows, row_limit(SMALL_SAMPLE, rows.shape[1]))
