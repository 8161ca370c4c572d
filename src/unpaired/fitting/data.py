"""The rows that a fit works on, and all else that is known of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, Self, cast

import numpy as np
import torch
from torch import Tensor

from unpaired.autoencoder.model import Autoencoder
from unpaired.checks.case import Case
from unpaired.checks.coordinates import Coordinates
from unpaired.checks.verdict import Verdict
from unpaired.fitting import columns
from unpaired.fitting.pairs import spellings
from unpaired.formats import Format, Layout, Reading, Sample
from unpaired.formats.arrays import Array
from unpaired.formats.columns import Column
from unpaired.maps import Map
from unpaired.model.coders import Plain
from unpaired.model.domain import Domain, Link, array_place
from unpaired.model.model import Model
from unpaired.problem import SIDES, Problem
from unpaired.transport.plugins import OwnCost


class Part(IntEnum):
    """What a row or a pair is for: training, stopping early, picking a method, or the checks."""

    TRAIN = 0
    STOP = 1
    PICK = 2
    CHECK = 3


@dataclass
class Side:
    """One domain's rows, which the steps of a fit filter, order and encode in place.

    Attributes:
        title: what messages call it.
        ranked: whether the rows are the leading words of a longer list.
        labels, attribute: each row's class, and what the cost `probe` should leave free.
        conditions: the columns whose effect must survive the map, by their names.
        codes: the rows as the map takes them.
        parts: each row's `Part`.
        left_out: (2, d), whether a row was dropped for a number far below or above each column.
        notes: sentences on such rows, for the verdict.
    """

    name: str
    title: str
    input: Format
    domain: Domain
    sample: Sample
    ranked: bool = False
    labels: Column | None = None
    attribute: Column | None = None
    conditions: dict[str, Column] = field(default_factory=dict)
    codes: Tensor = field(default_factory=lambda: torch.empty(0))
    parts: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    left_out: Tensor | None = None
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of_codes(cls, name: str, domain: Domain, codes: Tensor, **known: Any) -> Self:
        """(n, d) rows that are encoded already."""
        count = len(codes)
        sample = Sample(cast(np.ndarray, codes), np.arange(count), count, array_place(name))
        return cls(name, name, Array(codes, Reading(), name), domain, sample, codes=codes, **known)

    @property
    def layout(self) -> Layout:
        return self.domain.layout

    def __len__(self) -> int:
        return len(self.sample.taken)

    def numbers(self) -> Tensor:
        """The rows that were read, with no coder. A cell that is no measurement is refused."""
        plain = Domain(extent=self.domain.extent)
        return plain.encode(self.sample.rows, self.title, self.sample.place)

    def take(self, positions: np.ndarray) -> None:
        """Keep the rows at these positions, in this order."""
        if np.array_equal(positions, np.arange(len(self))):
            return
        self.sample = self.sample.part(positions)
        self.labels, self.attribute = (c and c.at(positions) for c in (self.labels, self.attribute))
        self.conditions = {name: column.at(positions) for name, column in self.conditions.items()}
        if len(self.codes):
            self.codes = self.codes[positions]


@dataclass
class Data:
    """What `solve` is given.

    Attributes:
        candidates: unfitted maps in one space, the simplest first.
        least_change: whether they are those of `fitting.least_change`, which picks among them.
        snap: whether outputs are held to the values that their columns take.
        centre: the name of the side in which the others meet, or None for their barycentre.
        pairs: for two sides, (k, 2) positions of known partners.
        autoencoder: for pictures, one that is trained, or else the settings for training one.
        coordinates: what the rows showed, if the candidates were chosen by that.
    """

    sides: list[Side]
    candidates: list[Map[Any]]
    centre: str | None = SIDES[1]
    two_sided: bool = True
    by: str | list[str] | None = None
    pairs: np.ndarray | None = None
    queries: Tensor | None = None
    cost: OwnCost | None = None
    balanced: bool | None = None
    autoencoder: Autoencoder | dict[str, Any] = field(default_factory=dict)
    coordinates: Coordinates | None = None
    keeps_form: bool = False
    least_change: bool = False
    snap: bool = False


@dataclass(frozen=True)
class Outcome:
    """A model, and the rows on which it was fitted or scored.

    Attributes:
        cases: what the checks were given, by the name of each link.
        summary: after an evaluation, what `unpaired.evaluate` returns.
    """

    model: Model
    sides: list[Side]
    cases: dict[str, Case]
    verdict: Verdict
    summary: dict[str, Any] = field(default_factory=dict)


def problem_of(sides: Sequence[Side], device: torch.device, **known: Any) -> Problem:
    """The problem between two encoded sides. `known` are other fields of a `Problem`."""
    source, target = sides
    for name in ("labels", "attribute"):
        if numbers := columns.class_numbers([getattr(side, name) for side in sides]):
            known[name] = tuple(torch.from_numpy(own).to(device) for own in numbers)
    if source.ranked and target.ranked and (words := spellings(source.sample, target.sample)):
        known["spellings"] = tuple(own.to(device) for own in words)
    for name in ("pairs", "queries"):
        if known.get(name) is not None:
            known[name] = torch.as_tensor(known[name]).to(device)
    coder = source.domain.coder
    view = None if isinstance(coder, Plain) else coder.render
    x, y = source.codes.to(device), target.codes.to(device)
    return Problem(x, y, view=view, pictures=source.domain.pictures, **known)


def case_of(link: Link, sides: Sequence[Side], problem: Problem, seed: int, **known: Any) -> Case:
    """What the checks are told about a link and two sides. `known` are other fields of a `Case`."""
    return Case(
        link.map,
        problem,
        link.findings,
        [side.layout for side in sides],
        [side.sample.rows for side in sides],
        ranked=any(side.ranked for side in sides),
        classes=columns.class_names([side.labels for side in sides]),
        seed=seed,
        earlier=link.verdict,
        snap=None if sides[0].conditions else sides[0].domain.values,
        **known,
    )
