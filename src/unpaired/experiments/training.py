"""One run of an experiment, on the codes or rows that its dataset stored."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from unpaired import maps
from unpaired.autoencoder.model import Autoencoder
from unpaired.experiments.job import Job
from unpaired.experiments.networks import load_network
from unpaired.formats import Layout
from unpaired.model.coders import as_tensor
from unpaired.model.domain import Domain
from unpaired.model.learning import learn, pose
from unpaired.model.model import Model
from unpaired.problem import SIDES, Problem
from unpaired.training.loop import choose_device


def fit(job: Job, run: dict[str, Any]) -> Model:
    model, problem = prepare(job, run)
    learn(model, problem, job.scratch)
    return model


def taken_by(method: str, rivals: Sequence[str], settings: dict[str, Any]) -> dict[str, Any]:
    """The settings of a sweep over methods, less those that are only for its other methods."""
    fields = {
        name: maps.method(name).settings_class.model_fields for name in rivals if name != "auto"
    }
    others = {key for own in fields.values() for key in own} - set(fields.get(method, ()))
    return {key: value for key, value in settings.items() if key not in others}


def prepare(job: Job, run: dict[str, Any], **defaults: Any) -> tuple[Model, Problem]:
    """The unfitted model and its problem. Only a method that needs pairs is given any."""
    folder, domain = job.inputs["codes"] / run["part"], Domain()
    if "autoencoder" in job.inputs:
        coder = load_network(job, "autoencoder", Autoencoder)
        domain = Domain(coder, Layout(size=coder.size, channels=coder.channels))
    mapping = maps.method(job.options["method"])(**defaults | run["settings"])
    model = Model(mapping, (domain, domain), seed=run["seed"], device=choose_device(job.device))
    x, y = (as_tensor(np.load(folder / f"{side}.npy")) for side in SIDES)
    pairs = np.load(folder / "train_pairs.npy") if mapping.needs_pairs else None
    return model, pose(model, x, y, pairs)
