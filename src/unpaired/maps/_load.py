"""Reading a model of any method."""

from os import PathLike
from pathlib import Path
from typing import Any

from unpaired.autoencoder.model import Autoencoder
from unpaired.core import storage
from unpaired.core.errors import InputError
from unpaired.maps import method
from unpaired.maps._base import SIDES, Map
from unpaired.maps._coders import Functions


def load(
    path: str | PathLike[str],
    *,
    encoder: Functions = None,
    decoder: Functions = None,
    device: str = "auto",
) -> Map[Any]:
    """Read a model that `save` or `unpaired fit` wrote. No code is imported or unpickled.

    A model that was fitted with your own `encoder` and `decoder` needs them again here.
    """
    tensors, record = storage.read(Path(path))
    if "method" not in record:
        raise InputError(f"{path}: a checkpoint or a pretrained network, not a fitted map.")
    names = [record["encoders"][side] for side in SIDES]
    if "user" in names and encoder is None:
        raise InputError(
            f"{path}: fitted with its owner's encoder and decoder. "
            "Read it in Python, with unpaired.load(path, encoder=..., decoder=...)."
        )
    try:
        kind = method(record["method"])
        kind.settings_class.parse(record["settings"])
    except InputError as error:
        raise InputError(f"{path}: made by a newer release; upgrade unpaired. {error}") from None
    model = kind(
        encoder=encoder, decoder=decoder, seed=record["seed"], device=device, **record["settings"]
    )
    model.notes = record["notes"]
    model.rebuild(tuple(record["columns"]), storage.under("map", tensors))
    autoencoders = {
        name: Autoencoder.restore(storage.under(f"autoencoder.{name}", tensors), description)
        for name, description in record["autoencoders"].items()
    }
    if autoencoders:
        source, target = (autoencoders[name].to(model.device) for name in names)
        model.coders = source, target
    return model
