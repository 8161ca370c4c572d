"""Where many domains meet: in one of them, or in their barycentre."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from unpaired.checks.verdict import Verdict, undecided
from unpaired.core.console import announce, warn
from unpaired.core.errors import InputError
from unpaired.core.limits import FEWEST_ROWS
from unpaired.core.settings import unknown
from unpaired.fitting.data import Data, Part, Side
from unpaired.fitting.training import Context, train
from unpaired.formats.columns import Column, find_value, shared_values
from unpaired.maps.mean_shift import MeanShift
from unpaired.model.domain import Domain, Link
from unpaired.model.extent import Extent
from unpaired.problem import Problem
from unpaired.spaces import Space
from unpaired.transport.barycentre import barycentre
from unpaired.transport.groups import nearest

HANDFUL = 50  # A domain with fewer rows is only shifted.


def choose(sides: Sequence[Side], to: Any, space: Space) -> str | None:
    """The name of the domain in which the others meet, or None for their barycentre."""
    names, name = [side.name for side in sides], None
    if to is not None and (name := find_value(to, names)) is None:
        raise InputError(f"--to: {unknown('domain', str(to), names)}")
    if to is None and not space.shared:  # Rotations keep every shape, so any one space serves.
        name = max(sides, key=lambda side: side.layout.dimensions).name
    for side in sides:
        if len(side) < HANDFUL and (side.name == name or not space.shared):
            cure = (
                "the centre. Choose another with --to" if space.shared else "aligned. Leave it out"
            )
            raise InputError(
                f"the domain {side.name!r} has {len(side)} rows, and needs {HANDFUL} to be {cure}."
            )
    announce(f"Centre: {'their barycentre' if name is None else name}.")
    return name


def barycentre_of(data: Data) -> Side:
    """Rows that stand for the barycentre of the rows that are trained on."""
    sides = [side for side in data.sides if len(side) >= HANDFUL] or data.sides
    widths = {side.name: side.layout.dimensions for side in data.sides}
    if len(set(widths.values())) > 1:
        raise InputError(f"the domains' dimensions differ: {widths}. Use --method procrustes.")
    if min(map(len, sides)) < FEWEST_ROWS:
        raise InputError(
            f"no domain has {HANDFUL} rows, and some have under {FEWEST_ROWS}. Give more."
        )
    trained = [side.parts <= Part.STOP for side in sides]
    rows, origins = barycentre(
        [side.codes[torch.from_numpy(own)] for side, own in zip(sides, trained)],
        balanced=data.balanced or (data.balanced is None and sides[0].labels is None),
        each_column=bool(getattr(data.candidates[0].requested, "standardise", False)),
    )
    return of_rows(sides, rows, np.flatnonzero(np.concatenate(trained))[origins.cpu().numpy()])


def of_rows(sides: Sequence[Side], rows: Tensor, origins: np.ndarray) -> Side:
    """The barycentre as a side. Its `rows` began at these positions among all the sides' rows."""
    domain = Domain(layout=sides[0].layout, reading=sides[0].domain.reading)
    return pooled("the barycentre", domain, sides, rows, origins)


def pooled(
    name: str, domain: Domain, sides: Sequence[Side], rows: Tensor, origins: np.ndarray
) -> Side:
    """A side of `rows`, labelled as those at the positions `origins` among all the sides' rows."""
    side = Side.of_codes(name, domain, rows, ranked=sides[0].ranked)
    if labels := [other.labels for other in sides if other.labels]:
        values = shared_values(labels)
        codes = np.concatenate([column.positions_in(values) for column in labels])
        side.labels = Column(codes[origins], values)
    return side


def shifted(side: Side, target: Side, data: Data, context: Context) -> Link:
    """For a handful of rows: a shift, which is the smaller the more of it chance could explain."""
    warn(f"the domain {side.name!r} has only {len(side)} rows, so it is only shifted")
    x, y = side.codes, target.codes.to(side.codes)
    shift, noise = y.mean(0) - x.mean(0), float(y.var(0).sum()) / len(x)
    if data.balanced is not True:  # So few rows may all be of one group.
        shift = torch.zeros_like(shift)
        for _ in range(3):
            gaps = y[nearest(x + shift - y.mean(0), y - y.mean(0), 15)].mean(1) - x
            shift = gaps.mean(0)
        noise = float(gaps.var(0).sum()) / len(x) if len(x) > 1 else noise
    shift *= max(0.0, 1 - noise / max(float(shift.square().sum()), 1e-30))
    extent = Extent.of(torch.cat([x, y - shift]), measurements=True, left_out=side.left_out)
    domains = replace(side.domain, extent=extent), target.domain
    problem = Problem((y - shift).to(context.device), y.to(context.device))
    sentence = f"{len(x)} rows are too few to fit or to check, so they are only shifted. Give more."
    verdict = Verdict([undecided("rows", len(x), HANDFUL, sentence)])
    return replace(train(MeanShift(), problem, domains, context), verdict=verdict)
