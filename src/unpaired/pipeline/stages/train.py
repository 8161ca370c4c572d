"""Fit an experiment's maps: one for each part, point of the sweep and seed."""

import logging
import shutil
import time
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from unpaired.experiments.job import Job, remembered

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    curves = [
        {"run": trial["name"], **point}
        for trial in job.options["runs"]
        for point in remembered(job.scratch / f"{trial['name']}.json", partial(_fit, job, trial))
    ]
    columns = dict.fromkeys(["run", "phase", "step", "loss", *(key for p in curves for key in p)])
    pd.DataFrame(curves, columns=list(columns)).to_csv(
        job.outputs["curves"], index=False, float_format="%.5g"
    )


def _fit(job: Job, trial: dict[str, Any]) -> list[dict[str, Any]]:
    """Save one run's model, and return its history."""
    log.info("Fitting %s", trial["name"])
    helper, scratch = job.helper(), job.scratch / "fit"
    if job.options["timed"]:  # The time of a resumed run would be too short.
        shutil.rmtree(scratch, ignore_errors=True)
    start = time.monotonic()
    model = helper.fit(replace(job, scratch=scratch), trial)
    if job.options["timed"]:
        model.findings["seconds"] = time.monotonic() - start
    model.save(job.scratch / "model.safetensors")
    (job.scratch / "model.safetensors").replace(
        job.folder("models") / f"{trial['name']}.safetensors"
    )
    return model.history
