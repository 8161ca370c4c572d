"""A user's two folders or files."""

from pathlib import Path
from typing import Any

import numpy as np

from unpaired.core.errors import InputError
from unpaired.core.limits import FEWEST_ROWS
from unpaired.data import domains, images
from unpaired.pipeline.job import write_part

SIDES = ("source", "target")


def prepare(options: dict[str, Any], inputs: dict[str, Path], folder: Path) -> None:
    kind = domains.common_kind(inputs["source"], inputs["target"])
    columns: tuple[list[str], list[str]] = [], []
    if kind == "table":
        columns = domains.table_columns(
            inputs["source"], inputs["target"], options["ignore"], shared=True
        )
    pairs, random = inputs.get("test_pairs"), np.random.default_rng(options["seed"])
    arrays, tests, facts = {}, [], {}
    for side, name in enumerate(SIDES):
        selection = domains.Selection(
            options["max_rows"], seed=options["seed"], also=domains.paired_rows(pairs, side)
        )
        train, test = (
            domains.read(inputs[role], selection, columns=columns[side], size=options["size"])
            if role in inputs
            else None
            for role in (name, f"{name}_test")
        )
        assert train is not None
        tests.append(test or train)
        arrays[name], arrays[f"{name}_test"] = train.rows, tests[-1].rows
        if not (test or pairs or kind == "words"):
            arrays[name], arrays[f"{name}_test"] = _hold_out(train.rows, inputs[name], random)
    if pairs:
        known = domains.read_pairs(pairs, *tests)
        arrays["test_pairs"], facts["coverage"] = known.rows, known.coverage
    if kind == "images":
        channels = images.channels_needed(*(arrays[name] for name in SIDES))
        arrays |= {
            n: images.with_channels(a, channels) for n, a in arrays.items() if n != "test_pairs"
        }
        arrays["pool"] = np.concatenate([arrays[name] for name in SIDES])
    counts = " and ".join(f"{len(arrays[name])} {name}s" for name in SIDES)
    write_part(
        folder / "all",
        f"own files: {counts}",
        arrays,
        input={"kind": kind, "columns": columns},
        **facts,
    )


def _hold_out(
    rows: np.ndarray, path: Path, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Split off a fifth of the rows for testing. Both parts keep their order."""
    if len(rows) < 2 * FEWEST_ROWS:
        raise InputError(
            f"{path}: {len(rows)} samples, but fitting and testing need {2 * FEWEST_ROWS}."
        )
    held = random.permutation(len(rows)) < max(FEWEST_ROWS, len(rows) // 5)
    return rows[~held], rows[held]
