"""From a model and two inputs to its scores and its verdict."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from unpaired.checks.case import Case
from unpaired.checks.examination import examine
from unpaired.checks.photographs import Comparison
from unpaired.checks.verdict import Verdict
from unpaired.core.errors import InputError
from unpaired.evaluation.scores import summarise
from unpaired.fitting import options, photographs, unequal
from unpaired.fitting.options import Use
from unpaired.fitting.rows import Known, Side, read_classes, read_sides, screened
from unpaired.fitting.searching import add_search_scores
from unpaired.formats import Format, Layout, Selection
from unpaired.maps import Aligner, thinned
from unpaired.maps.pixels import PixelMap
from unpaired.model import frames
from unpaired.model.coders import Plain, UserCoder, as_tensor
from unpaired.model.learning import pose
from unpaired.model.model import Model
from unpaired.problem import SIDES, Problem

SEARCHED = 200_000  # Leading rows among which a partner is sought.
SAMPLED = 5000


@dataclass(frozen=True)
class Scoring:
    """What else to score a model by.

    Attributes:
        labels: true classes.
        queries, relevance: queries, and the file of their judgements.
        unmapped: the target's rows as they were, if they are themselves a map's outputs.
    """

    labels: Any = None
    queries: Any = None
    relevance: Path | None = None
    unmapped: np.ndarray | None = None

    def __post_init__(self) -> None:
        if (self.queries is None) != (self.relevance is None):
            raise InputError("--queries and --relevance go together: give both, or neither.")

    def refuse_for_many(self, known: Known) -> None:
        if known or self.relevance:
            raise InputError("pairs and queries score a model of two domains, and this has more.")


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
    scoring: Scoring | None = None,
) -> Evaluated:
    """Read, encode, score and check. `only` names the rows of each input to take."""
    scoring = scoring or Scoring()
    changes = options.for_each_side(reading or {}, use, queries=bool(scoring.relevance))
    if model.domains[0].pictures and (scoring.relevance or known.on):
        raise InputError("--queries and --pair-on are for rows of numbers, not for pictures.")
    if isinstance(model.map, PixelMap):
        if scoring.labels is not None:
            raise InputError("--labels does not apply to pixels.")
        return Evaluated(*photographs.evaluate(model, (source, target), known, changes, only))
    model, source, target = _for_plain_rows(model, source, target)
    inputs, layouts = zip(
        *(model.open(data, n, changes[n]) for n, data in enumerate((source, target)))
    )
    options.refuse_idle(changes[0], inputs)
    id_column, known = known.on, known.numbered(inputs)
    sides, uncovered = _read(model, inputs, layouts, known, only), list[str]()
    if not (isinstance(model.map, Aligner) or model.domains[0].pictures):
        sides, uncovered = screened(sides, model.domains)
    x, y = encoded(model, sides)
    found = known.among(sides[0].sample, sides[1].sample) if known else None
    pairs = found.rows if found else None
    labels, classes = read_classes(sides, scoring.labels, "--labels")
    problem = pose(model, x, y, pairs, labels=labels)
    case = replace(case_of(model, sides, problem, classes), uncovered=uncovered)
    verdict = examine(case)
    unmapped = None
    if scoring.unmapped is not None:
        unmapped = as_tensor(scoring.unmapped[sides[1].sample.taken]).to(problem.source)
    even = case.shares and thinned(case.shares)
    summary = {"method": model.method, **summarise(model.map, problem, unmapped, even)}
    if problem.pictures:
        photographs.add_paired_scores(summary, model, sides, known)
    if scoring.relevance:
        add_search_scores(
            summary, model, sides, scoring.queries, scoring.relevance, changes[2], id_column
        )
    figures = ("closeness", "agreement", "neighbourhood")
    summary |= {check.name: check.figure for check in verdict.checks if check.name in figures}
    summary |= {"coverage": found.coverage} if found else {}
    summary |= {"proportions": shares} if (shares := unequal.proportions(case, sides)) else {}
    return Evaluated(summary | verdict_entries(verdict), verdict, sides, case)


def verdict_entries(verdict: Verdict) -> dict[str, Any]:
    return {
        "reliable": verdict.answer == "reliable",
        "verdict": verdict.answer,
        "checks": [asdict(check) for check in verdict.checks],
        "not_covered": verdict.uncovered,
    }


def _read(
    model: Model,
    inputs: Sequence[Format],
    layouts: Sequence[Layout],
    known: Known,
    only: tuple[np.ndarray, np.ndarray] | None,
) -> list[Side]:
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


def case_of(model: Model, sides: list[Side], problem: Problem, classes: list[str]) -> Case:
    """What the checks are told about a model and the rows of two inputs."""
    guided = bool(model.findings.get("labels"))
    # Labels that are given for scoring alone must not say what the map should have done.
    told = problem if guided else replace(problem, labels=None)
    if guided and told.balanced is None and model.findings.get("proportions"):
        told = replace(told, balanced=False)
    if told.labels is not None and min(int(own.max()) for own in told.labels) < 0:
        told = replace(told, labels=None)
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
        shares=None if model.map.averages else model.map.shares(told),
        classes=classes,
        guided=guided,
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
