"""Runs on a user's files, which are fitted as `unpaired fit` fits them."""

from dataclasses import replace
from typing import Any

from unpaired import maps
from unpaired.autoencoder.model import Autoencoder
from unpaired.core.errors import InputError
from unpaired.experiments.job import Job, read_json
from unpaired.experiments.networks import load_network
from unpaired.experiments.own.files import (
    aside,
    files_in,
    for_testing,
    kept_rows,
    many_inputs,
    without_queries,
)
from unpaired.fitting.fit import fit_inputs
from unpaired.fitting.many import Many, fit_many
from unpaired.fitting.request import Request
from unpaired.fitting.rows import Known
from unpaired.model.hub import Hub
from unpaired.model.model import Model


def fit(job: Job, run: dict[str, Any]) -> Model | Hub:
    data, part = job.options["data"], job.inputs["dataset"] / run["part"]
    files, told = files_in(job.inputs, part), not job.options["unsupervised"]
    method = None if job.options["method"] == "auto" else job.options["method"]
    settings, autoencoder = data["reading"] | job.options["defaults"] | run["settings"], None
    if "autoencoder" in job.inputs:
        autoencoder = load_network(job, "autoencoder", Autoencoder)
        settings["image_size"] = autoencoder.size
    request = Request(
        None,
        None,
        method,
        settings,
        use=data["use"],
        seed=run["seed"],
        device=job.device,
        checkpoints=job.scratch,
        autoencoder=autoencoder,
        labels=data["labels"] if told else None,
        balanced=data["balanced"],
        aside=aside(data),
    )
    if named := many_inputs(files, data):
        seed = read_json(part / "about.json")["seed"]
        many = Many(named, data["by"], data["to"], lambda sample: ~for_testing(sample, seed))
        return fit_many(many, request)[0]
    if "target" not in files:
        raise InputError("the dataset has no target. Return one, or name its domains with by.")
    if told and (method is None or maps.method(method).takes_pairs):
        request = replace(request, known=Known(files.get("pairs"), data["paired"], data["pair_on"]))
    if "queries" in files and method in (None, "procrustes"):
        request = replace(request, queries=files["queries"])
    else:
        request = replace(request, use=without_queries(data["use"]))
    request = replace(request, source=files["source"], target=files["target"])
    return fit_inputs(replace(request, test_rows=kept_rows(part))).model
