"""A model of many domains: a map from each to one centre, and the routes that follow."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from unpaired.checks.verdict import Check, Verdict
from unpaired.core.errors import InputError
from unpaired.core.settings import unknown
from unpaired.formats import Direction, Format, Journey, Sample
from unpaired.formats.columns import EMPTY
from unpaired.formats.compressed import stem
from unpaired.maps import Aligner
from unpaired.model import record
from unpaired.model.domain import Domain
from unpaired.model.model import Model
from unpaired.model.outputs import rewritten
from unpaired.model.passage import Passage


@dataclass(frozen=True)
class Route:
    """From one domain to another, through the centre. One to itself has no legs."""

    start: Domain
    end: Domain
    legs: list[Passage]
    directions: bool
    time: float = 1.0

    def __call__(self, block: Sample) -> np.ndarray:
        rows = moved = self.start.encode(block.rows, "input", block.place)
        for leg in self.legs:
            moved = leg.carry(moved, block.place)
        if self.directions:
            return functional.normalize(moved.float()).cpu().numpy()
        return torch.lerp(rows, moved.cpu(), self.time).numpy()


class Hub:
    """Maps between any two of several domains.

    Attributes:
        spokes: for each domain but the centre, the model that takes it there.
        centre: the name of the domain in which they meet, or None for their barycentre.
        by: the column that gives each row's domain, if one did.
    """

    def __init__(self, spokes: dict[str, Model], centre: str | None, by: str | None) -> None:
        self.spokes, self.centre, self.by = spokes, centre, by

    @property
    def names(self) -> list[str]:
        """The domains."""
        return [*self.spokes, *([] if self.centre is None else [self.centre])]

    @property
    def method(self) -> str:
        """The method of most of the maps."""
        methods = [spoke.method for spoke in self.spokes.values()]
        return max(methods, key=methods.count)

    @property
    def assessment(self) -> Verdict:
        return joined({name: spoke.assessment for name, spoke in self.spokes.items()})

    @property
    def verdict(self) -> str:
        """The worst of the maps' verdicts."""
        return self.assessment.answer

    @property
    def reliable(self) -> bool:
        """Whether every map is `reliable`."""
        return self.verdict == "reliable"

    @property
    def checks(self) -> list[Check]:
        """Each check, for the domain that does worst in it."""
        return self.assessment.checks

    def transform(
        self,
        data: Any,
        *,
        source: str | None = None,
        to: str | None = None,
        time: float = 1.0,
        clip: bool = False,
    ) -> Any:
        """Map rows of the domain `source` to the domain `to`, or else to the centre.

        If the model was fitted with `by`, each row's domain is read from that column by default.
        """
        return self.rewrite(data, None, (source, to), time=time, clip=clip)

    def inverse_transform(
        self, data: Any, *, source: str | None = None, to: str | None = None, clip: bool = False
    ) -> Any:
        """Undo `transform` with the same `source` and `to`."""
        return self.rewrite(data, None, (source, to), reverse=True, clip=clip)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file, which `unpaired.load` reads."""
        record.write_hub(Path(path), self)

    def side(self, name: str | None) -> tuple[Model, int]:
        """A model that has this domain, or the centre, and as which of its sides."""
        if name is None or name == self.centre:
            return next(iter(self.spokes.values())), 1
        if name not in self.spokes:
            raise InputError(unknown("domain", name, self.names))
        return self.spokes[name], 0

    def route(
        self, start: str | None, end: str | None, *, time: float = 1.0, clip: bool = False
    ) -> Route:
        """The way between two domains. None is the centre."""
        (first, here), (last, there) = self.side(start), self.side(end)
        first.map.check_time(time)
        ways = [
            (model, back) for model, side, back in ((first, here, 0), (last, there, 1)) if not side
        ]
        legs = [
            Passage(
                model.map, model.domains, reverse=bool(back), clip=clip and model is ways[-1][0]
            )
            for model, back in (ways if start != end else ())
        ]
        directions = isinstance(first.map, Aligner)
        return Route(first.domains[here], last.domains[there], legs, directions, time)

    def rewrite(
        self,
        data: Any,
        output: Path | None,
        ends: tuple[str | None, str | None],
        *,
        reverse: bool = False,
        time: float = 1.0,
        clip: bool = False,
        changes: Mapping[str, Any] | None = None,
    ) -> Any:
        """Map a whole input between the `ends`. A column or its name may give the first."""
        source, to = (end if end is None else str(end) for end in ends)
        if source is None and self.by is None:
            source = stem(Path(data)) if isinstance(data, str | PathLike) else None
            if source not in self.names:
                raise InputError(
                    "say which domain the input is of, with --from (in Python, source=): "
                    f"{', '.join(self.names)}."
                )
        model, side = self.side(to if reverse else source)
        stops = source or "each row's own domain", to or self.centre or "the barycentre"
        start, end = stops[:: -1 if reverse else 1]
        end = end if time == 1 else f"{time} of the way to {end}"
        direction = Direction(self.spokes[min(self.spokes)].digest, start, end, reverse)
        given, layout = model.open(data, side, changes, direction)
        names = self.names if source is None else [source]
        routes = [
            self.route(*(name, to)[:: -1 if reverse else 1], time=time, clip=clip) for name in names
        ]
        owners = None if source is not None else self.owners(given)

        def move(block: Sample) -> np.ndarray:
            if owners is None:
                return routes[0](block)
            own = owners[block.taken]
            parts = [np.flatnonzero(own == number) for number in np.unique(own)]
            moved = np.concatenate([routes[own[rows[0]]](block.part(rows)) for rows in parts])
            return moved[np.concatenate(parts).argsort()]

        result = rewritten(given, Journey(layout, routes[0].end.layout, move), output)
        for name, route in zip(names, routes):
            for leg in route.legs:
                leg.warn(f"{given.name}, domain {name}")
        return result

    def owners(self, given: Format) -> np.ndarray:
        """Each row's position among the `names`, by the column `by`."""
        if self.by is None or (name := given.find_column(self.by)) is None:
            raise InputError(
                f"{given.name}: no column {self.by!r}, which gives each row's domain. Add it, or "
                "name one domain for all rows with --from (in Python, source=)."
            )
        column = given.column(name)
        owners = column.positions_in(self.names)
        for row in np.flatnonzero(owners == EMPTY)[:1]:
            value = [*column.values, ""][column.codes[row]]
            raise InputError(
                f"{given.name}, row {row} (from 0), column {name!r}: "
                f"{unknown('domain', value, self.names)}. A new domain needs a new fit."
            )
        return owners

    def __repr__(self) -> str:
        return f"Hub(method={self.method!r}, names={self.names}, centre={self.centre!r})"


def joined(verdicts: Mapping[str, Verdict]) -> Verdict:
    """One verdict on several maps. Each check is that of the domain which does worst in it."""
    checks: dict[str, list[tuple[str, Check]]] = {}
    for name, verdict in verdicts.items():
        for check in verdict.checks:
            checks.setdefault(check.name, []).append((name, check))
    worst = []
    for found in checks.values():
        _, check = max(found, key=lambda entry: _badness(entry[1]))
        if check.answer != "pass":
            names = ", ".join(repr(name) for name, own in found if own.answer == check.answer)
            check = replace(check, sentence=f"Domain {names}: {check.sentence}")
        worst.append(check)
    uncovered = (sentence for verdict in verdicts.values() for sentence in verdict.uncovered)
    return Verdict(worst, list(dict.fromkeys(uncovered)))


def _badness(check: Check) -> tuple[int, float]:
    distance = abs(check.figure - check.threshold)
    rank = ("pass", "unknown", "fail").index(check.answer)
    return rank, distance if rank else -distance
