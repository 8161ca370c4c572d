"""Runs on a user's files, which are fitted as `unpaired fit` fits them."""

from typing import Any

from unpaired import maps
from unpaired.autoencoder.model import Autoencoder
from unpaired.experiments.job import Job
from unpaired.experiments.networks import load_network
from unpaired.experiments.own.files import kept_rows
from unpaired.fitting.fit import fit_inputs
from unpaired.fitting.request import Request
from unpaired.fitting.rows import Known
from unpaired.model.model import Model


def fit(job: Job, run: dict[str, Any]) -> Model:
    method, data, autoencoder = job.options["method"], job.options["data"], None
    settings = data["reading"] | {"max_rows": data["max_rows"]} | run["settings"]
    if "autoencoder" in job.inputs:
        autoencoder = load_network(job, "autoencoder", Autoencoder)
        settings["image_size"] = autoencoder.size
    request = Request(
        job.inputs["source"],
        job.inputs["target"],
        method,
        settings,
        Known(job.inputs.get("pairs") if maps.method(method).takes_pairs else None),
        data["use"],
        run["seed"],
        job.device,
        checkpoints=job.scratch,
        autoencoder=autoencoder,
        test_rows=kept_rows(job.inputs["dataset"] / run["part"]),
    )
    return fit_inputs(request).model
