"""A stage's orders on disk. Reading them needs no torch, so light stages start quickly."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from unpaired.core.files import digest
from unpaired.experiments.job import Job
from unpaired.pipeline import sources

PARAMS, ORDERS = Path("params.yaml"), Path("stages/plan")
PLANNED_FROM = "params.sha256"  # Among the orders: the digest of the file that they were made from.


def path_of(name: str) -> Path:
    return ORDERS / f"{name}.json"


def spell(job: Job, code: Mapping[str, str]) -> str:
    """The job, and the hashes of the `code` that it runs."""
    record = asdict(job) | {"code": code}
    if job.rule == "report":
        record["template"] = digest(sources.PACKAGE / "pipeline" / "page.html")
    return json.dumps(record, indent=1, default=Path.as_posix) + "\n"


def job_in(orders: str) -> Job:
    record = json.loads(orders)
    for key in ("inputs", "outputs"):
        record[key] = {role: Path(path) for role, path in record[key].items()}
    return Job(**{key: record[key] for key in record if key not in ("code", "template", "scratch")})


def untouched(orders: str) -> bool:
    """Whether params.yaml, and the code that these orders name, are just as the plan saw them."""
    code = {module: sources.hash_of(module) for module in json.loads(orders)["code"]}
    seen = ORDERS / PLANNED_FROM
    same_params = seen.exists() and seen.read_text() == digest(PARAMS)
    return same_params and spell(job_in(orders), code) == orders
