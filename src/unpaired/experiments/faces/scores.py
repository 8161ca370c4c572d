"""Sections 4.2 and 4.3 of the first paper, as the judge sees them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from torch import Tensor

from unpaired.core.errors import InputError
from unpaired.core.settings import unknown
from unpaired.evaluation.metrics import rate, rate_interval, round_trip_error, transport_cost
from unpaired.experiments.faces import files
from unpaired.experiments.judge import Judge
from unpaired.experiments.networks import load_network
from unpaired.experiments.trial import Row, Trial
from unpaired.problem import SIDES
from unpaired.transport.gaussian import frechet_distance


def score(trial: Trial) -> Iterator[Row]:
    judge, mapping = load_network(trial.job, "judge", Judge), trial.model.map
    codes = [trial.codes(f"{side}_test") for side in SIDES]
    trial.show(codes[0], codes[1])
    everything = trial.job.options["directions"] == "all"
    for start in SIDES if everything else ["source"]:
        reverse = start == "target"
        x, y = reversed(codes) if reverse else codes
        scorer = _Scorer(trial, judge, reverse)
        real, before = trial.array(f"{start}_test"), trial.decode(x)
        mapped = mapping.move(x, reverse=reverse)
        after = trial.decode(mapped)
        names = {"cost": trial.cost, "direction": "reverse" if reverse else "forward"}
        row: Row = {"method": "{}", **names, **scorer.scores(after, before)}
        row["transport_cost"] = transport_cost(x, mapped)
        row["round_trip_error"] = round_trip_error(x, mapping.move(mapped, reverse=not reverse))
        if not reverse:
            row = trial.add_own_scores(row, trial.own_scores(*codes))
        if mapping.name == "identity":
            truth = trial.array(f"{start}_test_labels")
            row |= scorer.accuracy(real, truth, "real")
            yield row | scorer.accuracy(before, truth, "reconstructed")
            arrived = trial.decode(y)
            yield {"method": "reconstructed_target", **names, **scorer.scores(arrived)}
            continue
        yield row
        detailed = (real.astype(np.int16) + after - before).clip(0, 255).astype(np.uint8)
        if not reverse and trial.samples:
            trial.samples["detailed"] = detailed[: len(trial.samples["source"])]
        if everything:
            yield {"method": "{}+detail", **names, **scorer.scores(detailed, real)}


class _Scorer:
    """The judge, and what it should find in the domain that faces are sent to."""

    def __init__(self, trial: Trial, judge: Judge, reverse: bool) -> None:
        self.judge, self.attributes = judge, trial.about["attributes"]
        self.reported, domains = trial.job.options["report"], trial.about["domains"]
        if missing := sorted(set(self.reported) - set(self.attributes)):
            raise InputError(f"report: {unknown('attribute', missing[0], self.attributes)}")
        side = 0 if reverse else 1
        self.goal = domains[side]
        self.others = [name for name in self.attributes if name not in " ".join(domains)]
        self.real_features = judge.read(trial.array(f"{SIDES[side]}_test"))[1]

    def scores(self, faces: np.ndarray, before: np.ndarray | None = None) -> dict[str, float]:
        found, features = self._read(faces)
        outcomes = {name.lower(): found[name].to_numpy() for name in self.reported}
        outcomes["success"] = files.select(found, self.goal)
        scores = {name: rate(outcome) for name, outcome in outcomes.items()}
        intervals = {name: rate_interval(outcome) for name, outcome in outcomes.items()}
        if before is not None:
            kept = 100 * (found == self._read(before)[0])[self.others].mean(axis=1)
            mean = scores["attributes_kept"] = kept.mean()
            intervals["attributes_kept"] = mean - 1.96 * kept.sem(), mean + 1.96 * kept.sem()
        scores["frechet_judge_features"] = frechet_distance(features, self.real_features)
        for name, (low, high) in intervals.items():
            scores |= {f"{name}_low": low, f"{name}_high": high}
        return scores

    def accuracy(self, faces: np.ndarray, labels: np.ndarray, name: str) -> dict[str, float]:
        """On the attributes that define the domains, and on all of them."""
        right = self._read(faces)[0] == labels
        return {
            f"judge_accuracy_{name}": rate(right.drop(columns=self.others).to_numpy()),
            f"judge_accuracy_{name}_all": rate(right.to_numpy()),
        }

    def _read(self, faces: np.ndarray) -> tuple[pd.DataFrame, Tensor]:
        found, features = self.judge.read(faces)
        return pd.DataFrame(found, columns=self.attributes), features
