"""What a model file holds. `storage` knows how it is laid out."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from torch import Tensor

from unpaired.autoencoder.model import Autoencoder
from unpaired.core import storage
from unpaired.model.coders import Plain, UserCoder
from unpaired.model.outputs import check_model_output
from unpaired.problem import SIDES

if TYPE_CHECKING:
    from unpaired.model.hub import Hub
    from unpaired.model.model import Model


def write(path: Path, model: "Model") -> None:
    tensors, record = _contents(model)
    check_model_output(path)
    storage.write(path, tensors, record)


def write_hub(path: Path, hub: "Hub") -> None:
    check_model_output(path)
    tensors: dict[str, Tensor] = {}
    spokes = []
    for number, (name, model) in enumerate(hub.spokes.items()):
        own, record = _contents(model)
        tensors |= storage.prefixed(f"spoke.{number}", own)
        spokes.append({"name": name, **record})
    storage.write(path, tensors, {"spokes": spokes, "centre": hub.centre, "by": hub.by})


def _contents(model: "Model") -> tuple[dict[str, Tensor], dict[str, Any]]:
    dimensions = model.map.dimensions
    tensors = storage.prefixed("map", model.map.parts.state_dict())
    shared = model.domains[0].coder is model.domains[1].coder
    encoders, autoencoders, inputs = {}, {}, {}
    for side, domain in zip(SIDES, model.domains):
        coder = domain.coder
        name = {Plain: None, UserCoder: "user"}.get(type(coder), "shared" if shared else side)
        if isinstance(coder, Autoencoder):
            autoencoders[name] = coder.describe()
            tensors |= storage.prefixed(f"autoencoder.{name}", coder.state_dict())
        if domain.extent is not None:
            tensors |= storage.prefixed(f"extent.{side}", vars(domain.extent))
        encoders[side] = name
        inputs[side] = {"layout": domain.layout.changed(), "reading": domain.reading.changed()}
    verdict = {"reliable": model.reliable, "verdict": model.verdict, **asdict(model.assessment)}
    record = {
        "method": model.method,
        "settings": model.settings.model_dump(mode="json"),
        "requested": model.map.requested.model_dump(mode="json"),
        "seed": model.seed,
        "columns": dimensions,
        "encoders": encoders,
        "autoencoders": autoencoders,
        "inputs": inputs,
        "keeps_form": model.keeps_form,
        "notes": {"verdict": verdict, "findings": model.findings},
    }
    return tensors, record


def read(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tensors and the record of a file of any format version, as the latest has them."""
    tensors, record = storage.read(path)
    old = "method" in record and "inputs" not in record
    return tensors, _from_version_1(record) if old else record


def _from_version_1(record: dict[str, Any]) -> dict[str, Any]:
    notes, inputs = record["notes"], {}
    columns = notes.get("input", {}).get("columns", ([], []))
    for side, dimensions, names in zip(SIDES, record["columns"], columns):
        layout = {"dimensions": dimensions, "columns": names}
        if autoencoder := record["autoencoders"].get(record["encoders"][side]):
            layout = {key: autoencoder[key] for key in ("size", "channels")}
        inputs[side] = {"layout": layout, "reading": {}}
    checks, findings = [], {}
    if stored := notes.get("verdict"):  # It judged an alignment as a whole, on two figures.
        findings = {key: stored[key] for key in ("start", "attempts")}
        checks = [
            {
                "name": name,
                "figure": stored[name],
                "threshold": threshold,
                "answer": "pass" if stored["reliable"] else "fail",
                "sentence": "As an earlier release judged it. Evaluate it for today's checks.",
            }
            for name, threshold in (("closeness", 0.33), ("agreement", 0.25))
        ]
    notes = {"verdict": {"checks": checks, "uncovered": []}, "findings": findings}
    added = {"requested": record["settings"], "inputs": inputs, "keeps_form": False}
    return record | added | {"notes": notes}
