"""The scores, times and samples of the experiments that share a table."""

import itertools
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from unpaired.experiments import tables
from unpaired.experiments.job import Job, read_json


@dataclass(frozen=True)
class Example:
    """The samples of one run. `names` say which: its method, cost, part and swept settings."""

    experiment: str
    names: dict[str, Any]
    arrays: Any
    title: str


class Results:
    def __init__(self, job: Job) -> None:
        self._folders: dict[str, Path] = {}
        self._records: list[dict[str, Any]] = []
        for name in job.options["experiments"]:
            self._folders[name] = job.inputs[f"scores {name}"]
            seconds = read_json(job.inputs[f"times {name}"])
            for record in read_json(self._folders[name] / "runs.json"):
                timed = {"seconds": seconds[record["run"]]} if seconds.get(record["run"]) else {}
                self._records.append(
                    record | {"experiment": name, "scores": record["scores"] | timed}
                )
        if len({record["names"]["dataset"] for record in self._records}) == 1:
            for record in self._records:
                del record["names"]["dataset"]

    def long(self) -> pd.DataFrame:
        """One row for each score of each run: its names, then `seed`, `score` and `value`."""
        keys = dict.fromkeys(key for record in self._records for key in record["names"])
        names = [*(key for key in keys if key != "data"), "experiment", "data"]
        rows = [
            [
                *((r["names"] | {"experiment": r["experiment"]}).get(key, "") for key in names),
                r["seed"],
                *score,
            ]
            for r in sorted(self._records, key=lambda r: r["run"] != tables.NO_MAP)
            for score in r["scores"].items()
        ]
        return pd.DataFrame(rows, columns=[*names, "seed", "score", "value"], dtype=object).astype(
            {"value": float}
        )

    def table(self) -> pd.DataFrame:
        return tables.averaged(self.long())

    def examples(self) -> list[Example]:
        runs = itertools.groupby(self._records, key=lambda r: (r["experiment"], r["run"]))
        found = [
            (name, next(records)["names"], path)
            for (name, run), records in runs
            if (path := self._folders[name] / f"{run}.npz").exists()
        ]
        uses = Counter(_title(names) for _, names, _ in found)
        return [
            Example(name, names, dict(np.load(path)), title + f" ({name})" * (uses[title] > 1))
            for name, names, path in found
            for title in [_title(names)]
        ]


def _title(names: dict[str, Any]) -> str:
    return ", ".join(
        str(value) if key in ("dataset", "method", "cost", "pair") else f"{key} {value}"
        for key, value in names.items()
        if key not in ("data", "direction") and value != "none"
    )
