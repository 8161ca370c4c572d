"""From two inputs of photographs to a model, and from such a model to its scores."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from unpaired.checks.photographs import Comparison
from unpaired.checks.verdict import Verdict
from unpaired.fitting.rows import Known, Side
from unpaired.model.model import Model

if TYPE_CHECKING:
    from unpaired.fitting.gathering import Gathering


def fit(given: "Gathering") -> tuple[Model, list[Side], Comparison]:
    raise NotImplementedError


def evaluate(
    model: Model,
    data: tuple[Any, Any],
    known: Known,
    changes: list[dict[str, Any]],
    only: tuple[np.ndarray, np.ndarray] | None,
) -> tuple[dict[str, Any], Verdict, list[Side], Comparison]:
    raise NotImplementedError


def add_paired_scores(
    summary: Mapping[str, Any], model: Model, sides: list[Side], known: Known
) -> None:
    pass
