"""The keys of results, and the record in `uns` of the domain that each one lies in."""

import re
from typing import Any

from unpaired.core.errors import InputError
from unpaired.formats.annotated import stores
from unpaired.formats.base import Direction

SUFFIX = "unpaired"
RECORDS = "unpaired_results"


class Results:
    """The earlier results in the input `name`, as seen by a model that goes in `direction`."""

    def __init__(self, store: stores.Store, direction: Direction | None, name: str) -> None:
        self.keys, self.direction, self.name = list(store.groups), direction, name
        self.records = dict(stores.load(store.node("uns").get(RECORDS, {})))
        self.resumed = ""  # The result that stands in for the fitted matrix, if one does.
        self.own = {
            key: record
            for key, record in sorted(self.records.items())
            if direction and record.get("model") == direction.model and key in self.keys
        }

    def starting_key(self, part: str) -> str:
        """The fitted matrix `part`, or else the model's result that lies where it now starts."""
        if (way := self.direction) is None:
            return part
        if any((r.get("input"), r.get("start")) == (part, way.start) for r in self.own.values()):
            return part
        arrived = {r.get("input"): key for key, r in self.own.items() if r.get("end") == way.start}
        if len(arrived) == 1:
            (self.resumed,) = arrived.values()
            return self.resumed
        stem = "(X_)?" if part == "X" else f"{re.escape(part)}_"
        earlier = [key for key in self.keys if re.fullmatch(f"{stem}{SUFFIX}(_again)*", key)]
        if found := [*arrived.values(), *(earlier if way.reverse else ())]:
            raise InputError(
                f"{self.name}: holds the earlier result {found[0]!r} beside {part!r}, and nothing "
                "says which of them lies where this model starts. To map that result back, add "
                f"--use {found[0]}; to map the original, add --use {part}."
            )
        return part

    def new_key(self, part: str, group: str) -> str:
        """Where in `layers` or `obsm` the result for the matrix `part` goes."""
        key = SUFFIX if (group, part) == ("layers", "X") else f"{part}_{SUFFIX}"
        key = part if part == self.resumed else key
        while key in self.keys:
            key += "_again"
        return key

    def record(self, root: Any, key: str, part: str) -> None:
        """Note in the output's `uns` that `key` was made from `part`, and by which way."""
        if way := self.direction:
            record = {"input": part, "model": way.model, "start": way.start, "end": way.end}
            stores.put(root, "uns", RECORDS, self.records | {key: record})
