"""A user's own data: which rows are kept for testing, and the autoencoder's pool."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from unpaired.core.errors import InputError
from unpaired.core.limits import FEWEST_ROWS
from unpaired.experiments.job import read_json, write_part
from unpaired.experiments.own import ROLES, made
from unpaired.fitting import columns
from unpaired.fitting.centre import HANDFUL
from unpaired.fitting.data import Side
from unpaired.fitting.options import for_each_side, open_inputs
from unpaired.fitting.pairs import Known
from unpaired.fitting.request import Request
from unpaired.fitting.sampling import read_sides
from unpaired.formats import Selection, matching
from unpaired.model.domain import Domain
from unpaired.problem import SIDES
from unpaired.spaces import SPACES
from unpaired.transport.normalisation import principal_plane

TEST_SHARE = 5  # One row in so many.


def prepare(options: dict[str, Any], inputs: dict[str, Path], folder: Path) -> None:
    part, seed = folder / "all", options["seed"]
    if ":" in options["kind"]:
        made.write(options["kind"], options["settings"], seed, part / made.FOLDER)
    files = files_in(inputs, part)
    if named := many_inputs(files, options):
        split = f"split by {options['by']}" if options["by"] else f"{len(named)} domains"
        write_part(part, f"own files: {split}", {}, seed=seed)
        return
    readings = for_each_side(options["reading"], without_queries(options["use"]))
    source, target = open_inputs([(side, files[side]) for side in SIDES], readings, aside(options))
    known = Known(None, options["paired"], options["pair_on"]).numbered([source, target])
    layouts = list(matching.agree(source, target, shared=False, paired=bool(known)))
    if source.holds_pictures:
        layouts = [layout.replace(size=options["size"]) for layout in layouts]
    selection = Selection(scattered=options["max_rows"], seed=seed)
    opened = dict(zip(SIDES, zip((source, target), (Domain(layout=own) for own in layouts))))
    sides, arrays = read_sides(opened, Request(opened), known, SPACES["vectors"], selection), {}
    if not ({"source_test", "test_pairs"} & set(files) or (source.holds_words and not known)):
        for number, held in enumerate(_held_out(sides, known, np.random.default_rng(seed))):
            arrays[f"{SIDES[number]}_test_rows"] = sides[number].sample.taken[held]
            sides[number].take(np.flatnonzero(~held))
    rows = [side.sample.rows for side in sides]
    if source.holds_pictures:
        arrays["pool"] = np.concatenate(rows)
    else:
        arrays["plane"] = principal_plane([own for own in rows if own.shape[1] == rows[1].shape[1]])
    counts = " and ".join(f"{len(own)} {name}s" for name, own in zip(SIDES, rows))
    write_part(part, f"own files: {counts}", arrays)


def files_in(inputs: Mapping[str, Path], part: Path) -> dict[str, Path]:
    """The user's files among a stage's inputs, and those that their function made, by role."""
    own = {role: p for role, p in inputs.items() if role in ROLES or role.startswith("domain ")}
    return own | {path.stem: path for path in sorted((part / made.FOLDER).glob("*"))}


def many_inputs(files: Mapping[str, Path], data: Mapping[str, Any]) -> dict[str, Path]:
    """The inputs by their domains' names, unless there are just a source and a target."""
    listed = [path for role, path in files.items() if role.startswith("domain ")]
    return Request([files["source"]] if data["by"] else listed).named(two_sided=False)


def aside(data: Mapping[str, Any]) -> tuple[str, ...]:
    """The columns that are never fitted, whether or not a method is told of them."""
    return tuple(columns.names_in(data["labels"], data["pair_on"], data["keep"]))


def without_queries(use: list[Any]) -> list[Any]:
    """`use` for the source and the target alone."""
    return use[:2] if use and isinstance(use[0], list) else use


def kept_rows(part: Path) -> tuple[np.ndarray, np.ndarray] | None:
    """The row numbers that `prepare` kept for testing, if it kept any."""
    source, target = (part / f"{side}_test_rows.npy" for side in SIDES)
    return (np.load(source), np.load(target)) if source.exists() else None


def is_tested(side: Side, part: Path) -> np.ndarray:
    """Which rows of a side are kept for testing. A tiny one of many domains needs all its own."""
    sample = side.sample
    if kept := kept_rows(part):
        return np.isin(sample.taken, kept[SIDES.index(side.name)])
    if (seed := read_json(part / "about.json").get("seed")) is None:  # It has test files.
        return np.zeros(len(side), bool)
    drawn = np.random.default_rng(seed).integers(TEST_SHARE, size=sample.total, dtype=np.int8)
    return (drawn[sample.taken] == 0) & (len(side) >= HANDFUL)


def _held_out(sides: list[Side], known: Known, random: np.random.Generator) -> list[np.ndarray]:
    """A share of each side. A row and its known partner are on the same side of the split."""
    held = []
    for side in sides:
        if (count := len(side.sample.rows)) < 2 * FEWEST_ROWS:
            raise InputError(
                f"{side.input.name}: {count} samples, but fitting and testing need "
                f"{2 * FEWEST_ROWS}."
            )
        held.append(random.permutation(count) < max(FEWEST_ROWS, count // TEST_SHARE))
    if known:
        sources, targets = known.among(sides[0].sample, sides[1].sample).rows.T
        held[0][sources] = held[1][targets]
    return held
