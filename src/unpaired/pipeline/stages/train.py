"""Fit an experiment's maps: one for each part, point of the sweep and seed."""

import logging

import pandas as pd

from unpaired.experiments.job import Job, read_json, write_json

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    models, curves = job.folder("models"), []
    for trial in job.options["runs"]:
        history = job.scratch / f"{trial['name']}.json"
        if not history.exists():  # Else it was finished before an interruption.
            log.info("Fitting %s", trial["name"])
            model = job.helper().fit(job, trial)
            model.save(job.scratch / "model.safetensors")
            (job.scratch / "model.safetensors").replace(models / f"{trial['name']}.safetensors")
            write_json(job.scratch / "history", model.history)
            (job.scratch / "history").replace(history)
        curves += [{"run": trial["name"], **point} for point in read_json(history)]
    columns = dict.fromkeys(["run", "phase", "step", "loss", *(key for p in curves for key in p)])
    pd.DataFrame(curves, columns=list(columns)).to_csv(
        job.outputs["curves"], index=False, float_format="%.5g"
    )
