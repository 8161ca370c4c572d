"""What `unpaired evaluate` reports, for a user's dataset."""

from collections.abc import Iterator

from unpaired.evaluation.summary import summarise
from unpaired.pipeline.trial import Row, Trial


def score(trial: Trial) -> Iterator[Row]:
    x, y = trial.rows("source_test"), trial.rows("target_test")
    trial.show(x, y)
    pairs = trial.array("test_pairs") if trial.has("test_pairs") else None
    summary = summarise(trial.model, x, y, pairs)
    row: Row = {
        "method": "{}",
        "cost": trial.cost,
        **summary["map"],
        "reliable": 100 * summary["reliable"],
    }
    row |= {f"identity_{name}": value for name, value in (summary["identity"] or {}).items()}
    row |= {name: summary[name] for name in ("discrepancy_noise", "sample_size")}
    yield row if pairs is None else row | {"coverage": trial.about["coverage"]}
