"""What `unpaired evaluate` reports, for a user's dataset."""

from collections.abc import Iterator

import numpy as np
import torch

from unpaired.checks.photographs import Comparison
from unpaired.experiments.own.files import kept_rows
from unpaired.experiments.trial import FRAMES, Row, Trial
from unpaired.fitting.evaluating import Evaluated, evaluate_inputs
from unpaired.fitting.rows import Known
from unpaired.problem import SIDES
from unpaired.training.images import to_bytes

SHOWN = 6  # Photographs of each side.


def score(trial: Trial) -> Iterator[Row]:
    inputs = trial.job.inputs
    source, target = (inputs.get(f"{side}_test", inputs[side]) for side in SIDES)
    known, only = Known(inputs.get("test_pairs")), kept_rows(inputs["dataset"] / trial.part)
    yield row_of(trial, evaluate_inputs(trial.model, source, target, known, only=only))


def row_of(trial: Trial, result: Evaluated) -> Row:
    """The scores beside the identity's. Some samples are kept for the figures."""
    summary = result.summary
    if not isinstance(result.case, Comparison):
        trial.show(*result.case.problem.domains, [side.sample.rows for side in result.sides])
    elif trial.first_seed:
        trial.samples.update(_photographs(result.case))
    row: Row = {"method": "{}", "cost": trial.cost, **summary["map"]}
    row["reliable"] = 100 * summary["reliable"]
    row |= {f"identity_{name}": value for name, value in (summary["identity"] or {}).items()}
    last = ("discrepancy_noise", "sample_size", "coverage")
    return row | {name: summary[name] for name in last if name in summary}


def _photographs(seen: Comparison) -> dict[str, np.ndarray]:
    """Squares from the middles of some pictures of each side, with their paths."""
    samples, device = dict[str, np.ndarray](), seen.map.device
    for reverse, (name, album) in enumerate(zip(SIDES, seen.albums)):
        translator = seen.map.whole_picture(bool(reverse))
        windows = [[part.to(device) for part in window] for window in album.windows(SHOWN)]
        side = min(min(picture.shape[2:]) for picture, _ in windows)
        before = torch.cat([picture[..., :side, :side] for picture, _ in windows])
        after = torch.cat([translator.part(*window)[..., :side, :side] for window in windows])
        path = [to_bytes(before.lerp(after, time)).cpu() for time in np.linspace(0, 1, FRAMES)]
        samples |= {name: path[0].numpy(), f"{name}_path": np.stack(path)}
    return samples
