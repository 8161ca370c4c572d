"""A user's two folders or files: which rows are kept for testing, and the autoencoder's pool."""

from pathlib import Path
from typing import Any

import numpy as np

from unpaired.core.errors import InputError
from unpaired.core.limits import FEWEST_ROWS
from unpaired.experiments.job import write_part
from unpaired.fitting.options import for_each_side
from unpaired.fitting.rows import Known, Side, read_sides
from unpaired.formats import Reading, Selection, matching, open_input
from unpaired.problem import SIDES


def prepare(options: dict[str, Any], inputs: dict[str, Path], folder: Path) -> None:
    source, target = (
        open_input(inputs[side], Reading.parse(reading))
        for side, reading in zip(SIDES, for_each_side(options["reading"], options["use"]))
    )
    layouts = list(matching.agree(source, target, shared=False))
    if source.holds_pictures:
        layouts = [layout.replace(size=options["size"]) for layout in layouts]
    selection = Selection(scattered=options["max_rows"], seed=options["seed"])
    sides = read_sides((source, target), layouts, selection, Known())
    arrays, random = {}, np.random.default_rng(options["seed"])
    if not ({"source_test", "test_pairs"} & set(inputs) or source.holds_words):
        for number, (name, side) in enumerate(zip(SIDES, sides)):
            held = _a_fifth(side, random)
            arrays[f"{name}_test_rows"] = side.sample.taken[held]
            sides[number] = side.keeping(np.flatnonzero(~held))
    if source.holds_pictures:
        arrays["pool"] = np.concatenate([side.sample.rows for side in sides])
    counts = " and ".join(f"{len(side.sample.rows)} {name}s" for name, side in zip(SIDES, sides))
    write_part(folder / "all", f"own files: {counts}", arrays)


def kept_rows(part: Path) -> tuple[np.ndarray, np.ndarray] | None:
    """The row numbers that `prepare` kept for testing, if it kept any."""
    source, target = (part / f"{side}_test_rows.npy" for side in SIDES)
    return (np.load(source), np.load(target)) if source.exists() else None


def _a_fifth(side: Side, random: np.random.Generator) -> np.ndarray:
    if (count := len(side.sample.rows)) < 2 * FEWEST_ROWS:
        raise InputError(
            f"{side.input.name}: {count} samples, but fitting and testing need {2 * FEWEST_ROWS}."
        )
    return random.permutation(count) < max(FEWEST_ROWS, count // 5)
