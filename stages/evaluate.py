"""Score an experiment's maps on held-out data, forward and in reverse.

Reads   the models, the dataset's test rows, and any judge
Writes  results/<scale>/scores/<experiment>/ and metrics/<experiment>.json
"""

from functools import partial
from typing import Any

import numpy as np

from unpaired.core.hub import offline
from unpaired.experiments.job import Job, remembered, write_json
from unpaired.experiments.tables import NO_MAP
from unpaired.experiments.trial import Row, Trial
from unpaired.model.model import Model
from unpaired.pipeline import main


def run(job: Job) -> None:
    records = [
        record
        for entry in job.options["runs"]
        for record in remembered(job.scratch / f"{entry['name']}.json", partial(_score, job, entry))
    ]
    write_json(job.folder("scores") / "runs.json", records)
    write_json(job.outputs["metrics"], _means([r for r in records if r["run"] != NO_MAP]))


def _score(job: Job, entry: dict[str, Any]) -> list[dict[str, Any]]:
    """Save one run's samples, and return its records."""
    path, runs = job.inputs["models"] / f"{entry['name']}.safetensors", job.options["runs"]
    model = Model.read(path, job.device, job.options["method"])
    first_seed = entry["seed"] == runs[0]["seed"]
    trial = Trial(job, entry["part"], model, first_seed, entry == runs[0], entry["draw"])
    with offline(job.inputs.get("pretrained", job.scratch)):
        rows = list(job.helper().score(trial))
    if trial.samples:
        path = job.folder("scores") / f"{entry['name']}.npz"
        np.savez_compressed(path, allow_pickle=False, **trial.samples)
    unmapped = [row for row in rows if row["method"] == NO_MAP]
    records = [_record(trial, entry, row) for row in rows if row["method"] != NO_MAP]
    if job.options["baseline"] and entry == next(r for r in runs if r["part"] == entry["part"]):
        if "codes" in job.inputs and (idle := trial.without_map()):
            unmapped = [next(job.helper().score(idle)) | {"method": NO_MAP}]
        records += [_record(trial, entry | {"name": NO_MAP, "sweep": {}}, r) for r in unmapped]
    return records


def _record(trial: Trial, entry: dict[str, Any], row: Row) -> dict[str, Any]:
    options = trial.job.options
    names = {key: value for key, value in row.items() if isinstance(value, str)}
    scores = {key: float(value) for key, value in row.items() if key not in names}
    names["method"] = names["method"].replace("{}", options["label"] or trial.model.method)
    names = {"dataset": options["dataset"]} | names | entry["sweep"] | {"data": trial.about["data"]}
    return {"run": entry["name"], "seed": entry["seed"], "names": names, "scores": scores}


def _means(records: list[dict[str, Any]]) -> dict[str, dict[str, float]]:
    """Each score's mean over seeds, under the names that tell the results apart."""
    names = [{k: str(v) for k, v in r["names"].items() if k != "data"} for r in records]
    varying = [key for key in names[0] if len({own.get(key) for own in names}) > 1]
    found: dict[str, dict[str, list[float]]] = {}
    for own, record in zip(names, records):
        scores = found.setdefault(" ".join(own.get(key, "") for key in varying) or "mean", {})
        for name, value in record["scores"].items():
            scores.setdefault(name, []).append(value)
    return {
        label: {k: float(f"{np.mean(v):.5g}") for k, v in scores.items() if np.isfinite(v).all()}
        for label, scores in found.items()
    }


if __name__ == "__main__":
    main()
