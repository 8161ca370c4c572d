"""Writing a model's maps as `.npz` or `.onnx`."""

import functools
import json
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn

from unpaired.core.errors import InputError
from unpaired.core.files import whole
from unpaired.exporting.steps import Affine, Alignment, step_of
from unpaired.maps.pixels import PixelMap
from unpaired.model.passage import Passage

OPSET = 18


def export(legs: Sequence[Passage], output: Path) -> None:
    """Write the maps, one after another, in the form that the output's name asks for."""
    writer = {".npz": _write_arrays, ".onnx": _write_graph}.get(output.suffix.lower())
    if writer is None:
        raise InputError(f"{output.name}: end it in .npz, for NumPy, or in .onnx.")
    steps = [step_of(leg) for leg in legs]
    if all(isinstance(step, Affine) for step in steps):
        steps = [functools.reduce(Affine.then, steps)]  # type: ignore[arg-type]
    with whole(output) as draft:
        writer(steps, legs, draft)


def _columns(legs: Sequence[Passage]) -> list[str]:
    layout = legs[0].start.layout
    return layout.columns if layout.named else []


def _write_arrays(steps: list[nn.Module], legs: Sequence[Passage], path: Path) -> None:
    if len(steps) > 1 or not isinstance(steps[0], Affine | Alignment):
        cause = "this route has two steps" if len(steps) > 1 else f"{legs[0].map.name} is a network"
        raise InputError(f"{cause}, and .npz holds one matrix. End the output in .onnx.")
    arrays = {name: value.numpy() for name, value in steps[0].state_dict().items()}
    with path.open("wb") as file:
        np.savez(file, columns=np.array(_columns(legs), str), **arrays)


def _write_graph(steps: list[nn.Module], legs: Sequence[Passage], path: Path) -> None:
    import onnx

    mapping = legs[0].map
    shape, free = [2, mapping.dimensions[legs[0].reverse]], {0: "batch"}
    if isinstance(mapping, PixelMap):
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
    onnx.helper.set_model_props(graph, {"columns": json.dumps(_columns(legs))})
    onnx.save(graph, path)
