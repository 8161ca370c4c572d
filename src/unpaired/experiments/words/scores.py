"""The slides' precision of word translation."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from unpaired.alignment.wasserstein_procrustes import rotated
from unpaired.evaluation.retrieval import Retrieval, precision
from unpaired.experiments.job import read_json
from unpaired.experiments.trial import Row, Trial
from unpaired.transport.couplings import exact
from unpaired.transport.normalisation import principal_plane

SHOWN_WORDS = 8


def score(trial: Trial) -> Iterator[Row]:
    mapping, x, y = trial.model.map, trial.codes("source"), trial.codes("target")
    pairs, retrieval = trial.array("test_pairs"), Retrieval.through(mapping, x, y)
    row: Row = {"pair": trial.part, "method": "{}", **retrieval.scores(pairs)}
    row["coverage"] = trial.about["coverage"]
    if attempts := trial.model.findings.get("attempts"):
        row |= {"reliable": 100 * trial.model.reliable, "attempts": attempts}
    if trial.first_seed and not trial.model.space.keeps_units:
        source = mapping.compared(x, 0, moved=False)
        _show_words(trial, pairs, source, retrieval)
        if len(snapshots := getattr(mapping.parts["linear"], "snapshots", ())):
            queries = np.unique(pairs[:, 0])
            found = (Retrieval(rotated(source[queries], q), retrieval.targets) for q in snapshots)
            everyone = np.arange(len(queries))
            trial.samples["accuracy"] = np.array(
                [precision(r.best(everyone, 1, csls=False)[1], pairs) for r in found]
            )
            objectives = [_objective(source[:500] @ q, retrieval.targets) for q in snapshots]
            trial.samples["objective"] = np.array(objectives)
            trial.samples["steps"] = np.linspace(0, mapping.settings.steps, len(snapshots) + 1)[1:]
    yield trial.add_own_scores(row, trial.own_scores(x, y))


def _objective(mapped: Tensor, targets: Tensor) -> float:
    """W₂²(XQ, Y) against equally many of the most frequent targets."""
    cost = 2 - 2 * mapped @ targets[: len(mapped)].T
    return float((exact(cost) * cost).sum())


def _show_words(trial: Trial, pairs: np.ndarray, source: Tensor, retrieval: Retrieval) -> None:
    """A few test pairs, evenly spread over the dictionary, on their targets' principal plane."""
    i, j = pairs[:: max(1, len(pairs) // SHOWN_WORDS)][:SHOWN_WORDS].T
    targets = retrieval.targets[j]
    before = source[i] @ torch.eye(source.shape[1], targets.shape[1]).to(source)
    points = torch.stack([before, retrieval.mapped[i], targets]).cpu().numpy()
    trial.samples["points"] = points @ principal_plane([points[2]])
    sides = zip(read_json(trial.folder("dataset") / "words.json"), (i, j))
    trial.samples["words"] = np.array([[words[row] for row in rows] for words, rows in sides])
