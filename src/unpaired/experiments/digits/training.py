"""Runs on the digit swap, whose probe is told each digit's position, and perhaps its class."""

from typing import Any

import numpy as np
import torch

from unpaired.experiments import training
from unpaired.experiments.job import Job
from unpaired.model.model import Model
from unpaired.problem import SIDES
from unpaired.transport.costs import probe_weights


def fit(job: Job, run: dict[str, Any]) -> Model:
    if run["settings"].get("cost") != "probe":
        return training.fit(job, run)
    folder = training.codes_of(job, run)
    digits, positions = torch.from_numpy(np.load(folder / "probe_labels.npy")).T
    codes = torch.from_numpy(np.concatenate([np.load(folder / f"{side}.npy") for side in SIDES]))
    groups = digits if job.options["probe"] == "position_by_digit" else None
    return training.fit(job, run, weights=probe_weights(codes, positions, groups))
