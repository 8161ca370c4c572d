"""Runs on a set of photographs, which are fitted as `unpaired fit` fits them."""

from typing import Any

from unpaired.experiments.job import Job
from unpaired.fitting.fit import fit_inputs
from unpaired.fitting.request import Request
from unpaired.model.model import Model


def fit(job: Job, run: dict[str, Any]) -> Model:
    folder = job.inputs["dataset"] / run["part"]
    request = Request(
        folder / "source",
        folder / "target",
        job.options["method"],
        run["settings"],
        seed=run["seed"],
        device=job.device,
        checkpoints=job.scratch,
    )
    return fit_inputs(request).model
