"""Writing a route of maps as `.npz` or `.onnx`, which run without this library."""

import functools
import json
import warnings
from pathlib import Path

import numpy as np
import torch
from torch import nn

from unpaired.core.errors import InputError
from unpaired.core.files import whole
from unpaired.maps import Affine, Alignment
from unpaired.model.transform import Transform

OPSET = 18


def export(route: Transform, output: Path) -> None:
    """Write the maps, one after another, in the form that the output's name asks for."""
    writer = {".npz": _write_arrays, ".onnx": _write_graph}.get(output.suffix.lower())
    if writer is None:
        raise InputError(f"{output.name}: end it in .npz, for NumPy, or in .onnx.")
    if route.start.pictures and route.space.coded:
        raise InputError(
            "a map between an autoencoder's codes cannot be exported. Use `unpaired apply`, or fit "
            "with --method pixels."
        )
    if route.start.layout.bits or route.end.layout.bits:
        raise InputError(
            "a map of packed bits cannot be exported. Unpack them to ±1, and fit again."
        )
    steps = [mapping.exported(reverse) for mapping, reverse in route.legs]
    if all(isinstance(step, Affine) for step in steps):
        steps = [functools.reduce(Affine.then, steps)]  # type: ignore[arg-type]
    with whole(output) as draft:
        writer(steps, route, draft)


def _write_arrays(steps: list[nn.Module], route: Transform, path: Path) -> None:
    if len(steps) > 1 or not isinstance(steps[0], Affine | Alignment):
        name = route.legs[0][0].name
        cause = "this route has two steps" if len(steps) > 1 else f"{name} is a network"
        raise InputError(f"{cause}, and .npz holds one matrix. End the output in .onnx.")
    arrays = {name: value.numpy() for name, value in steps[0].state_dict().items()}
    with path.open("wb") as file:
        np.savez(file, columns=np.array(route.start.layout.names, str), **arrays)


def _write_graph(steps: list[nn.Module], route: Transform, path: Path) -> None:
    import onnx

    shape, free = [2, route.input_dimensions], {0: "batch"}
    if route.start.pictures:
        shape, free = [*shape, 72, 88], free | {2: "height", 3: "width"}
    with warnings.catch_warnings(action="ignore"):  # The tracer warns of every constant.
        torch.onnx.export(
            nn.Sequential(*steps).eval(),
            (torch.full(shape, 0.5),),
            str(path),
            input_names=["input"],
            output_names=["output"],
            dynamic_axes={"input": free, "output": free},
            opset_version=OPSET,
            dynamo=False,
        )
    graph = onnx.load(path)
    onnx.helper.set_model_props(graph, {"columns": json.dumps(route.start.layout.names)})
    onnx.save(graph, path)
