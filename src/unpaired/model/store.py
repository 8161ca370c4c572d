"""What a model file holds. `core.storage` knows how it is laid out."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from unpaired import maps
from unpaired.autoencoder.model import Autoencoder
from unpaired.checks.verdict import Check, Verdict
from unpaired.core import storage
from unpaired.core.errors import InputError
from unpaired.core.outputs import check_output, why_kept
from unpaired.formats import Layout, Reading
from unpaired.model.coders import Coder, Functions, Plain, UserCoder, user_coders
from unpaired.model.domain import Domain, Link
from unpaired.model.extent import Extent
from unpaired.model.migrations import migrated
from unpaired.model.regions import Regions
from unpaired.model.values import Values
from unpaired.problem import SIDES

if TYPE_CHECKING:
    from unpaired.model.model import Model

HELD: dict[str, Any] = {"extent": Extent, "regions": Regions, "values": Values}  # By each domain.


def check_place(path: Path, *inputs: Path | None) -> None:
    """A model replaces only a model or an empty file, and never one of the `inputs`."""
    check_output(path, *inputs)
    if path.exists() and (reason := why_kept(path, storage.is_model(path), "a model")):
        raise InputError(f"{reason}, so it is left as it is. Choose another name, or remove it.")


def write(path: Path, model: "Model") -> None:
    tensors, records = dict[str, Tensor](), []
    for number, (name, link) in enumerate(model.links.items()):
        own, record = _contents(link)
        tensors |= own if model.two_sided else storage.prefixed(f"spoke.{number}", own)
        named = {} if model.two_sided else {"name": name}
        records.append(record | named | {"seed": model.seed, "keeps_form": model.keeps_form})
    many = {"spokes": records, "centre": model.centre, "by": model.by}
    check_place(path)
    storage.write(path, tensors, records[0] if model.two_sided else many)


def read(
    path: Path, device: torch.device, method: str | None, encoder: Functions, decoder: Functions
) -> dict[str, Any]:
    """The fields of the `Model` in a file of any format. It runs no code that the file names."""
    coders = user_coders(encoder, decoder)
    tensors, stored = storage.read(path)
    if "method" not in stored and "spokes" not in stored:
        raise InputError(f"{path}: a checkpoint or a pretrained network, not a fitted map.")
    try:
        stored = migrated(stored)
        two_sided, records = "spokes" not in stored, stored.get("spokes", [stored])
        links = {}
        for number, record in enumerate(records):
            _check_own_code(path, record, method, encoder)
            own = tensors if two_sided else storage.under(f"spoke.{number}", tensors)
            links[record.get("name", SIDES[0])] = _restored(path, own, record, coders, device)
        return {
            "links": links,
            "device": device,
            "seed": records[0]["seed"],
            "centre": stored.get("centre", SIDES[1]),
            "by": stored.get("by"),
            "two_sided": two_sided,
            "keeps_form": records[0]["keeps_form"],
        }
    except (KeyError, TypeError, IndexError) as error:
        raise InputError(f"{path}: damaged ({error!r}). Copy or fit it again.") from None


def _contents(link: Link) -> tuple[dict[str, Tensor], dict[str, Any]]:
    dimensions = link.map.dimensions
    tensors = storage.prefixed("map", link.map.parts.state_dict())
    shared = link.domains[0].coder is link.domains[1].coder
    encoders, autoencoders, inputs = {}, {}, {}
    for side, domain in zip(SIDES, link.domains):
        coder = domain.coder
        name = {Plain: None, UserCoder: "user"}.get(type(coder), "shared" if shared else side)
        if isinstance(coder, Autoencoder):
            autoencoders[name] = coder.describe()
            tensors |= storage.prefixed(f"autoencoder.{name}", coder.state_dict())
        for kind in HELD:
            if (held := getattr(domain, kind)) is not None:
                known = {key: part for key, part in vars(held).items() if part is not None}
                tensors |= storage.prefixed(f"{kind}.{side}", known)
        encoders[side] = name
        inputs[side] = {"layout": domain.layout.changed(), "reading": domain.reading.changed()}
    answer = {"reliable": link.verdict.answer == "reliable", "verdict": link.verdict.answer}
    return tensors, {
        "method": link.map.name,
        "settings": link.map.settings.model_dump(mode="json"),
        "requested": link.map.requested.model_dump(mode="json"),
        "columns": dimensions,
        "encoders": encoders,
        "autoencoders": autoencoders,
        "inputs": inputs,
        "notes": {"verdict": answer | asdict(link.verdict), "findings": link.findings},
    }


def _check_own_code(
    path: Path, record: dict[str, Any], method: str | None, encoder: Functions
) -> None:
    """The caller must give again whatever code of its owner's a model needs."""
    if "user" in record["encoders"].values() and encoder is None:
        raise InputError(
            f"{path}: fitted with its owner's encoder and decoder. "
            "Read it in Python, with unpaired.load(path, encoder=..., decoder=...)."
        )
    if ":" in (own := record["method"]):
        if own not in (method or "").split(","):
            raise InputError(
                f"{path}: fitted with its owner's method {own!r}. If you trust that code, name "
                "it with --method NAME."
            )
        maps.method(own)


def _restored(
    path: Path,
    tensors: dict[str, Tensor],
    record: dict[str, Any],
    coders: tuple[Coder, Coder],
    device: torch.device,
) -> Link:
    def domain(side: str, coder: Coder) -> Domain:
        held = {kind: storage.under(f"{kind}.{side}", tensors) for kind in HELD}
        known = record["inputs"][side]
        return Domain(
            autoencoders.get(record["encoders"][side], coder),
            Layout.parse(known["layout"]),
            Reading.parse(known["reading"]),
            **{kind: HELD[kind](**parts) for kind, parts in held.items() if parts},
        )

    try:
        mapping = maps.method(record["method"])(**record["requested"])
        mapping.settings = mapping.settings_class.parse(record["settings"])
        mapping.rebuild(tuple(record["columns"]), storage.under("map", tensors), device)
        autoencoders = {
            name: Autoencoder.restore(storage.under(f"autoencoder.{name}", tensors), own).to(device)
            for name, own in record["autoencoders"].items()
        }
        source, target = map(domain, SIDES, coders)
    except InputError as error:
        raise InputError(
            f"{path}: damaged, or made by a newer release; upgrade unpaired. {error}"
        ) from None
    said = record["notes"]["verdict"]
    verdict = Verdict([Check(**check) for check in said["checks"]], said["uncovered"])
    return Link(mapping, (source, target), verdict, record["notes"]["findings"])
