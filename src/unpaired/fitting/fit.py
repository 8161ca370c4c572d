"""From two inputs to a model. The command, Python and the pipeline all come this way."""

import logging
from dataclasses import dataclass, replace
from typing import cast

import torch

from unpaired.checks.case import Case
from unpaired.checks.examination import examine
from unpaired.checks.photographs import Comparison
from unpaired.fitting import holding, photographs, pictures, unequal
from unpaired.fitting.evaluating import case_of, encoded
from unpaired.fitting.gathering import Gathering
from unpaired.fitting.request import Request
from unpaired.fitting.rows import Side
from unpaired.formats.compressed import stem
from unpaired.maps import Aligner
from unpaired.maps.pixels import PixelMap
from unpaired.model.coders import Coder, Plain
from unpaired.model.domain import Domain
from unpaired.model.estimator import Keywords
from unpaired.model.learning import draw_seed, learn, note_extents, pose
from unpaired.model.model import Model
from unpaired.model.passage import Passage
from unpaired.training.loop import Run, choose_device
from unpaired.transport.frames import equally_long

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fitted:
    """A model, with the rows that it was fitted and checked on."""

    model: Model
    sides: list[Side]
    case: Case | Comparison


def fit_inputs(request: Request) -> Fitted:
    """Read, choose, encode, fit and check."""
    keywords = Keywords.parse({"seed": request.seed, "device": request.device})
    with torch.inference_mode(False):
        given = Gathering(request, draw_seed(keywords.seed), choose_device(keywords.device))
        if isinstance(given.map, PixelMap):
            return Fitted(*photographs.fit(given))
        model, sides = _unfitted(given), given.sides
        x, y = encoded(model, sides)
        _warn_before_fitting(model, sides, x, y)
        split = holding.split(model.map, sides, (x, y), given.pairs, given.seed)
        model.findings = {"balanced": request.balanced}
        labels, attribute = (
            both and [own[order] for own, order in zip(both, split.order)]
            for both in (given.labels, given.attribute)
        )
        with split.fitted(x, y) as (a, b):
            problem = pose(
                model, a, b, split.pairs, labels=labels, attribute=attribute, queries=given.queries
            )
            learn(model, problem, request.checkpoints)
        note_extents(model, x, y)
        names = [stem(side.input.path) for side in sides if side.input.path]
        model.findings |= {"names": names} if len(set(names)) == 2 else {}
        values = model.settings.model_dump(exclude_none=True, exclude={"weights"})
        request.say("Settings: " + " ".join(f"{key}={value}" for key, value in values.items()))

        fresh = split.held_pairs is not None
        pairs = split.held_pairs if fresh else given.pairs
        case = replace(
            case_of(model, sides, pose(model, x, y, pairs, labels=given.labels), given.classes),
            held=split.held,
            pairs_fitted=not fresh,
            coordinates=request.coordinates or given.choice.coordinates,
            uncovered=given.uncovered,
        )
        model.assessment = examine(case)
        if found := unequal.proportions(case, sides):
            model.findings["proportions"] = found
            for line in unequal.describe(found):
                request.say(line)
        _warn_of_range(model, sides[0], x)
        _warn_of_lengths(model, sides[1], y)
    return Fitted(model, sides, case)


def _unfitted(given: Gathering) -> Model:
    """The model with its coder, which for pictures is trained here."""
    request, coder = given.request, cast(Coder, Plain())
    if given.sides[0].input.holds_pictures:
        coder = request.autoencoder or pictures.pretrain(
            pictures.joined(given.sides),
            given.data.autoencoder,
            Run(given.seed, given.device, request.checkpoints),
            given.seed,
            request.say,
        )
    a, b = (Domain(coder, side.layout, side.input.reading) for side in given.sides)
    model = Model(given.map, (a, b), seed=given.seed, device=given.device, keeps_form=True)
    model.cost = given.cost
    if isinstance(request.source, torch.Tensor):
        model.home = request.source.device
    return model


def _warn_before_fitting(model: Model, sides: list[Side], x: torch.Tensor, y: torch.Tensor) -> None:
    if isinstance(model.map, Aligner):
        for side, rows in zip(sides, (x, y)):
            if zeros := int((~rows.any(1)).sum()):
                log.warning("%s: %d all-zero rows are left out", side.input.name, zeros)
    elif not model.domains[0].pictures and not model.settings.standardise:
        spreads = x[:: len(x) // 2000 + 1].std(0)
        spreads = spreads[spreads > 0]
        if len(spreads) and spreads.max() > 100 * spreads.min():
            log.warning(
                "the columns' spreads differ by a factor of %.0f, so the widest decide the map. "
                "If their units are unrelated, add --set standardise=true",
                spreads.max() / spreads.min(),
            )


def _warn_of_lengths(model: Model, side: Side, y: torch.Tensor) -> None:
    if isinstance(model.map, Aligner) and not model.map.orthogonal and not equally_long(y[:2000]):
        log.warning(
            "the rows of %s differ in length, but outputs have unit length. They suit a search by "
            "cosine, not one by dot product or distance",
            side.input.name,
        )


def _warn_of_range(model: Model, side: Side, x: torch.Tensor) -> None:
    if not isinstance(model.map, Aligner) and not model.domains[0].pictures:
        passage, step = Passage(model.map, model.domains), x.numel() // 2**20 + 1
        passage.carry(x[::step], lambda row, column: side.sample.place(row * step, column))
        passage.warn(side.input.name)
