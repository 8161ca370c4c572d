"""What `unpaired evaluate` reports, for a user's dataset."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from unpaired.checks.photographs import Comparison
from unpaired.experiments.own.files import files_in, is_tested, kept_rows, many_inputs
from unpaired.experiments.tables import NO_MAP
from unpaired.experiments.trial import SHOWN_POINTS, Row, Trial
from unpaired.fitting.data import Outcome
from unpaired.fitting.evaluating import at_centre, evaluate
from unpaired.fitting.pairs import Known
from unpaired.fitting.request import Request
from unpaired.problem import SIDES
from unpaired.training.images import to_bytes
from unpaired.transport.sampling import strided

SHOWN, MEASURED = 6, 100  # Photographs of each side.


def score(trial: Trial) -> Iterator[Row]:
    data, part = trial.job.options["data"], trial.folder("dataset")
    files = files_in(trial.job.inputs, part)
    if named := many_inputs(files, data):
        request = Request(named, labels=data["labels"], keep=lambda side: is_tested(side, part))
        yield from _rows_of_many(trial, evaluate(trial.model, request))
        return
    request = Request(
        [files.get(f"{side}_test", files[side]) for side in SIDES],
        known=Known(files.get("test_pairs"), data["paired"], data["pair_on"]),
        labels=data["labels"],
        queries=files.get("test_queries"),
        relevance=files.get("relevance"),
        use=data["use"] if "relevance" in files else None,
        only=kept_rows(part),
    )
    yield from rows_of(trial, evaluate(trial.model, request))


def rows_of(trial: Trial, result: Outcome) -> list[Row]:
    """The map's scores, and those of no map. Some samples are kept for the figures."""
    (case,) = result.cases.values()
    if not trial.model.space.coded:
        return _rows(trial, result.summary, _photographs(trial, case.comparison))
    x, y = case.problem.domains
    trial.show(x, y, list(case.inputs))
    ways = (True, False) if result.summary["identity"] else (True,)
    return _rows(trial, result.summary, [trial.own_scores(x, y, moved=moved) for moved in ways])


def _rows(trial: Trial, summary: dict[str, Any], own: list[dict[str, float]]) -> list[Row]:
    row: Row = {"method": "{}", "cost": trial.cost, **summary["map"]}
    row["reliable"] = 100 * summary["reliable"]
    last = ("discrepancy_noise", "sample_size", "coverage")
    rows = [row | {name: summary[name] for name in last if name in summary}]
    if summary["identity"]:
        rows.append({"method": NO_MAP, "cost": "none", **summary["identity"]})
    return [trial.add_own_scores(*both) for both in zip(rows, own)]


def _rows_of_many(trial: Trial, result: Outcome) -> list[Row]:
    """Means over the domains. The figures show the first of them beside the others."""
    summary, centre = result.summary, trial.model.centre
    before = {side.name: side.sample.rows for side in result.sides}
    after = {name: rows.numpy() for name, rows in at_centre(trial.model, result.sides).items()}

    def others(rows: dict[str, np.ndarray], name: str) -> np.ndarray:
        names = (
            [centre] if centre is not None and centre in rows else [n for n in rows if n != name]
        )
        return np.concatenate([rows[other] for other in names])

    own = []
    for rows in (after, before) if summary["identity"] else (after,):
        each = [trial.measure(before[n], rows[n], others(rows, n)) for n in summary["domains"]]
        own.append({key: float(np.mean([one[key] for one in each])) for key in each[0]})
    if trial.first_seed:
        name = next(iter(summary["domains"]))
        rest = others(after, name)
        shown = {
            "source": before[name][:SHOWN_POINTS],
            "source_path": after[name][None, :SHOWN_POINTS],
            "target": strided(rest, SHOWN_POINTS),
        }
        trial.show_points(shown, *before.values())
    return _rows(trial, summary, own)


def _photographs(trial: Trial, seen: Comparison) -> list[dict[str, float]]:
    """Keep some pictures with their paths, and give the user's metrics with the map and without."""
    if trial.first_seed:
        for name, reverse in (("source", False), ("target", True)):
            before, after = _squares(seen, reverse, SHOWN)
            trial.samples[name] = _bytes(before)
            if not reverse or trial.first_run:
                path = [_bytes(before.lerp(after, time)) for time in trial.times]
                trial.samples[f"{name}_path"] = np.stack(path)
    if not trial.job.options["metrics"]:
        return [{}, {}]
    x, outputs = map(_bytes, _squares(seen, False, MEASURED))
    y = _bytes(_squares(seen, True, MEASURED)[0])
    return [trial.measure(x, outputs, y), trial.measure(x, x, y)]


def _squares(seen: Comparison, reverse: bool, count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Squares from the middles of some pictures of one side, before and after."""
    translator, photo_set = seen.map.whole_picture(reverse), seen.photo_sets[reverse]
    windows = [[part.to(seen.map.device) for part in window] for window in photo_set.windows(count)]
    side = min(min(picture.shape[2:]) for picture, _ in windows)
    before = torch.cat([picture[..., :side, :side] for picture, _ in windows])
    return before, torch.cat([translator.part(*window)[..., :side, :side] for window in windows])


def _bytes(pictures: torch.Tensor) -> np.ndarray:
    return to_bytes(pictures).cpu().numpy()
