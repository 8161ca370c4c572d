"""Reading a model of any method."""

from os import PathLike
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from unpaired import maps
from unpaired.autoencoder.model import Autoencoder
from unpaired.checks.verdict import Check, Verdict
from unpaired.core import storage
from unpaired.core.errors import InputError
from unpaired.formats import Layout, Reading
from unpaired.model import record
from unpaired.model.coders import Coder, Functions, user_coders
from unpaired.model.domain import Domain
from unpaired.model.estimator import Estimator
from unpaired.model.extent import Extent
from unpaired.model.hub import Hub
from unpaired.model.methods import CLASSES
from unpaired.model.model import Model
from unpaired.problem import SIDES
from unpaired.training.loop import choose_device


def load(
    path: str | PathLike[str],
    *,
    encoder: Functions = None,
    decoder: Functions = None,
    device: str | torch.device = "auto",
    method: str | None = None,
) -> Any:
    """Read a model that `save` or `unpaired fit` wrote. It runs no code that the file names.

    A model that was fitted with your own `encoder` and `decoder` needs them again here, and one of
    your own `method` needs its name, `module:Class`.
    """
    chosen, coders = choose_device(device), user_coders(encoder, decoder)
    try:
        tensors, stored = record.read(Path(path))
        if "method" not in stored and "spokes" not in stored:
            raise InputError(f"{path}: a checkpoint or a pretrained network, not a fitted map.")
        if "user" in stored.get("encoders", {}).values() and encoder is None:
            raise InputError(
                f"{path}: fitted with its owner's encoder and decoder. "
                "Read it in Python, with unpaired.load(path, encoder=..., decoder=...)."
            )
        for own in (one["method"] for one in stored.get("spokes", [stored])):
            if ":" in own and own != method:
                raise InputError(
                    f"{path}: fitted with its owner's method {own!r}. If you trust that code, name "
                    "it: --method for apply and evaluate, or method= for unpaired.load."
                )
            if ":" in own:
                maps.method(own)
        try:
            if "spokes" in stored:
                return _restore_hub(tensors, stored, chosen)
            model = _restore(tensors, stored, coders, chosen)
        except InputError as error:
            raise InputError(
                f"{path}: damaged, or made by a newer release; upgrade unpaired. {error}"
            ) from None
    except (KeyError, TypeError) as error:
        raise InputError(f"{path}: damaged ({error!r}). Copy or fit it again.") from None
    model.keeps_form &= encoder is None
    return model


def _restore_hub(tensors: dict[str, Tensor], stored: dict[str, Any], device: torch.device) -> Hub:
    coders = user_coders(None, None)
    spokes: dict[str, Model] = {
        own["name"]: _restore(storage.under(f"spoke.{number}", tensors), own, coders, device)
        for number, own in enumerate(stored["spokes"])
    }
    return Hub(spokes, stored["centre"], stored["by"])


def _restore(
    tensors: dict[str, Tensor],
    stored: dict[str, Any],
    coders: tuple[Coder, Coder],
    device: torch.device,
) -> Estimator:
    mapping = maps.method(stored["method"])(**stored["requested"])
    mapping.settings = mapping.settings_class.parse(stored["settings"])
    mapping.rebuild(tuple(stored["columns"]), storage.under("map", tensors), device)
    autoencoders = {
        name: Autoencoder.restore(storage.under(f"autoencoder.{name}", tensors), about).to(device)
        for name, about in stored["autoencoders"].items()
    }

    def domain(side: str, coder: Coder) -> Domain:
        extent, known = storage.under(f"extent.{side}", tensors), stored["inputs"][side]
        return Domain(
            autoencoders.get(stored["encoders"][side], coder),
            Layout.parse(known["layout"]),
            Reading.parse(known["reading"]),
            Extent(**extent) if extent else None,
        )

    source, target = map(domain, SIDES, coders)
    model = CLASSES.get(mapping.name, Estimator).around(
        mapping, (source, target), seed=stored["seed"], device=device
    )
    verdict = stored["notes"]["verdict"]
    model.assessment = Verdict(
        [Check(**check) for check in verdict["checks"]], verdict["uncovered"]
    )
    model.findings, model.keeps_form = stored["notes"]["findings"], stored["keeps_form"]
    return model
