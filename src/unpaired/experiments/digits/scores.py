"""Table 2 of the first paper, in both directions."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from unpaired.evaluation.metrics import rate, round_trip_error, straightness, transport_cost
from unpaired.experiments.digits import swap
from unpaired.experiments.judge import Judge
from unpaired.experiments.networks import load_network
from unpaired.experiments.trial import Row, Trial
from unpaired.maps import EulerMap


def score(trial: Trial) -> Iterator[Row]:
    judge, mapping = load_network(trial.job, "judge", Judge), trial.model.map
    x, y = trial.codes("source_test"), trial.codes("target_test")
    trial.show(x, y)
    mapped, images = mapping.move(x), trial.array("source_test")
    forward = _tasks(trial, judge, mapped, "source")
    row: Row = {"method": "{}", "cost": trial.cost, **forward}
    row["round_trip_error"] = round_trip_error(x, mapping.move(mapped, reverse=True))
    if isinstance(mapping, EulerMap):
        returned = mapping.with_explicit_reverse().move(mapped, reverse=True)
        row["explicit_reverse_error"] = round_trip_error(x, returned)
        times = np.linspace(0, 1, mapping.settings.layers + 1).tolist()
        row["straightness"] = straightness(torch.stack([mapping.move(x, time=t) for t in times]))
    reverse = _tasks(trial, judge, mapping.move(y, reverse=True), "target")
    row |= {f"reverse_{name}": value for name, value in reverse.items()}
    row["task2_pixel_error"] = _pixel_error(trial.decode(mapped), swap.moved(images))
    row["reconstruction_pixel_error"] = _pixel_error(trial.decode(x), images)
    row["transport_cost"] = transport_cost(x, mapped)
    real = np.concatenate([images, trial.array("target_test")])
    truth = np.concatenate([trial.array(f"{side}_test_labels") for side in ("source", "target")])
    for ending, seen in (("", real), ("_reconstructed", trial.decode(torch.cat([x, y])))):
        row[f"judge_accuracy{ending}"] = rate((judge.read(seen)[0] == truth).all(1))
    yield trial.add_own_scores(row, trial.own_scores(x, y))


def _tasks(trial: Trial, judge: Judge, mapped: Tensor, side: str) -> dict[str, float]:
    """A result is in the other domain when just one of its digit and its position has changed."""
    digit, position = (judge.read(trial.decode(mapped))[0] != trial.array(f"{side}_test_labels")).T
    return {
        "coherence": rate(digit ^ position),
        "task1": rate(digit & ~position),
        "task2": rate(position & ~digit),
    }


def _pixel_error(images: np.ndarray, truth: np.ndarray) -> float:
    """The squared error, as a percentage of that of a blank image."""
    truth = truth.astype(float)
    return 100 * float(np.square(images - truth).sum() / np.square(truth).sum())
