"""From a model and two inputs to its scores and its verdict."""

from dataclasses import asdict, dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
from torch import Tensor

from unpaired.checks.case import Case
from unpaired.checks.examination import examine
from unpaired.checks.photographs import Comparison
from unpaired.checks.verdict import Verdict
from unpaired.evaluation.scores import summarise
from unpaired.fitting import options, photographs
from unpaired.fitting.options import Use
from unpaired.fitting.rows import Known, Side, read_sides
from unpaired.formats import Selection
from unpaired.maps import Aligner
from unpaired.maps.pixels import PixelMap
from unpaired.model import frames
from unpaired.model.coders import Plain, UserCoder
from unpaired.model.learning import pose
from unpaired.model.loading import load
from unpaired.model.model import Model
from unpaired.problem import SIDES, Problem

SEARCHED = 200_000  # Leading rows among which a partner is sought.
SAMPLED = 5000


def evaluate(
    model: Model | str | PathLike[str],
    source: Any,
    target: Any,
    *,
    pairs: Any = None,
    paired: bool = False,
    use: Use = None,
    **reading: Any,
) -> dict[str, Any]:
    """Score a model, or a model's file, on two inputs, and say whether it can be trusted there.

    Args:
        source, target: paths, DataFrames, arrays, tensors or sparse matrices.
        pairs: true pairs: a file, or (k, 2) row numbers.
        paired: whether row i of the source matches row i of the target.
        use, reading: how to read the inputs, where that differs from the fit's.

    Returns:
        What `unpaired evaluate --json` prints: the scores under `map` and `identity`, and
        `verdict`, `reliable`, `checks` and `not_covered`.
    """
    model = model if isinstance(model, Model) else load(model)
    return evaluate_inputs(model, source, target, Known(pairs, paired), use, reading).summary


@dataclass(frozen=True)
class Evaluated:
    summary: dict[str, Any]
    verdict: Verdict
    sides: list[Side]
    case: Case | Comparison


def evaluate_inputs(
    model: Model,
    source: Any,
    target: Any,
    known: Known,
    use: Use = None,
    reading: dict[str, Any] | None = None,
    only: tuple[np.ndarray, np.ndarray] | None = None,
) -> Evaluated:
    """Read, encode, score and check. `only` names the rows of each input to take."""
    if isinstance(model.map, PixelMap):
        changes = options.for_each_side(reading or {}, use)
        return Evaluated(*photographs.evaluate(model, (source, target), known, changes, only))
    aligner, uncovered = isinstance(model.map, Aligner), []
    model, source, target = _for_plain_rows(model, source, target)
    sides = open_sides(model, (source, target), known, use, reading or {}, only)
    for number, (side, domain) in enumerate(zip(sides, model.domains)):
        if not (aligner or domain.pictures):
            domain.encode(side.sample.rows, side.input.name, side.sample.place)
            sides[number], said = side.without_far_rows()
            uncovered += said
    x, y = encoded(model, sides)
    found = known.among(sides[0].sample, sides[1].sample) if known else None
    pairs = found.rows if found else None
    problem = pose(model, x, y, pairs)
    case = replace(case_of(model, sides, problem), uncovered=uncovered)
    verdict = examine(case)
    summary = {
        "method": model.method,
        **summarise(model.map, *problem.domains, pairs),
    }
    if problem.pictures:
        photographs.add_paired_scores(summary, model, sides, known)
    summary |= {c.name: c.figure for c in verdict.checks if c.name in ("closeness", "agreement")}
    summary |= {"coverage": found.coverage} if found else {}
    summary |= {
        "reliable": verdict.answer == "reliable",
        "verdict": verdict.answer,
        "checks": [asdict(check) for check in verdict.checks],
        "not_covered": verdict.uncovered,
    }
    return Evaluated(summary, verdict, sides, case)


def open_sides(
    model: Model,
    data: tuple[Any, Any],
    known: Known,
    use: Use,
    reading: dict[str, Any],
    only: tuple[np.ndarray, np.ndarray] | None,
) -> list[Side]:
    changes = options.for_each_side(reading, use)
    inputs, layouts = zip(*(model.open(data[side], side, changes[side]) for side in (0, 1)))
    options.refuse_idle(changes[0], inputs)
    if only:
        return [
            Side(one, layout, one.sample(layout, Selection(also=rows.tolist())))
            for one, layout, rows in zip(inputs, layouts, only)
        ]
    count = model.settings.rows if isinstance(model.map, Aligner) else SAMPLED
    listed = known and not known.paired
    selection = Selection(SEARCHED, SAMPLED) if listed else Selection(scattered=count)
    return read_sides(inputs, layouts, selection, known)


def encoded(model: Model, sides: list[Side]) -> list[Tensor]:
    return [
        domain.encode(side.sample.rows, side.input.name, side.sample.place)
        for domain, side in zip(model.domains, sides)
    ]


def case_of(model: Model, sides: list[Side], problem: Problem) -> Case:
    """What the checks are told about a model and the rows of two inputs."""
    return Case(
        model.map,
        problem,
        pictures=[side.sample.rows for side in sides] if problem.pictures else None,
        earlier=model.assessment,
        started_from_pairs=model.findings.get("start") == "pairs" or model.map.needs_pairs,
        ranked=any(side.input.holds_words for side in sides),
        names=[side.layout.columns if side.layout.named else [] for side in sides],
        column_name=model.domains[1].column_name,
        places=[side.sample.place for side in sides],
        advice=list(dict.fromkeys(text for side in sides for text in side.layout.advice)),
        seed=model.seed,
    )


def doubt(verdict: Verdict) -> str:
    """What to tell the owner of a map that is not reliable."""
    sentences = " ".join(dict.fromkeys(check.sentence for check in verdict.objections))
    if verdict.answer == "doubtful":
        return f"the verdict is doubtful: this map is not reliable. {sentences}"
    return f"the verdict is unknown: the data cannot tell whether this map is right. {sentences}"


def _for_plain_rows(model: Model, source: Any, target: Any) -> tuple[Model, Any, Any]:
    """Data that no format reads as the model would, as rows for a twin that takes them."""
    coded = isinstance(model.domains[0].coder, UserCoder)
    data = [source, target]
    if coded:
        data = [d.encode(given, name) for d, given, name in zip(model.domains, data, SIDES)]
        first, second = (replace(domain, coder=Plain()) for domain in model.domains)
        twin = Model(model.map, (first, second), seed=model.seed, device=model.device)
        twin.assessment, twin.findings = model.assessment, model.findings
        return twin, data[0], data[1]
    if not model.keeps_form:
        data = [
            frames.arranged(g, d.layout, name) for d, g, name in zip(model.domains, data, SIDES)
        ]
    return model, data[0], data[1]
