"""The project in the working folder, as params.yaml and the code describe it now."""

import json
from dataclasses import asdict
from pathlib import Path

from unpaired.core.errors import InputError
from unpaired.experiments.job import Job
from unpaired.pipeline import params
from unpaired.pipeline.plan import Plan
from unpaired.pipeline.sources import Sources, short_hash

# DVC sees the keys and files that a stage lists. It cannot see a key that is added or removed, a
# default, or a module that another imports. The stage `plan` writes digests of these here.
DIGESTS = Path("stages/digests.json")


class Project:
    def __init__(self) -> None:
        self.params, self.scales = params.read()
        if not (chosen := self.params.chosen()):
            raise InputError(
                f"params.yaml: no experiment of these groups exists at scale {self.params.scale}."
            )
        self.jobs = {job.name: job for job in Plan(self.params, chosen).jobs()}
        self._sources = Sources()

    def code(self, job: Job) -> dict[Path, str]:
        """The hash of every file of code that a job runs."""
        return self._sources.hashes([f"unpaired.pipeline.stages.{job.rule}", *job.modules])

    def digest(self, job: Job) -> dict[str, str]:
        """Everything that decides a job's result, other than the content of its inputs."""
        config = json.dumps(asdict(job), sort_keys=True, default=str)
        code = " ".join(sorted(self.code(job).values()))
        return {"config": short_hash(config.encode()), "code": short_hash(code.encode())}

    def digests(self) -> dict[str, dict[str, str]]:
        return {name: self.digest(job) for name, job in self.jobs.items()}


def planned_digests() -> dict[str, dict[str, str]]:
    """Those on which DVC believes that the stages depend."""
    return json.loads(DIGESTS.read_text()) if DIGESTS.exists() else {}
