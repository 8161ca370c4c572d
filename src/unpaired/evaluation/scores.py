"""The scores of any fitted map on any rows, with those of the identity beside them."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from unpaired.evaluation import metrics
from unpaired.evaluation.classes import Labelled
from unpaired.evaluation.retrieval import pair_scores
from unpaired.maps import Map
from unpaired.problem import Problem

SAMPLE_ROWS, SAMPLE_NUMBERS = 1500, 2**23


def summarise(
    mapping: Map[Any],
    problem: Problem,
    project: Callable[[Tensor], Tensor],
    unmapped: Tensor | None,
    even: tuple[Tensor, Tensor] | None,
) -> dict[str, Any]:
    """Scores under the keys `map` and `identity`. The latter may have an `unmapped` target.

    The two clouds are compared after `project`, and on the rows at the positions `even` if their
    proportions differ.
    """
    (x, y), labels = problem.domains, problem.labels
    pairs = None if problem.pairs is None else problem.pairs.cpu().numpy()
    random = torch.Generator().manual_seed(0)
    count = min(SAMPLE_ROWS, SAMPLE_NUMBERS // max(mapping.dimensions))
    among = even or (torch.arange(len(x)), torch.arange(len(y)))
    i, j = (own[torch.randperm(len(own), generator=random)[:count]] for own in among)
    before = y if unmapped is None else unmapped
    a, b, c = project(x[i]), project(y[j]), project(before[j])
    mapped, comparable = mapping.move(a), x.shape[1] == before.shape[1]
    ours = _scores(a, mapped, mapping.move(mapped, reverse=True), b)
    identity = _scores(a, a, a, c) if comparable else None
    if pairs is not None:
        ours |= pair_scores(mapping, x, y, pairs, moved=True)
        identity = identity and identity | pair_scores(mapping, x, y, pairs, moved=False)
    for scores, moving, target in ((ours, mapping, y), (identity, None, before)):
        if scores and labels and (scored := Labelled.of(moving, x, target, *labels)):
            scores |= {"class_kept": scored.class_kept(), "label_accuracy": scored.label_accuracy()}
    noise = metrics.discrepancy_noise(b)
    return {"sample_size": len(a), "discrepancy_noise": noise, "map": ours, "identity": identity}


def _scores(x: Tensor, mapped: Tensor, returned: Tensor, y: Tensor) -> dict[str, float]:
    scores = {
        "discrepancy": metrics.discrepancy(mapped, y),
        "variance_ratio": metrics.variance_ratio(mapped, y),
        "round_trip_error": metrics.round_trip_error(x, returned),
    }
    if x.shape == mapped.shape:
        scores["transport_cost"] = metrics.transport_cost(x, mapped)
        scores["monge_gap"] = metrics.monge_gap(x, mapped) if mapped is not x else 0.0
    return scores
