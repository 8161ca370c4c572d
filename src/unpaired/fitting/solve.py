"""The one way to a model: read, split, encode, fit each candidate, score, pick and check."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from unpaired.autoencoder.model import Autoencoder
from unpaired.checks.case import Case
from unpaired.core.console import announce, warn
from unpaired.fitting import centre, conditions, least_change, unequal
from unpaired.fitting.data import Data, Outcome, Part, Side, case_of, problem_of
from unpaired.fitting.least_change import Fitted
from unpaired.fitting.loading import load_data
from unpaired.fitting.picking import pick
from unpaired.fitting.request import Request
from unpaired.fitting.split import split, split_side
from unpaired.fitting.training import Context, pretrain, train
from unpaired.formats.compressed import stem
from unpaired.model.domain import Link
from unpaired.model.extent import Extent
from unpaired.model.model import Model
from unpaired.model.values import Values
from unpaired.problem import Problem
from unpaired.spaces import Space, space_of
from unpaired.transport import plugins

RANGE_NUMBERS = 2**20  # That are mapped, to warn of outputs beyond the target's limits.


@torch.inference_mode(False)
def fit(request: Request, context: Context) -> Outcome:
    """Read the request's inputs, and solve."""
    return solve(load_data(request, context), context)


@torch.inference_mode(False)
def solve(data: Data, context: Context, *, hold_out: bool = True, check: bool = True) -> Outcome:
    """Fit a map from each of the data's sides to their centre.

    Args:
        hold_out: whether some rows and pairs are kept for the checks, if there are enough.
        check: whether the model gets a verdict.
    """
    space, random = space_of(data.candidates[0]), np.random.default_rng(context.seed % 2**64)
    if data.cost is None and ":" in (name := getattr(data.candidates[-1].requested, "cost", "")):
        data.cost = plugins.OwnCost(plugins.find(name, "--cost"), data.sides[0].codes.device)
    pair_parts = split(data, random, hold_out=hold_out)
    _encode(data, space, context)
    conditions.even_out(data.sides)
    target = next((side for side in data.sides if side.name == data.centre), None)
    large = sum(len(side) >= centre.HANDFUL for side in data.sides)
    fitted = dict[str, Fitted]()
    if data.least_change and (data.two_sided or large > 1):
        target, fitted = least_change.fit(data, context)
    elif data.least_change:  # The one large domain has nothing to be compared with.
        data.candidates = data.candidates[:1]
    if target is None:
        target = centre.barycentre_of(data)
        split_side(target, data, random, hold_out=hold_out)
    if data.centre is None:
        _note_extent(target, space)
    links, cases = dict[str, Link](), dict[str, Case]()
    for side in data.sides:
        if side is target:
            continue
        if not data.two_sided and len(side) < centre.HANDFUL:
            link = centre.shifted(side, target, data, context)
        else:
            own = fitted.get(side.name) or _fit_link((side, target), data, pair_parts, context)
            link = replace(own.link, domains=(side.domain, target.domain))
            link, case = _described(replace(own, link=link), side, data, pair_parts, context)
            link = _checked(link, case, (side, own.target), data) if check else link
            cases[side.name] = case
        links[side.name] = link
        if check:
            _announce(side, link, two_sided=data.two_sided)
    model = Model(
        links,
        context.device,
        context.seed,
        centre=data.centre,
        by=data.by,
        two_sided=data.two_sided,
        keeps_form=data.keeps_form,
        cost=data.cost,
        checkpoints=context.folders,
    )
    if check and space.keeps_units and target.domain.plain:
        _warn_of_range(model, [side for side in data.sides if side is not target])
    return Outcome(model, data.sides, cases, model.assessment)


def _encode(data: Data, space: Space, context: Context) -> None:
    """Give each side its codes. An autoencoder sees only the rows that are trained on."""
    sides = [side for side in data.sides if not len(side.codes)]
    if sides and sides[0].domain.pictures and space.coded:
        if not isinstance(coder := data.autoencoder, Autoencoder):
            trained = (side.sample.rows[_positions(side.parts <= Part.STOP)] for side in sides)
            coder = pretrain(np.concatenate(list(trained)), coder, context)
        for side in sides:
            side.domain = replace(side.domain, coder=coder)
    for side in sides:
        side.codes = space.load(
            side.input, side.layout, side.sample, side.domain.encode, context.seed
        )
    if space.coded:
        for side in data.sides:
            _note_extent(side, space)
    if data.snap:
        extents = [side.domain.extent for side in data.sides if side.domain.extent]
        values = Values.of([side.codes for side in data.sides], extents)
        for side in data.sides:
            side.domain = replace(side.domain, values=values)


def _note_extent(side: Side, space: Space) -> None:
    measurements = side.domain.plain and space.keeps_units
    extent = Extent.of(space.project(side.codes), measurements=measurements, left_out=side.left_out)
    layout = side.layout.replace(dimensions=0 if side.domain.pictures else side.codes.shape[1])
    side.domain = replace(side.domain, layout=layout, extent=extent)


def _whole(sides: Sequence[Side], data: Data, context: Context) -> Problem:
    stops = tuple(torch.from_numpy(side.parts == Part.STOP).to(context.device) for side in sides)
    known = {"cost": data.cost, "balanced": data.balanced, "queries": data.queries}
    return problem_of(sides, context.device, pairs=data.pairs, validation=stops, **known)


def _fit_link(
    sides: tuple[Side, Side], data: Data, pair_parts: np.ndarray, context: Context
) -> Fitted:
    """Fit the best candidate to all that is not held out."""
    domains, whole = (sides[0].domain, sides[1].domain), _whole(sides, data, context)

    def problem(*parts: Part) -> Problem:
        i, j = (_positions(np.isin(side.parts, parts)) for side in sides)
        listed = torch.from_numpy(np.isin(pair_parts, parts))
        return whole.among(i, j, None if whole.pairs is None else whole.pairs[listed])

    candidate, findings = data.candidates[0], dict[str, Any]()
    if len(data.candidates) > 1:
        trained = problem(Part.TRAIN, Part.STOP)
        rivals = [train(mapping, trained, domains, context) for mapping in data.candidates]
        unseen = problem(Part.PICK)
        if whole.pairs is not None and (pair_parts == Part.PICK).any():
            unseen = replace(whole, pairs=whole.pairs[pair_parts == Part.PICK])
        number, findings["candidates"] = pick(rivals, unseen)
        candidate = data.candidates[number]
    link = train(candidate, problem(Part.TRAIN, Part.STOP, Part.PICK), domains, context)
    return Fitted(replace(link, findings=link.findings | findings), sides[1], None)


def _described(
    fitted: Fitted, side: Side, data: Data, pair_parts: np.ndarray, context: Context
) -> tuple[Link, Case]:
    """The link with notes on what it was fitted to, and what the checks are told of it."""
    link, sides = fitted.link, (side, fitted.target)
    whole, findings = _whole(sides, data, context), dict[str, Any]()
    held = [np.flatnonzero(side.parts == Part.CHECK) for side in sides]
    fresh = pair_parts == Part.CHECK
    findings["fitted_rows"] = [len(side) - len(own) for side, own in zip(sides, held)]
    findings |= {"held_rows": list(map(len, held)), "held_pairs": int(fresh.sum())}
    findings |= {} if data.balanced is None else {"balanced": data.balanced}
    findings |= {} if whole.labels is None else {"labels": True}
    findings |= {"keep": list(side.conditions)} if side.conditions else {}
    names = [stem(side.input.path) for side in sides if side.input.path]
    findings |= {"names": names} if data.two_sided and len(set(names)) == 2 else {}
    link = replace(link, findings=link.findings | findings)
    if whole.pairs is not None and fresh.any():
        whole = replace(whole, pairs=whole.pairs[fresh])
    seen = {"held": held, "pairs_fitted": not fresh.any(), "coordinates": data.coordinates}
    seen |= {"known_shares": fitted.shares, "domains": len(data.sides) - (data.centre is not None)}
    whole = replace(whole, queries=None, balanced=link.findings.get("balanced"))
    return link, case_of(link, sides, whole, context.seed, **seen)


def _positions(kept: np.ndarray) -> Tensor | slice:
    """Where `kept` is true: as a slice if that is the front, which spares a copy of the rows."""
    count = int(kept.sum())
    return slice(count) if kept[:count].all() else torch.from_numpy(np.flatnonzero(kept))


def _checked(link: Link, case: Case, sides: Sequence[Side], data: Data) -> Link:
    space = space_of(link.map)
    if data.keeps_form:
        for warning in space.warnings(case):
            warn(warning if data.two_sided else f"{sides[0].title}: {warning}")
    verdict = space.examine(case, list(dict.fromkeys(n for side in sides for n in side.notes)))
    found = unequal.proportions(case, sides if data.two_sided else sides[:1])
    findings = link.findings | ({"proportions": found} if found else {})
    return replace(link, verdict=verdict, findings=findings)


def _announce(side: Side, link: Link, *, two_sided: bool) -> None:
    if two_sided:
        values = link.map.settings.model_dump(exclude_none=True, exclude={"weights"})
        announce("Settings: " + " ".join(f"{key}={value}" for key, value in values.items()))
    else:
        held = link.findings.get("held_rows", [0])[0]
        spared = f" ({held} were kept for the checks)" if held else ""
        announce(f"{side.name}: {len(side)} rows, {link.map.name}, {link.verdict.answer}{spared}")
    found = link.findings.get("proportions", {})
    for line in (*unequal.describe(found), *unequal.describe_strays(side)):
        announce(line)


def _warn_of_range(model: Model, sides: Sequence[Side]) -> None:
    for side in sides:
        some = np.arange(0, len(side), side.codes.numel() // RANGE_NUMBERS + 1)
        route = model.route(side.name, model.centre)
        route.move(side.codes[some], side.sample.part(some).place)
        route.warn(side.title)
