"""Runs on words. Wasserstein Procrustes gets a verdict, which sees no dictionary."""

from typing import Any

from unpaired.experiments import training
from unpaired.experiments.job import Job
from unpaired.model.model import Model


def fit(job: Job, run: dict[str, Any]) -> Model:
    return training.fit(job, run, words=True)
