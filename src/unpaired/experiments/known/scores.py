"""The distance from a map that is known, and the scores of figure 2 of the first paper."""

from collections.abc import Iterator

from unpaired.evaluation import metrics
from unpaired.experiments.trial import SHOWN_POINTS, Row, Trial
from unpaired.maps.cyclegan import CycleGANMap
from unpaired.problem import Problem
from unpaired.training.loop import Run


def score(trial: Trial) -> Iterator[Row]:
    mapping, x, y = trial.model.map, trial.codes("source_test"), trial.codes("target_test")
    trial.show(x, y)
    mapped, half = mapping.move(x), len(x) // 2
    row: Row = {} if trial.part == "all" else {"dimensions": trial.part}
    row |= {
        "method": "{}",
        "l2_uvp": metrics.l2_uvp(mapped, y),
        "reverse_l2_uvp": metrics.l2_uvp(mapping.move(y, reverse=True), x),
        "discrepancy": metrics.discrepancy(mapped[:half], y[half:]),
        "transport_cost": metrics.transport_cost(x, mapped),
        "optimal_cost": metrics.transport_cost(x, y),
    }
    if "gain" in type(mapping.settings).model_fields and ":" not in mapping.name:
        # The same seed gives the same first weights, and one step of no length leaves them.
        settings = mapping.settings.model_dump() | {"steps": 1, "learning_rate": 1e-30}
        idle = {"cost": "euclidean", "couplings": 1, "coupling_size": 16}  # They change no weight.
        settings |= {key: idle[key] for key in idle.keys() & settings.keys()}
        problem = Problem(trial.codes("source"), trial.codes("target"))
        untrained = type(mapping)(**settings).fit(problem, Run(trial.model.seed, mapping.device))
        row["transport_cost_before"] = metrics.transport_cost(x, untrained.move(x))
    if isinstance(mapping, CycleGANMap) and trial.first_seed and x.shape[1] == 1:
        trial.samples["layers"] = mapping.hidden_layers(x[: 5 * SHOWN_POINTS]).cpu().numpy()
        trial.samples["truth"] = y[: 5 * SHOWN_POINTS].cpu().numpy()
    yield trial.add_own_scores(row, trial.own_scores(x, y))
