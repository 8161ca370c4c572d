"""Score an experiment's maps on held-out data, forward and in reverse."""

import numpy as np
import pandas as pd

from unpaired.experiments.job import Job, write_json
from unpaired.experiments.trial import Trial
from unpaired.model.loading import load


def run(job: Job) -> None:
    folder, records = job.folder("scores"), []
    runs = job.options["runs"]
    for entry in runs:
        model = load(job.inputs["models"] / f"{entry['name']}.safetensors")
        trial = Trial(job, entry["part"], model, first_seed=entry["seed"] == runs[0]["seed"])
        for row in job.helper().score(trial):
            names = {key: value for key, value in row.items() if isinstance(value, str)}
            names["method"] = names.get("method", "{}").replace("{}", job.options["label"])
            scores = {key: float(value) for key, value in row.items() if key not in names}
            names |= entry["sweep"] | {"data": trial.about["data"]}
            records.append(
                {"run": entry["name"], "seed": entry["seed"], "names": names, "scores": scores}
            )
        if trial.samples:
            np.savez_compressed(
                folder / f"{entry['name']}.npz", allow_pickle=False, **trial.samples
            )
    write_json(folder / "runs.json", records)

    scores = pd.DataFrame([record["scores"] for record in records])
    names = pd.DataFrame([record["names"] for record in records]).drop(columns="data")
    varying = names.loc[:, names.nunique() > 1].astype(str)
    labels = [" ".join(row) or "mean" for row in varying.to_numpy().tolist()]
    means = scores.groupby(labels, sort=False).mean().round(4)
    write_json(
        job.outputs["metrics"], {label: row.dropna().to_dict() for label, row in means.iterrows()}
    )
