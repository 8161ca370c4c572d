"""The distance from a map that is known, and the scores of figure 2 of the first paper."""

from collections.abc import Iterator

from unpaired.evaluation import metrics
from unpaired.maps.cyclegan import CycleGAN
from unpaired.pipeline.trial import SHOWN_POINTS, Row, Trial


def score(trial: Trial) -> Iterator[Row]:
    model, x, y = trial.model, trial.rows("source_test"), trial.rows("target_test")
    trial.show(x, y)
    mapped, half = model.move(x), len(x) // 2
    row: Row = {} if trial.part == "all" else {"dimensions": trial.part}
    row |= {
        "method": "{}",
        "l2_uvp": metrics.l2_uvp(mapped, y),
        "reverse_l2_uvp": metrics.l2_uvp(model.move(y, reverse=True), x),
        "discrepancy": metrics.discrepancy(mapped[:half], y[half:]),
        "transport_cost": metrics.transport_cost(x, mapped),
        "optimal_cost": metrics.transport_cost(x, y),
    }
    if "gain" in type(model.settings).model_fields:
        # The same seed gives the same first weights, and one step of no length leaves them.
        settings = model.settings.model_dump() | {"steps": 1, "learning_rate": 1e-30}
        untrained = type(model)(seed=model.seed, **settings).fit(
            trial.rows("source"), trial.rows("target")
        )
        row["transport_cost_before"] = metrics.transport_cost(x, untrained.move(x))
    if isinstance(model, CycleGAN) and trial.first_seed:
        trial.samples["layers"] = model.hidden_layers(x[: 5 * SHOWN_POINTS]).cpu().numpy()
        trial.samples["truth"] = y[: 5 * SHOWN_POINTS].cpu().numpy()
    yield row
