"""Score an experiment's maps on held-out data, forward and in reverse."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from unpaired.experiments.job import Job, remembered, write_json
from unpaired.experiments.trial import Trial
from unpaired.model.loading import load


def run(job: Job) -> None:
    records = [
        record
        for entry in job.options["runs"]
        for record in remembered(job.scratch / f"{entry['name']}.json", partial(_score, job, entry))
    ]
    write_json(job.folder("scores") / "runs.json", records)

    scores = pd.DataFrame([record["scores"] for record in records])
    names = pd.DataFrame([record["names"] for record in records]).drop(columns="data")
    varying = names.loc[:, names.nunique() > 1].astype(str)
    labels = [" ".join(row) or "mean" for row in varying.to_numpy().tolist()]
    means = scores.groupby(labels, sort=False).mean().round(4)
    write_json(
        job.outputs["metrics"], {label: row.dropna().to_dict() for label, row in means.iterrows()}
    )


def _score(job: Job, entry: dict[str, Any]) -> list[dict[str, Any]]:
    """Save one run's samples, and return its records."""
    model = load(job.inputs["models"] / f"{entry['name']}.safetensors", device=job.device)
    first_seed = entry["seed"] == job.options["runs"][0]["seed"]
    trial, records = Trial(job, entry["part"], model, first_seed), []
    for row in job.helper().score(trial):
        names = {key: value for key, value in row.items() if isinstance(value, str)}
        names["method"] = names.get("method", "{}").replace("{}", job.options["label"])
        scores = {key: float(value) for key, value in row.items() if key not in names}
        if "seconds" in model.findings:
            scores["seconds"] = model.findings["seconds"]
        names |= entry["sweep"] | {"data": trial.about["data"]}
        records.append(
            {"run": entry["name"], "seed": entry["seed"], "names": names, "scores": scores}
        )
    if trial.samples:
        path = job.folder("scores") / f"{entry['name']}.npz"
        np.savez_compressed(path, allow_pickle=False, **trial.samples)
    return records
