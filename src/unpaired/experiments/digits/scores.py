"""Table 2 of the first paper, in both directions."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from unpaired.data import digits
from unpaired.evaluation.judge import Judge
from unpaired.evaluation.metrics import rate, round_trip_error, transport_cost
from unpaired.maps._euler_map import EulerMap
from unpaired.pipeline.networks import load_network
from unpaired.pipeline.trial import Row, Trial


def score(trial: Trial) -> Iterator[Row]:
    judge, model = load_network(trial.job.inputs["judge"], Judge), trial.model
    x, y = trial.rows("source_test"), trial.rows("target_test")
    trial.show(x, y)
    mapped, images = model.move(x), trial.array("source_test")
    forward = _tasks(trial, judge, mapped, "source")
    row: Row = {"method": "{}", "cost": trial.cost, **forward}
    row["round_trip_error"] = round_trip_error(x, model.move(mapped, reverse=True))
    if isinstance(model, EulerMap):
        row["explicit_reverse_error"] = round_trip_error(
            x, model.with_explicit_reverse().move(mapped, reverse=True)
        )
    reverse = _tasks(trial, judge, model.move(y, reverse=True), "target")
    row |= {f"reverse_{name}": value for name, value in reverse.items()}
    row["task2_pixel_error"] = _pixel_error(trial.decode(mapped), digits.moved(images))
    row["reconstruction_pixel_error"] = _pixel_error(trial.decode(x), images)
    row["transport_cost"] = transport_cost(x, mapped)
    real = np.concatenate([images, trial.array("target_test")])
    truth = np.concatenate([trial.array(f"{side}_test_labels") for side in ("source", "target")])
    row["judge_accuracy"] = rate((judge.read(real)[0] == truth).all(1))
    row["judge_accuracy_reconstructed"] = rate(
        (judge.read(trial.decode(torch.cat([x, y])))[0] == truth).all(1)
    )
    yield row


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
    return 100 * float(
        np.square(images - truth.astype(float)).sum() / np.square(truth, dtype=float).sum()
    )
