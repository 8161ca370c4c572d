"""Fit an experiment's maps: one for each part, point of the sweep and seed."""

import logging
import shutil
import time
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from unpaired.experiments.job import Job, remembered, write_json
from unpaired.experiments.training import taken_by

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    fits = {
        trial["name"]: remembered(job.scratch / f"{trial['name']}.json", partial(_fit, job, trial))
        for trial in job.options["runs"]
    }
    write_json(job.outputs["times"], {name: fit["seconds"] for name, fit in fits.items()})
    points = [{"run": name} | point for name, fit in fits.items() for point in fit["history"]]
    columns = dict.fromkeys(["run", "phase", "step", "loss", *(key for p in points for key in p)])
    curves = pd.DataFrame(points, columns=list(columns))
    curves.to_csv(job.outputs["curves"], index=False, float_format="%.5g", lineterminator="\n")


def _fit(job: Job, trial: dict[str, Any]) -> dict[str, Any]:
    """Save one run's model. A run that was resumed has no time, since it would be too short."""
    log.info("Fitting %s", trial["name"])
    helper, scratch = job.helper(), job.scratch / f"{trial['name']}.fit"
    if job.options["timed"]:
        shutil.rmtree(scratch, ignore_errors=True)
    resumed = any(scratch.rglob("*.safetensors"))
    fixed = taken_by(job.options["method"], job.options["rivals"], job.options["settings"])
    trial = trial | {"settings": fixed | trial["settings"]}
    start = time.monotonic()
    model = helper.fit(replace(job, scratch=scratch), trial)
    seconds = float(f"{time.monotonic() - start:.3g}")
    model.save(draft := job.scratch / "model.safetensors")
    draft.replace(job.folder("models") / f"{trial['name']}.safetensors")
    return {"history": model.history, "seconds": None if resumed else seconds}
