"""What can be said of any fitted map on any data, with the identity's scores beside it."""

from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unpaired.core.errors import InputError
from unpaired.core.limits import FEWEST_ROWS
from unpaired.evaluation import metrics
from unpaired.evaluation.retrieval import Retrieval, euclidean_scores
from unpaired.maps._aligner import Aligner
from unpaired.maps._base import Map

SAMPLE = 1500
GAP_LEFT = 0.2  # A reliable flow leaves at most this share of the identity's discrepancy.


def summarise(
    model: Map[Any], x: Tensor, y: Tensor, pairs: np.ndarray | None = None
) -> dict[str, Any]:
    """Scores under `map` and `identity`, and the verdict, for encoded rows."""
    if min(len(x), len(y)) < FEWEST_ROWS:
        raise InputError(f"evaluating needs at least {FEWEST_ROWS} rows on each side.")
    model.move(y[:1], reverse=True)  # Checks the target's dimensions.
    random = torch.Generator().manual_seed(0)
    a, b = (rows[torch.randperm(len(rows), generator=random)[:SAMPLE]] for rows in (x, y))
    if isinstance(model, Aligner):
        a, b = functional.normalize(a.float()), functional.normalize(b.float())
    mapped, comparable = model.move(a), x.shape[1] == y.shape[1]
    ours = _scores(a, mapped, model.move(mapped, reverse=True), b)
    identity = _scores(a, a, a, b) if comparable else None
    if pairs is not None:
        ours |= _retrieval(model, x, y, pairs, moved=True)
        identity = identity and identity | _retrieval(model, x, y, pairs, moved=False)
    noise = metrics.discrepancy_noise(b)
    summary = {"sample_size": len(a), "discrepancy_noise": noise, "map": ours, "identity": identity}
    if isinstance(model, Aligner):
        verdict = model.judge(x, y)
        return summary | asdict(verdict) | {"reliable": verdict.reliable}
    assert identity is not None
    return summary | {
        "reliable": ours["discrepancy"] <= GAP_LEFT * identity["discrepancy"] + 3 * noise
    }


def _scores(x: Tensor, mapped: Tensor, returned: Tensor, y: Tensor) -> dict[str, float]:
    scores = {
        "discrepancy": metrics.discrepancy(mapped, y),
        "variance_ratio": metrics.variance_ratio(mapped, y),
        "round_trip_error": metrics.round_trip_error(x, returned),
    }
    if x.shape == mapped.shape:
        scores["transport_cost"] = metrics.transport_cost(x, mapped)
        scores["monge_gap"] = metrics.monge_gap(x, mapped)
    return scores


def _retrieval(
    model: Map[Any], x: Tensor, y: Tensor, pairs: np.ndarray, *, moved: bool
) -> dict[str, float]:
    if isinstance(model, Aligner):
        return (Retrieval.through(model, x, y) if moved else Retrieval.between(x, y)).scores(pairs)
    return euclidean_scores(model.move(x) if moved else x, y, pairs)
