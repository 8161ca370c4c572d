"""The record in `uns` of how each result was made, by which a map is undone."""

import re
from typing import Any

from unpaired.core.errors import InputError
from unpaired.formats.annotated import stores
from unpaired.formats.base import Direction

SUFFIX, AGAIN = "unpaired", "_again"
RECORDS = "unpaired_results"


def starting_key(store: stores.Store, part: str, way: Direction, name: str) -> str:
    """The fitted matrix `part`, or else the model's result that lies where it now starts."""
    records = sorted(_records(store).items())
    own = {key: r for key, r in records if r.get("model") == way.model and key in store.groups}
    if any((r.get("input"), r.get("start")) == (part, way.start) for r in own.values()):
        return part
    arrived = {r.get("input"): key for key, r in own.items() if r.get("end") == way.start}
    if len(arrived) == 1:
        return next(iter(arrived.values()))
    stem = "(X_)?" if part == "X" else f"{re.escape(part)}_"
    earlier = [key for key in store.groups if re.fullmatch(f"{stem}{SUFFIX}({AGAIN})*", key)]
    if found := [*arrived.values(), *(earlier if way.reverse else ())]:
        raise InputError(
            f"{name}: holds the earlier result {found[0]!r} beside {part!r}, and nothing "
            "says which of them lies where this model starts. To map that result back, add "
            f"--use {found[0]}; to map the original, add --use {part}."
        )
    return part


def record(store: stores.Store, root: Any, part: str, key: str, way: Direction) -> None:
    """Note in an output's `uns` that `key` was made from `part`, and by which way."""
    new = {"input": part, "model": way.model, "start": way.start, "end": way.end}
    stores.put(root, "uns", RECORDS, {**_records(store), key: new})


def _records(store: stores.Store) -> dict[str, dict[str, str]]:
    return stores.load(store.node("uns").get(RECORDS, {}))
