"""From many domains to one model, by a fit from each to their centre."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from unpaired import maps
from unpaired.checks import coordinates
from unpaired.checks.verdict import Verdict, undecided
from unpaired.core.errors import InputError
from unpaired.core.limits import FEWEST_ROWS
from unpaired.core.settings import unknown
from unpaired.fitting import choice, columns, domains, options, unequal
from unpaired.fitting.choice import Choice
from unpaired.fitting.domains import Member
from unpaired.fitting.fit import fit_inputs
from unpaired.fitting.gathering import describe_layout
from unpaired.fitting.options import DataSettings
from unpaired.fitting.request import Request
from unpaired.formats import Format, Layout, Reading, Selection, matching
from unpaired.model.domain import Domain
from unpaired.model.hub import Hub
from unpaired.model.learning import draw_seed, learn, note_extents, pose
from unpaired.model.model import Model
from unpaired.training.loop import choose_device
from unpaired.transport.barycentre import barycentre
from unpaired.transport.groups import nearest

FITTED_ROWS, ALIGNED_ROWS = 4000, 32_000  # Of each domain, unless `max_rows` is given.
HANDFUL = 50

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Many:
    """Which domains there are: one for each of the `inputs`, or for each value of its column `by`.

    They meet in the domain `to`, or else in a shared space. `keep` spares rows for a test.
    """

    inputs: Mapping[str, Any]
    by: str | None = None
    to: str | None = None
    keep: domains.Keep = None


def fit_many(many: Many, request: Request) -> tuple[Hub, dict[str, Member]]:
    """The model, and the rows that it was fitted on. The request's own inputs are not used."""
    if request.known or request.queries is not None or "probe" in request.settings:
        raise InputError("pairs, queries and probe are for two domains. Give two inputs alone.")
    request = replace(request, seed=draw_seed(request.seed), settings=dict(request.settings))
    members, chosen = _read(many, request)
    aligned = _aligns(chosen)
    request.say(f"Method: {chosen.method}, {chosen.reason}.")
    if not aligned:
        members = {name: m.screened() if len(m) >= HANDFUL else m for name, m in members.items()}
    centre = many.to if many.to is None else str(many.to)
    if centre is None and aligned:  # Rotations keep every shape, so any one space serves as well.
        centre = max(members, key=lambda name: members[name].rows.layout.dimensions)
    if centre is not None and centre not in members:
        raise InputError(f"--to: {unknown('domain', centre, members)}")
    large = {name: member for name, member in members.items() if len(member) >= HANDFUL}
    if small := [name for name in members if name not in large and (aligned or name == centre)]:
        raise InputError(
            f"the domain {small[0]!r} has {len(members[small[0]])} rows, and needs {HANDFUL} to be "
            f"{'aligned. Leave it out' if aligned else 'the centre. Choose another with --to'}."
        )
    target = members[centre] if centre is not None else _barycentre(large or members, request)
    request.say(f"Centre: {'their barycentre' if centre is None else centre}.")
    spokes = {}
    for name, member in members.items():
        if name == centre:
            continue
        if name in large:
            spokes[name] = _spoke(member, target, chosen, request)
        else:
            log.warning("the domain %r has only %d rows, so it is only shifted", name, len(member))
            spokes[name] = _shifted(member, target, request)
        request.say(f"{name}: {len(member)} rows, {spokes[name].method}, {spokes[name].verdict}")
        if found := spokes[name].findings.get("proportions"):
            own = domains.in_own_numbers(found, member)
            spokes[name].findings["proportions"] = {"source": own}
            for line in unequal.describe_side(own, "domain", "centre"):
                request.say(f"  {line}")
    return Hub(spokes, centre, many.by), members


def _read(many: Many, request: Request) -> tuple[dict[str, Member], Choice]:
    """The domains and the method. It takes the settings of files out of the request."""
    settings, seed = request.settings, request.seed or 0
    readings = options.for_each_side(options.take(settings, Reading), request.use, len(many.inputs))
    aside = columns.names_in(request.labels, many.by, request.aside)
    inputs = options.open_inputs(many.inputs, readings, aside)
    domains.refuse_pictures(inputs)
    data = options.take(settings, DataSettings)
    options.refuse_idle(readings[0] | data, inputs)
    chosen = choice.by_request(request.method, settings, inputs, paired=False)
    aligned = chosen is not None and _aligns(chosen)

    def read(*, aligned: bool) -> dict[str, Member]:
        most = DataSettings.parse({"max_rows": ALIGNED_ROWS if aligned else FITTED_ROWS} | data)
        if many.by is not None:
            return domains.read_by(
                inputs[0], layouts[0], many.by, most.max_rows, seed, request.labels
            )
        selection = Selection(scattered=most.max_rows, seed=seed % 2**64)
        return domains.read_inputs(
            dict(zip(many.inputs, inputs)), layouts, selection, request.labels
        )

    layouts = [one.survey() for one in inputs] if aligned else _agreed(inputs)
    members = domains.kept(read(aligned=aligned), many.keep)
    if len(members) < 2:
        raise InputError(f"there is one domain only, {next(iter(members))!r}. Give two or more.")
    request.say(f"Domains: {', '.join(members)}")
    describe_layout(layouts[0], request.say)
    if chosen is None:
        chosen = choice.by_evidence(_compared(members, one_input=many.by is not None), settings)
        if chosen.method == "procrustes":
            members = domains.kept(read(aligned=True), many.keep)
        elif request.labels is not None:
            chosen = choice.with_labels(
                chosen, min(map(len, members.values())), layouts[0].dimensions
            )
    return members, chosen


def _aligns(chosen: Choice) -> bool:
    return issubclass(maps.method(chosen.method, "--method"), maps.Aligner)


def _agreed(inputs: list[Format]) -> list[Layout]:
    """What to fit of each input. Named columns are those that all of them have."""
    if len(inputs) == 1:
        return [inputs[0].survey()]
    pairs = [matching.agree(inputs[0], other, shared=True) for other in inputs[1:]]
    first = pairs[0][0]
    if all(own.columns == first.columns for own, _ in pairs):
        return [first, *(other for _, other in pairs)]
    kept = set.intersection(*(set(own.columns) for own, _ in pairs))
    common = [name for name in first.columns if name in kept]
    return [one.adopt(Layout(dimensions=len(common), columns=common)) for one in inputs]


def _compared(members: dict[str, Member], *, one_input: bool) -> coordinates.Coordinates:
    """What most domains show of their coordinates, beside those of the largest."""
    largest, *others = sorted(members.values(), key=len, reverse=True)
    if one_input and largest.rows.layout.dimensions < coordinates.WIDE:
        return coordinates.Coordinates(True, True, "the domains are rows of one input", 1.0)
    found = [
        coordinates.compare(
            _encoded(largest),
            _encoded(other),
            [m.rows.layout.columns if m.rows.layout.named else [] for m in (largest, other)],
        )
        for other in others
    ]
    if len({member.rows.layout.dimensions for member in members.values()}) > 1:
        return next(one for one in found if not one.shared and one.clear)
    shared = 2 * sum(one.shared for one in found) >= len(found)
    return max((one for one in found if one.shared == shared), key=lambda one: one.clear)


def _encoded(member: Member) -> torch.Tensor:
    return Domain().encode(member.sample.rows, member.rows.name, member.sample.place)


def _barycentre(members: dict[str, Member], request: Request) -> Member:
    widths = {name: member.rows.layout.dimensions for name, member in members.items()}
    if len(set(widths.values())) > 1:
        raise InputError(f"the domains' dimensions differ: {widths}. Use --method procrustes.")
    if min(map(len, members.values())) < FEWEST_ROWS:
        raise InputError(
            f"no domain has {HANDFUL} rows, and some have under {FEWEST_ROWS}. Give more."
        )
    rows, origins = barycentre(
        [_encoded(member) for member in members.values()],
        balanced=request.balanced or (request.balanced is None and request.labels is None),
        each_column=bool(request.settings.get("standardise")),
    )
    labels = domains.pooled_labels(list(members.values()), origins.numpy())
    return next(iter(members.values())).moved(rows.numpy(), labels, "the barycentre")


def _spoke(member: Member, target: Member, chosen: Choice, request: Request) -> Model:
    own = replace(
        request,
        source=member.rows,
        target=target.rows,
        method=chosen.method,
        use=None,
        say=log.debug,
        labels=domains.labels_for(member, target),
        coordinates=chosen.coordinates,
    )
    return fit_inputs(own).model


def _shifted(member: Member, target: Member, request: Request) -> Model:
    """A shift, which is the smaller the more of it chance could explain."""
    x, y = _encoded(member), _encoded(target)
    y = y.to(x)
    shift = y.mean(0) - x.mean(0)
    noise = float(y.var(0).sum()) / len(x)
    if request.balanced is not True:  # So few rows may all be of one group.
        shift = torch.zeros_like(shift)
        for _ in range(3):
            gaps = y[nearest(x + shift - y.mean(0), y - y.mean(0), 15)].mean(1) - x
            shift = gaps.mean(0)
        noise = float(gaps.var(0).sum()) / len(x) if len(x) > 1 else noise
    shift *= max(0.0, 1 - noise / max(float(shift.square().sum()), 1e-30))
    ends = (Domain(layout=side.rows.layout, reading=side.rows.reading) for side in (member, target))
    mapping, device = maps.method("mean_shift")(), choose_device(request.device)
    model = Model(mapping, (next(ends), next(ends)), device=device, keeps_form=True)
    learn(model, pose(model, y - shift, y))
    note_extents(model, torch.cat([x, y - shift]), y)
    sentence = f"{len(x)} rows are too few to fit or to check, so they are only shifted. Give more."
    model.assessment = Verdict([undecided("rows", len(x), HANDFUL, sentence)])
    return model


def centre_rows(hub: Hub, members: Mapping[str, Member]) -> dict[str, np.ndarray]:
    """Each domain's rows at the centre."""
    return {name: hub.route(name, None)(member.sample) for name, member in members.items()}
