"""From two inputs to a model. The command, Python and the pipeline all come this way."""

import logging
import warnings
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, cast

import torch

from unpaired.checks.case import Case
from unpaired.checks.examination import examine
from unpaired.checks.photographs import Comparison
from unpaired.fitting import holding, photographs, pictures
from unpaired.fitting.evaluating import case_of, doubt, encoded
from unpaired.fitting.gathering import Gathering
from unpaired.fitting.options import Use
from unpaired.fitting.request import Request
from unpaired.fitting.rows import Known, Side
from unpaired.maps import Aligner
from unpaired.maps.pixels import PixelMap
from unpaired.model.coders import Coder, Plain
from unpaired.model.domain import Domain
from unpaired.model.estimator import Keywords
from unpaired.model.learning import draw_seed, learn, note_extents, pose
from unpaired.model.model import Model
from unpaired.model.passage import Passage
from unpaired.training.loop import Run, choose_device
from unpaired.transport.costs import CostFunction

log = logging.getLogger(__name__)


def fit(
    source: Any,
    target: Any,
    method: str | None = None,
    *,
    cost: str | CostFunction | None = None,
    pairs: Any = None,
    paired: bool = False,
    use: Use = None,
    seed: int | None = 0,
    device: str | torch.device = "auto",
    checkpoints: str | PathLike[str] | None = None,
    **settings: Any,
) -> Model:
    """Learn a map from `source` to `target`, check it, and warn unless it is reliable.

    Args:
        source, target: paths, DataFrames, arrays, tensors or sparse matrices, a sample a row.
        method: `potential`, `matching`, `flow`, `cyclegan`, `procrustes`, `pixels` or a baseline.
            By default it is chosen from the data, as `unpaired fit` chooses.
        cost: a cost's name, or a function from (n, d) and (m, d) tensors to (n, m) costs.
        pairs: known pairs to start from: a file, or (k, 2) row numbers.
        paired: whether row i of the source matches row i of the target.
        use: the columns, array or sheet to fit; or a pair of lists, one for each input.
        seed: fixes every random draw. None: a new one.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        checkpoints: a folder through which an interrupted fit resumes when called again.
        settings: whatever `unpaired fit --set` takes, such as `steps` or `ignore`. The methods'
            classes list their own.

    Returns:
        A model whose `transform` gives back what it is given, such as a DataFrame with its
        index and its other columns. Its `verdict` and `checks` say whether to trust it.

    Example:
        >>> import numpy as np
        >>> x, y = np.random.default_rng(0).normal(size=(2, 500, 2))
        >>> fit(x, 2 * y + 5, "linear").verdict
        'reliable'
    """
    settings |= {"cost": cost} if cost else {}
    folder = None if checkpoints is None else Path(checkpoints)
    request = Request(source, target, method, settings, Known(pairs, paired), use, seed, device)
    model = fit_inputs(replace(request, checkpoints=folder)).model
    if not model.reliable:
        warnings.warn(doubt(model.assessment), stacklevel=2)
    return model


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
        with split.fitted(x, y) as (a, b):
            learn(model, pose(model, a, b, split.pairs), request.checkpoints)
        note_extents(model, x, y)
        values = model.settings.model_dump(exclude_none=True, exclude={"weights"})
        request.say("Settings: " + " ".join(f"{key}={value}" for key, value in values.items()))

        fresh = split.held_pairs is not None
        case = replace(
            case_of(model, sides, pose(model, x, y, split.held_pairs if fresh else given.pairs)),
            held=split.held,
            pairs_fitted=not fresh,
            coordinates=given.choice.coordinates,
            uncovered=given.uncovered,
        )
        model.assessment = examine(case)
        _warn_of_range(model, sides[0], x)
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


def _warn_of_range(model: Model, side: Side, x: torch.Tensor) -> None:
    if not isinstance(model.map, Aligner) and not model.domains[0].pictures:
        passage, step = Passage(model.map, model.domains), x.numel() // 2**20 + 1
        passage.carry(x[::step], lambda row, column: side.sample.place(row * step, column))
        passage.warn(side.input.name)
