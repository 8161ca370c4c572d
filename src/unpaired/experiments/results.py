"""The scores and samples of the experiments that share a table."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from unpaired.experiments.job import read_json

CONTEXT = ["experiment", "data"]


@dataclass(frozen=True)
class Example:
    """The samples of one run. `names` say which: its method, cost, part and swept settings."""

    experiment: str
    names: dict[str, Any]
    arrays: Any

    @property
    def title(self) -> str:
        shown = {
            k: v for k, v in self.names.items() if k not in ("data", "direction") and v != "none"
        }
        return ", ".join(
            str(v) if k in ("method", "cost", "pair") else f"{k} {v}" for k, v in shown.items()
        )


class Results:
    def __init__(self, folders: dict[str, Path]) -> None:
        self._folders = folders
        self._runs = {name: read_json(folder / "runs.json") for name, folder in folders.items()}

    def table(self) -> pd.DataFrame:
        """One row a result: its names, its mean scores, then their spreads over seeds."""
        runs = [(name, run) for name, records in self._runs.items() for run in records]
        names = pd.DataFrame(
            [run["names"] | {"experiment": name} for name, run in runs], dtype=object
        )
        scores = pd.DataFrame([run["scores"] for _, run in runs])
        keys = [names[key].map(lambda name: "" if pd.isna(name) else name) for key in names]
        groups = scores.groupby(keys, sort=False)
        measured = [name for name in scores if not name.endswith(("_low", "_high"))]
        spread = groups[measured].std().add_suffix("_std").dropna(axis=1, how="all")
        if "success_std" in spread:  # A mean would hide a run that failed.
            spread["success_by_seed"] = groups["success"].agg(
                lambda runs: " ".join(f"{rate:.1f}" for rate in runs)
            )
        table = pd.concat(
            [groups.mean(), spread, groups.size().rename("seeds")], axis=1
        ).reset_index()
        return table[[*table.columns.drop(CONTEXT), *CONTEXT]]

    def examples(self) -> Iterator[Example]:
        for name, records in self._runs.items():
            for run, rows in itertools.groupby(records, key=lambda record: record["run"]):
                if (path := self._folders[name] / f"{run}.npz").exists():
                    yield Example(name, next(rows)["names"], dict(np.load(path)))
