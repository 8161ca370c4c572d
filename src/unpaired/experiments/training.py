"""One run of an experiment, on the codes or rows that its dataset stored."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from unpaired import maps
from unpaired.autoencoder.model import Autoencoder
from unpaired.experiments.job import Job, read_json
from unpaired.experiments.networks import drawn, load_network
from unpaired.fitting.data import Data, Side
from unpaired.fitting.solve import solve
from unpaired.fitting.training import Context
from unpaired.formats import Layout
from unpaired.maps import Stackable
from unpaired.model.coders import as_tensor
from unpaired.model.domain import Domain
from unpaired.model.model import Model
from unpaired.problem import SIDES


def fit(job: Job, run: dict[str, Any], *, words: bool = False, **defaults: Any) -> Model:
    """Only a method that needs pairs is given any. Procrustes on `words` gets a verdict.

    If the run has a `batch`, the model is not ready until that has been trained.
    """
    folder, domain = codes_of(job, run), Domain()
    if "autoencoder" in job.inputs:
        coder = load_network(job, "autoencoder", Autoencoder, run["draw"])
        domain = Domain(coder, Layout(size=coder.size, channels=coder.channels))
    mapping = maps.method(job.options["method"])(**defaults | run["settings"])
    sides = [
        Side.of_codes(name, domain, as_tensor(np.load(folder / f"{name}.npy")), ranked=words)
        for name in SIDES
    ]
    if getattr(mapping.requested, "spelling", False):  # No other run is given the words.
        for side, names in zip(sides, read_json(folder / "words.json")):
            side.sample = replace(side.sample, names=names)
    pairs = np.load(folder / "train_pairs.npy") if mapping.needs_pairs else None
    data, checked = Data(sides, [mapping], pairs=pairs), words and mapping.name == "procrustes"
    context = context_of(job, run)
    if run.get("batch") and isinstance(mapping, Stackable):
        mapping.batch, context = run["batch"], replace(context, checkpoints=None)
    return solve(data, context, hold_out=False, check=checked).model


def can_stack(job: Job, run: dict[str, Any]) -> bool:
    """A user's files are split anew for each seed, so only stored codes are one problem."""
    if "codes" not in job.inputs:
        return False
    mapping = maps.method(job.options["method"])(**run["settings"])
    return isinstance(mapping, Stackable) and mapping.can_stack


def codes_of(job: Job, run: dict[str, Any]) -> Path:
    return drawn(job.inputs["codes"], run["draw"]) / run["part"]


def context_of(job: Job, run: dict[str, Any]) -> Context:
    return Context.of(run["seed"], job.device, job.scratch)


def taken_by(method: str, rivals: Sequence[str], settings: dict[str, Any]) -> dict[str, Any]:
    """The settings of a sweep over methods, less those that are only for its other methods."""
    fields = {
        name: maps.method(name).settings_class.model_fields for name in rivals if name != "auto"
    }
    others = {key for own in fields.values() for key in own} - set(fields.get(method, ()))
    return {key: value for key, value in settings.items() if key not in others}
