"""What the first release's Snakefile calls. Its rules make a stamp for each fresh stage."""

import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

from unpaired.core.console import reporting
from unpaired.core.errors import InputError, RunError
from unpaired.pipeline.bridge import Pipeline

STAMPS = Path(".snakemake/fresh")
UPGRADE = "`python stages/run.py upgrade` brings a Snakefile"


class Bridge:
    def __init__(self, workflow: Any, config: dict[str, Any]) -> None:
        self._workflow, self._needs = workflow, dict[str, list[str]]()
        if not workflow.is_main_process:  # A cluster's jobs read the Snakefile too.
            return
        self._pipeline = pipeline = Pipeline(workflow, config)
        stale = set[str]()
        with reporting():
            pipeline.claim_folder()
        for lock in Path(".snakemake/locks").glob("*.lock"):
            lock.unlink()
        STAMPS.mkdir(parents=True, exist_ok=True)
        for name, node in pipeline.nodes.items():
            needed = [other for other in node.inputs.values() if other in pipeline.project.jobs]
            if name in pipeline.project.jobs:
                self._needs[str(STAMPS / name)] = [f"{STAMPS}/{other}" for other in needed]
                (STAMPS / name).unlink(missing_ok=True)
                if node.change or stale.intersection(needed):
                    stale.add(name)
                else:
                    (STAMPS / name).touch()
                    os.utime(STAMPS / name, (1, 1))

    @property
    def targets(self) -> list[str]:
        return list(self._needs)

    def stamp(self, rule: str) -> str:
        return f"{STAMPS}/{{scale}}-{rule}-{{subject}}"

    def log(self, rule: str) -> str:
        return f"logs/{{scale}}/{rule}/{{subject}}.log"

    def needs(self, rule: str) -> Callable[[Any], list[str]]:
        return lambda wildcards: self._needs.get(self.stamp(rule).format(**wildcards), [])

    def threads(self, most: int) -> Callable[[Any], int]:
        return lambda wildcards: 1 if wildcards.scale == "quick" else most

    def repro(self, rule: str) -> str:
        stage = f"{{wildcards.scale}}-{rule}-{{wildcards.subject}}"
        return f"dvc --wait-for-lock repro --single-item {stage} >{{log}} 2>&1 && touch {{output}}"

    def refuse_forcing(self) -> None:
        """That Snakefile calls this as a run starts."""
        settings = self._workflow.dag_settings
        with reporting():
            if settings.forceall or settings.forcerun or settings.forcetargets:
                raise InputError(f"this Snakefile cannot force a stage. {UPGRADE} that can.")
            if any(rule.kind == "own" for rule in self._pipeline.rules):
                raise InputError(f"dvc.yaml has stages of your own. {UPGRADE} that runs them.")
            self._pipeline.graph.write()
            if subprocess.run(["dvc", "repro", "--force", "--single-item", "plan"]).returncode:
                raise RunError("the stage `plan` failed; see above.")

    def farewell(self) -> str:
        return self._pipeline.farewell()
