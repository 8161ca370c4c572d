"""Fit an experiment's maps: one for each part, point of the sweep and seed."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from unpaired import maps
from unpaired.autoencoder.model import Autoencoder
from unpaired.maps._base import SIDES, Map
from unpaired.maps._coders import as_tensor
from unpaired.pipeline.job import Job, read_json, write_json
from unpaired.pipeline.networks import load_network
from unpaired.transport.costs import probe_weights

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    models, curves = job.folder("models"), []
    for trial in job.options["runs"]:
        history = job.scratch / f"{trial['name']}.json"
        if not history.exists():  # Else it was finished before an interruption.
            log.info("Fitting %s", trial["name"])
            model = _fit(job, trial, job.inputs["rows"] / trial["part"])
            model.save(job.scratch / "model.safetensors")
            (job.scratch / "model.safetensors").replace(models / f"{trial['name']}.safetensors")
            write_json(job.scratch / "history", model.history)
            (job.scratch / "history").replace(history)
        curves += [{"run": trial["name"], **point} for point in read_json(history)]
    columns = dict.fromkeys(["run", "phase", "step", "loss", *(key for p in curves for key in p)])
    pd.DataFrame(curves, columns=list(columns)).to_csv(
        job.outputs["curves"], index=False, float_format="%.5g"
    )


def _fit(job: Job, trial: dict[str, Any], folder: Path) -> Map[Any]:
    x, y = (as_tensor(np.load(folder / f"{side}.npy")) for side in SIDES)
    settings = trial["settings"]
    if settings.get("cost") == "probe" and (folder / "probe_labels.npy").exists():
        digits, positions = torch.from_numpy(np.load(folder / "probe_labels.npy")).T
        settings = {
            "weights": probe_weights(torch.cat([x, y]), positions, digits).tolist()
        } | settings
    kind: Any = maps.method(job.options["method"])
    model = kind(seed=trial["seed"], checkpoints=job.scratch, **settings)
    if "autoencoder" in job.inputs:
        model.coders = (load_network(job.inputs["autoencoder"], Autoencoder),) * 2
    if fitted := read_json(folder / "about.json").get("input"):
        model.notes["input"] = fitted
    if model.name == "supervised" and (folder / "train_pairs.npy").exists():
        return model.fit(x, y, np.load(folder / "train_pairs.npy"))
    return model.fit_codes(x, y)
