"""Runs on words. Wasserstein Procrustes gets a verdict, which sees no dictionary."""

from typing import Any

from unpaired.checks.case import Case
from unpaired.checks.examination import examine
from unpaired.experiments import training
from unpaired.experiments.job import Job
from unpaired.model.learning import learn
from unpaired.model.model import Model


def fit(job: Job, run: dict[str, Any]) -> Model:
    model, problem = training.prepare(job, run)
    learn(model, problem, job.scratch)
    if model.method == "procrustes":
        model.assessment = examine(Case(model.map, problem, ranked=True, seed=model.seed))
    return model
