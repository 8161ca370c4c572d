"""From two inputs of photographs to a model, and from such a model to its scores."""

import inspect
from contextlib import nullcontext
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from unpaired.checks import photographs as checks
from unpaired.checks.photographs import Comparison
from unpaired.checks.verdict import Verdict
from unpaired.core.errors import InputError
from unpaired.core.limits import FEWEST_ROWS
from unpaired.core.progress import progress
from unpaired.evaluation import metrics
from unpaired.fitting import options
from unpaired.fitting.picture_pairs import add_paired_scores, check_pairs, listed
from unpaired.fitting.rows import Known, Side
from unpaired.formats import Format, Layout, Selection, base
from unpaired.formats.images import Pictures
from unpaired.maps.pixels import NO_ROWS, PixelMap
from unpaired.model.domain import Domain
from unpaired.model.learning import training
from unpaired.model.model import Model
from unpaired.photos import looks
from unpaired.photos.album import PATCH, Album
from unpaired.problem import SIDES
from unpaired.training import checkpoint
from unpaired.training.loop import Run
from unpaired.training.ownership import owned

if TYPE_CHECKING:
    from unpaired.fitting.gathering import Gathering

__all__ = ["add_paired_scores", "evaluate", "fit"]

WIDE = 8192  # Grey of 16 bits that spans more is taken as it is, and not stretched.


def fit(given: "Gathering") -> tuple[Model, list[Side], Comparison]:
    """Read, fit and check."""
    request, mapping = given.request, given.map
    assert isinstance(mapping, PixelMap)
    if not all(one.holds_pictures for one in given.inputs):
        raise InputError(f"--method: {NO_ROWS}")
    if given.data.image_size or given.data.autoencoder:
        raise InputError("--set: pixels has no autoencoder and no image_size. Leave them out.")
    selection, sides = Selection(scattered=given.data.max_rows, seed=given.seed % 2**64), []
    for number, one in enumerate(given.inputs):
        side = listed(one, _surveyed(one), selection, PATCH)
        if request.test_rows is not None:
            unseen = np.isin(side.sample.taken, request.test_rows[number])
            side = side.keeping(np.flatnonzero(~unseen))
        count = len(side.sample.taken)
        share = f" of {side.sample.total}" if count < side.sample.total else ""
        request.say(f"{SIDES[number].title()}: {count}{share} pictures from {one.name}")
        sides.append(side)
    albums = _albums(sides, given.seed)
    source, target = (Domain(layout=side.layout, reading=side.input.reading) for side in sides)
    model = Model(mapping, (source, target), seed=given.seed, device=given.device, keeps_form=True)

    run = Run(given.seed, given.device)
    with training(mapping.requested):
        channels = source.layout.channels, target.layout.channels
        backbone = mapping.prepare(albums, channels, run, request.say)
        values = mapping.settings.model_dump()
        request.say("Settings: " + " ".join(f"{key}={value}" for key, value in values.items()))
        if request.checkpoints:
            how = inspect.getsource(PixelMap), values, given.seed, given.device.type
            patches = (kept for album in albums for kept in album.patches)
            run.folder = request.checkpoints / checkpoint.fingerprint(*patches, *how)
        with owned(run.folder) if run.folder else nullcontext():
            albums = mapping.train(albums, backbone, run)
    model.history = run.history

    seen = Comparison(mapping, albums)
    found = [checks.check_sampling(seen), *checks.check_photographs(seen)]
    model.assessment = Verdict(found, list(checks.NOT_COVERED))
    return model, sides, seen


def evaluate(
    model: Model,
    data: tuple[Any, Any],
    known: Known,
    changes: list[dict[str, Any]],
    only: tuple[np.ndarray, np.ndarray] | None,
) -> tuple[dict[str, Any], Verdict, list[Side], Comparison]:
    """The summary and the verdict, with what they rest on. `only` names the pictures to take."""
    assert isinstance(model.map, PixelMap)
    opened = [model.open(data[side], side, changes[side]) for side in (0, 1)]
    options.refuse_idle(changes[0], [one for one, _ in opened])
    selections = [Selection(also=rows.tolist()) for rows in only or ()]
    sides = [
        listed(one, layout, selection)
        for (one, layout), selection in zip(opened, selections or [Selection(0, checks.COUNT)] * 2)
    ]
    seen = Comparison(model.map, _albums(sides, 0))
    summary = {"method": model.method, **_scores(seen)}
    same_scenes = add_paired_scores(summary, model, sides, known, whole=only is None)
    found = list(checks.check_photographs(seen))
    if same_scenes:
        found.insert(0, check_pairs(summary))
    else:  # Only true pairs can settle a doubt about the fit's own sample.
        found += [check for check in model.assessment.checks if check.name == "sampling"]
    # Only the fit has the pretrained network that finds the subjects.
    found += [check for check in model.assessment.checks if check.name == "background"]
    verdict = Verdict(found, list(checks.NOT_COVERED))
    summary |= {
        "reliable": verdict.answer == "reliable",
        "verdict": verdict.answer,
        "checks": [asdict(check) for check in found],
        "not_covered": verdict.uncovered,
    }
    return summary, verdict, sides, seen


def _surveyed(one: Format) -> Layout:
    layout = one.survey()
    if layout.number_type == "uint16" and layout.span and layout.span[1] - layout.span[0] > WIDE:
        return layout.replace(span=(0.0, 65535.0))
    return layout


def _albums(sides: list[Side], seed: int) -> tuple[Album, Album]:
    for side in sides:
        if (count := len(side.sample.taken)) < FEWEST_ROWS:
            raise InputError(
                f"{side.input.name}: {count} samples, but at least {FEWEST_ROWS} are needed."
            )

    def album(side: Side) -> Album:
        one, rows = side.input, side.sample.taken
        assert isinstance(one, Pictures)
        reading = progress(rows, f"Reading {one.name}", len(rows))
        photos = (one.photo(row, side.layout)[0] for row in reading)
        return Album.of(photos, len(rows), base.SAMPLE_BYTES // (3 * len(rows)), seed % 2**64)

    return album(sides[0]), album(sides[1])


def _scores(seen: Comparison) -> dict[str, Any]:
    """Discrepancies and variances are those of each picture's colours and textures."""

    def described(pictures: list[Tensor]) -> Tensor:
        return torch.cat([looks.colours(pictures), looks.textures(pictures)], 1)

    def scores(outputs: list[Tensor], round_trip_error: float) -> dict[str, float]:
        rows = described(outputs)
        return {
            "transport_cost": checks.transport_cost(seen.sources, outputs),
            "discrepancy": metrics.discrepancy(rows, targets),
            "variance_ratio": metrics.variance_ratio(rows, targets),
            "round_trip_error": round_trip_error,
            "clipped": checks.clipped(outputs),
        }

    targets = described(seen.targets)
    return {
        "sample_size": len(seen.sources),
        "discrepancy_noise": metrics.discrepancy_noise(targets),
        "map": scores(seen.outputs, seen.round_trip_error),
        "identity": scores(seen.sources, 0.0),
    }
