"""Fit an experiment's maps: one for each part of the dataset, point of the sweep and seed.

Reads   the dataset's training rows or codes
Writes  results/<scale>/models/<experiment>/, curves/<experiment>.csv and times/<experiment>.json
"""

import json
import logging
import shutil
import time
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from unpaired.core.hub import offline
from unpaired.experiments import training
from unpaired.experiments.job import Job, remembered, write_json
from unpaired.maps import Batch
from unpaired.pipeline import main

log = logging.getLogger("unpaired")


def run(job: Job) -> None:
    fits: dict[str, Any] = {}
    for runs in _batches(job):
        fits |= remembered(job.scratch / f"{runs[0]['name']}.json", partial(_fit, job, runs))
    fits = {run["name"]: fits[run["name"]] for run in job.options["runs"]}
    write_json(job.outputs["times"], {name: fit["seconds"] for name, fit in fits.items()})
    points = [{"run": name} | point for name, fit in fits.items() for point in fit["history"]]
    columns = dict.fromkeys(["run", "phase", "step", "loss", *(key for p in points for key in p)])
    curves = pd.DataFrame(points, columns=list(columns))
    curves.to_csv(job.outputs["curves"], index=False, float_format="%.5g", lineterminator="\n")


def _batches(job: Job) -> list[list[dict[str, Any]]]:
    """The runs, with all their settings. Those that differ only in seed and gain may share one."""
    options, batches = job.options, dict[str, list[dict[str, Any]]]()
    fixed = training.taken_by(options["method"], options["rivals"], options["settings"])
    for run in options["runs"]:
        run, key = run | {"settings": fixed | run["settings"]}, run["name"]
        if not options["timed"] and training.can_stack(job, run):
            key = json.dumps([run["part"], run["draw"], run["settings"] | {"gain": None}])
        batches.setdefault(key, []).append(run)
    return list(batches.values())


def _fit(job: Job, runs: list[dict[str, Any]]) -> dict[str, Any]:
    """Save a batch's models. Its runs share its time, unless it was resumed and has none."""
    log.info("Fitting %s", ", ".join(run["name"] for run in runs))
    helper, scratch = job.helper(), job.scratch / f"{runs[0]['name']}.fit"
    if job.options["timed"]:
        shutil.rmtree(scratch, ignore_errors=True)
    resumed, start = any(scratch.rglob("*.safetensors")), time.monotonic()
    batch = Batch() if len(runs) > 1 else None
    with offline(job.inputs.get("pretrained", job.scratch)):
        models = [helper.fit(replace(job, scratch=scratch), run | {"batch": batch}) for run in runs]
    if batch:
        batch.train(scratch)
    seconds = None if resumed else float(f"{(time.monotonic() - start) / len(runs):.3g}")
    for run, model in zip(runs, models):
        model.save(draft := job.scratch / "model.safetensors")
        draft.replace(job.folder("models") / f"{run['name']}.safetensors")
    return {r["name"]: {"history": m.history, "seconds": seconds} for r, m in zip(runs, models)}


if __name__ == "__main__":
    main()
