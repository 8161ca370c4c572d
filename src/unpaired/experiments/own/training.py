"""Runs on a user's files, which are fitted as `unpaired fit` fits them."""

from dataclasses import replace
from typing import Any

from unpaired import maps
from unpaired.autoencoder.model import Autoencoder
from unpaired.core.errors import InputError
from unpaired.experiments.job import Job
from unpaired.experiments.networks import load_network
from unpaired.experiments.own.files import (
    aside,
    files_in,
    is_tested,
    many_inputs,
    without_queries,
)
from unpaired.experiments.training import context_of
from unpaired.fitting import solve
from unpaired.fitting.pairs import Known
from unpaired.fitting.request import Request
from unpaired.model.model import Model


def fit(job: Job, run: dict[str, Any]) -> Model:
    data, part = job.options["data"], job.inputs["dataset"] / run["part"]
    files, told = files_in(job.inputs, part), not job.options["unsupervised"]
    method = None if job.options["method"] == "auto" else job.options["method"]
    settings, autoencoder = data["reading"] | job.options["defaults"] | run["settings"], None
    if "autoencoder" in job.inputs:
        autoencoder = load_network(job, "autoencoder", Autoencoder)
        settings["image_size"] = autoencoder.size
    request = Request(
        many_inputs(files, data),
        method,
        settings,
        labels=data["labels"] if told else None,
        balanced=data["balanced"],
        by=data["by"],
        to=data["to"],
        conditions=data["keep"],
        use=data["use"],
        aside=aside(data),
        autoencoder=autoencoder,
        keep=lambda side: ~is_tested(side, part),
    )
    if not request.inputs:
        if "target" not in files:
            raise InputError("the dataset has no target. Return one, or name its domains with by.")
        paired = told and (method is None or maps.method(method).takes_pairs)
        asked = "queries" in files and method in (None, "procrustes")
        request = replace(
            request,
            inputs=[files["source"], files["target"]],
            known=Known(files.get("pairs"), data["paired"], data["pair_on"]) if paired else Known(),
            queries=files["queries"] if asked else None,
            use=data["use"] if asked else without_queries(data["use"]),
            to=None,
        )
    return solve.fit(request, context_of(job, run)).model
