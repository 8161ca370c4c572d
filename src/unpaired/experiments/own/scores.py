"""What `unpaired evaluate` reports, for a user's dataset."""

from collections.abc import Iterator

from unpaired.experiments.own.files import kept_rows
from unpaired.experiments.trial import Row, Trial
from unpaired.fitting.evaluating import evaluate_inputs
from unpaired.fitting.rows import Known
from unpaired.problem import SIDES


def score(trial: Trial) -> Iterator[Row]:
    inputs = trial.job.inputs
    source, target = (inputs.get(f"{side}_test", inputs[side]) for side in SIDES)
    known, only = Known(inputs.get("test_pairs")), kept_rows(inputs["dataset"] / trial.part)
    result = evaluate_inputs(trial.model, source, target, known, only=only)
    summary = result.summary
    trial.show(*result.case.problem.domains, [side.sample.rows for side in result.sides])
    row: Row = {"method": "{}", "cost": trial.cost, **summary["map"]}
    row["reliable"] = 100 * summary["reliable"]
    row |= {f"identity_{name}": value for name, value in (summary["identity"] or {}).items()}
    last = ("discrepancy_noise", "sample_size", "coverage")
    yield row | {name: summary[name] for name in last if name in summary}
