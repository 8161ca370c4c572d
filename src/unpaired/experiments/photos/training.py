"""Runs on a set of photographs, which are fitted as `unpaired fit` fits them."""

from typing import Any

from unpaired.experiments.job import Job
from unpaired.experiments.training import context_of
from unpaired.fitting import solve
from unpaired.fitting.request import Request
from unpaired.model.model import Model


def fit(job: Job, run: dict[str, Any]) -> Model:
    folder = job.inputs["dataset"] / run["part"]
    request = Request(
        [folder / "source", folder / "target"], job.options["method"], run["settings"]
    )
    return solve.fit(request, context_of(job, run)).model
