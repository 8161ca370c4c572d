"""What the Snakefile needs from DVC: the graph, and which stages are stale.

Snakemake never touches a result. A rule's output is a stamp, which exists just while DVC calls the
stage fresh, and its command asks DVC to run the stage.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import filelock

from unpaired.core.console import reporting
from unpaired.core.errors import InputError, RunError
from unpaired.pipeline import orders
from unpaired.pipeline.runner import CHECKPOINTS

STAMPS = Path(".snakemake/fresh")


class Bridge:
    def __init__(self, workflow: Any, config: dict[str, Any]) -> None:
        self._workflow, self._scale = workflow, ""
        self._needs: dict[str, list[str]] = {}
        # Jobs find `dvc` and `python` beside this interpreter, activated or not.
        os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        if workflow.is_main_process:  # A cluster's jobs read the Snakefile too, and need no graph.
            with reporting():
                if config:
                    raise InputError(
                        "--config is invisible to DVC. Edit params.yaml, "
                        "or use `dvc exp run -S KEY=VALUE`."
                    )
                self._claim_folder()
                self._read_graph()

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
        """Small networks gain little from threads, so at `quick` the cores go to other jobs."""
        return lambda wildcards: 1 if wildcards.scale == "quick" else most

    def gpus(self, rule: str) -> Callable[[Any], int]:
        """One for a stage whose orders name a device other than the CPU."""

        def count(wildcards: Any) -> int:
            path = orders.path_of(f"{wildcards.scale}-{rule}-{wildcards.subject}")
            return int(orders.job_in(path.read_text()).device != "cpu")

        return count

    def repro(self, rule: str) -> str:
        stage = f"{{wildcards.scale}}-{rule}-{{wildcards.subject}}"
        return f"dvc --wait-for-lock repro --single-item {stage} >{{log}} 2>&1 && touch {{output}}"

    def refuse_forcing(self) -> None:
        settings = self._workflow.dag_settings
        if settings.forceall or settings.forcerun or settings.forcetargets:
            with reporting():
                raise InputError(
                    "DVC would only restore these stages from its cache. "
                    "Use `dvc repro --force --single-item STAGE`."
                )

    def farewell(self) -> str:
        return f"The results are in results/{self._scale}; open report.html there."

    def _claim_folder(self) -> None:
        """Make sure that no other run is alive on any node, then drop what dead ones left.

        DVC judges its list of busy files by local process ids, which mean nothing on other nodes.
        The file system's locks do.
        """
        CHECKPOINTS.mkdir(exist_ok=True)
        self._lock = filelock.FileLock(CHECKPOINTS / "lock")
        try:
            self._lock.acquire(timeout=0)
            for stage in CHECKPOINTS.glob("*/lock"):
                with filelock.FileLock(stage, timeout=5):
                    pass
        except filelock.Timeout:
            raise RunError(
                "another run is at work in this folder. Wait for it, or stop it."
            ) from None
        Path(".dvc/tmp/rwlock").unlink(missing_ok=True)
        for stale in Path(".snakemake/locks").glob("*.lock"):
            stale.unlink()

    def _read_graph(self) -> None:
        from unpaired.pipeline.project import Project

        project = Project()
        project.refresh()
        _dvc("repro", "--single-item", "plan")
        stale = set(json.loads(_dvc("status", "--json", *project.jobs)))
        self._scale = project.params.scale
        makers = {path: name for name, job in project.jobs.items() for path in job.outputs.values()}
        STAMPS.mkdir(parents=True, exist_ok=True)
        for name, job in project.jobs.items():
            places = [place for path in job.inputs.values() for place in (path, *path.parents)]
            needed = sorted({makers[place] for place in places if place in makers})
            self._needs[str(STAMPS / name)] = [str(STAMPS / other) for other in needed]
            (STAMPS / name).unlink(missing_ok=True)
            if name in stale or stale.intersection(needed):
                stale.add(name)
            else:
                (STAMPS / name).touch()
                os.utime(STAMPS / name, (1, 1))


def _dvc(*arguments: str) -> str:
    done = subprocess.run(["dvc", *arguments], capture_output=True, text=True)
    if done.returncode:
        raise RunError(f"`dvc {arguments[0]}` failed:\n{done.stderr.strip()}")
    return done.stdout
