"""Runs on the digit swap, whose probe is told each digit's position, and perhaps its class."""

from typing import Any

import numpy as np
import torch

from unpaired.experiments import training
from unpaired.experiments.job import Job
from unpaired.model.learning import learn
from unpaired.model.model import Model
from unpaired.transport.costs import probe_weights


def fit(job: Job, run: dict[str, Any]) -> Model:
    model, problem = training.prepare(job, run)
    if run["settings"].get("cost") == "probe":
        labels = np.load(job.inputs["codes"] / run["part"] / "probe_labels.npy")
        digits, positions = torch.from_numpy(labels).T
        groups = digits if job.options["probe"] == "position_by_digit" else None
        weights = probe_weights(torch.cat(problem.domains), positions, groups)
        model, problem = training.prepare(job, run, weights=weights)
    learn(model, problem, job.scratch)
    return model
