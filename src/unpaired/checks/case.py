"""What a check is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from unpaired.checks.coordinates import Coordinates
from unpaired.checks.verdict import Verdict
from unpaired.formats.base import Place
from unpaired.maps import Map
from unpaired.problem import SIDES, Problem
from unpaired.transport.proportions import Shares

NO_ROWS = np.zeros(0, int)


@dataclass(frozen=True)
class Case:
    """A fitted map, and rows to judge it on.

    Attributes:
        held: for each side, the positions of rows that are known not to have been fitted.
        pictures: each side's byte pictures, if the rows are their codes.
        pairs_fitted: whether the problem's pairs were fitted, so that finding them proves nothing.
        started_from_pairs: whether the fit was given any pairs.
        ranked: whether the rows are the leading words of longer lists.
        coordinates: what the rows showed, if the method was chosen by that.
        earlier: the verdict on the fit, when the map is judged again.
        names: each side's column names, if it has any.
        column_name, places: what sentences call a column, and each side's cells.
        advice: sentences to add to a doubt.
        uncovered: what is already known not to be covered.
        shares: how each side's rows count, if the map is between unequal proportions.
        classes: the names of the problem's labels.
        guided: whether the fit was given labels, so that the map need not be the cheapest.
    """

    map: Map[Any]
    problem: Problem
    held: tuple[np.ndarray, np.ndarray] = (NO_ROWS, NO_ROWS)
    pictures: Sequence[np.ndarray] | None = None
    pairs_fitted: bool = False
    started_from_pairs: bool = False
    ranked: bool = False
    coordinates: Coordinates | None = None
    earlier: Verdict = field(default_factory=Verdict)
    names: Sequence[Sequence[str]] = ((), ())
    column_name: Callable[[int], str] = "column {}".format
    places: Sequence[Place] = tuple(f"{side}, at [{{}}, {{}}]".format for side in SIDES)
    advice: Sequence[str] = ()
    uncovered: Sequence[str] = ()
    seed: int = 0
    shares: tuple[Shares, Shares] | None = None
    classes: Sequence[str] = ()
    guided: bool = False
