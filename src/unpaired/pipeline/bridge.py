"""DVC's stages, for the Snakefile's rules. DVC alone says what is stale, and runs each stage."""

import itertools
import os
import sys
from collections.abc import Callable
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from snakemake.exceptions import WorkflowError
from snakemake.io import ancient, directory
from snakemake.ioflags import update

from unpaired.core.console import reporting
from unpaired.core.errors import InputError
from unpaired.pipeline import runner, worker
from unpaired.pipeline.dvc_api import FORCED, survey
from unpaired.pipeline.gpus import Gpus
from unpaired.pipeline.graph import Graph, link_code
from unpaired.pipeline.project import DIGESTS, Project
from unpaired.pipeline.schema import Top


class Stage:
    """One stage of dvc.yaml. `kind` is its script in stages/, or `plan`, or `own` for a user's."""

    def __init__(self, stages: "Stages", stage: Any, change: str) -> None:
        self._job = job = stages.project.jobs.get(stage.name)
        self._stages, self.name, self.change = stages, stage.name, change
        self.kind = job.rule if job else "plan" if self.name == "plan" else "own"
        self.subject = job.subject if job else self.name
        self.log = f"logs/{job.scale}/{job.rule}/" if job else "logs/"
        self.log += f"{self.subject}.log"
        self.runs = [run["name"] for run in job.options.get("runs", ())] if job else []
        # Slurm's plug-in would ask a site's default model of GPU for every job.
        self.gpu = {"gpu": 1} if job and job.device != "cpu" else {"gpu": 0, "gpu_model": ""}
        self.outs = {Path(str(out)): _flagged(out) for out in stage.outs if out.protocol == "local"}
        deps = [Path(str(dep)) for dep in stage.deps if dep.protocol == "local"]
        self.deps = [] if stage.frozen else deps + [DIGESTS] * bool(job)
        self.makers: dict[Path, str | None] = {}  # Of the files that Snakemake must wait for.

    def reads(self, *folders: str) -> Callable[[Any], list[Any]]:
        """Its inputs: what other stages make in `folders`, and any data or code of the user's."""
        project = self._stages.project
        theirs = {path for one in project.params.datasets.values() for path in one.paths().values()}
        for path in {*self._job.inputs.values()} - theirs if self._job else ():
            if not any(map(path.is_relative_to, folders)):
                raise WorkflowError(f"The rule {self.kind} must read {path}. Add its folder.")
        return lambda wildcards: self._stages.inputs(self)


class Stages:
    """Call it for the stages of one kind, or of all."""

    def __init__(self, workflow: Any, config: dict[str, Any]) -> None:
        self._workflow = workflow
        self._main = workflow.is_main_process  # A cluster's jobs read the Snakefile too.
        self._dry, self._forking = workflow.output_settings.dryrun, False
        self._numbers = itertools.count(1)
        # Jobs find `dvc` and `python` beside this interpreter, activated or not.
        os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        with reporting():
            if keys := sorted(config.keys() & Top.model_fields.keys()):
                cure = "Edit params.yaml, or use `dvc exp run -S KEY=VALUE`."
                raise InputError(f"--config {keys[0]} is invisible to DVC. {cure}")
            self.project = Project()
            if self._main:
                link_code()  # Else DVC would call every stage of a new clone stale.
            self._graph = Graph(self.project)
            found = survey(self._graph, status=self._main).items()
            self._stages = _in_order({name: Stage(self, *one) for name, one in found})
            if self._stages["plan"].change and self._dry:
                self.project.check()
        self.scale = self.project.params.scale
        self.kinds = sorted({stage.kind for stage in self()} - set(self._stages))
        self._gpus = Gpus(self.project.params.top.device if self._main else "cpu")
        if self._gpus.count and "gpu" not in workflow.resource_settings.resources:
            workflow.register_resource("gpu", self._gpus.count)
        given = workflow.resource_settings  # --set-threads and --set-resources may name a kind.
        for stage in self():
            for own in (given._parsed_overwrite_threads, given._parsed_overwrite_resources):
                if stage.kind in own:
                    own.setdefault(stage.name, own[stage.kind])

    def __call__(self, kind: str | None = None) -> list[Stage]:
        return [stage for stage in self._stages.values() if kind in (None, stage.kind)]

    def outputs(self, kind: str | None = None) -> list[str]:
        logs = [stage.log for stage in self(kind) if stage.change and not stage.outs]
        return [str(path) for stage in self(kind) for path in stage.outs] + logs

    def inputs(self, stage: Stage) -> list[Any]:
        """A stage that DVC calls fresh must not be run again for the sake of its files' times."""
        if self._main and stage.name not in self._decided[1]:
            return [ancient(str(path)) for path in stage.makers if path != DIGESTS]
        waiting = not self._main or self._stages["plan"].change
        return [str(path) for path in stage.makers if path != DIGESTS or waiting]

    def start(self) -> None:
        """Take the folder, and write what DVC needs. A dry run does not come here."""
        with reporting():
            self._lock = runner.claim_folder()
            self._graph.write()
        FORCED.write_text("".join(f"{name}\n" for name in self._decided[0]))
        self._total = sum(
            job.rule.name in self._stages for job in self._workflow.dag.needrun_jobs()
        )
        self._forking = not self._workflow.non_local_exec and worker.start_server()

    def run(self, name: str, threads: int) -> None:
        """Have DVC reproduce a stage. Under --quiet, name it in one line, and show any failure."""
        stage, quiet = self._stages[name], self._main and self._workflow.output_settings.quiet
        if quiet:
            sys.stderr.write(f"[{next(self._numbers)}/{self._total}] {name}\n")
        with self._gpus.lent(wanted=bool(stage.gpu["gpu"])) as variables:
            variables |= dict.fromkeys(worker.THREADS, str(threads))
            if worker.repro(name, stage.log, variables, fork=self._forking and threads == 1):
                return
        if quiet:
            sys.stderr.write(f"{name} failed:\n{Path(stage.log).read_text(errors='replace')}")
        raise WorkflowError(f"{name} failed. See {stage.log}.")

    @cached_property
    def _decided(self) -> tuple[set[str], set[str]]:
        """The stages that DVC must run, and all that may run. Snakemake is told of the stale."""
        dag, forced, unsettled = self._workflow.dag, set[str](), set[str]()
        asked = {rule.name for rule in dag.forcerules}
        others = [rule for rule in self._workflow.rules if rule.name not in self._stages]
        for name, stage in self._stages.items():
            rule = self._workflow.get_rule(name)
            if stage.change and self._dry:
                print(f"{name} is stale: {stage.change}", file=sys.stderr)
            named = asked & {name, stage.kind} or dag.forcefiles & set(map(str, rule.output))
            if named or (stage.change and name == "plan"):
                forced.add(name)
            if named or stage.change:
                dag.forcerules.add(rule)
            outside = [str(path) for path, maker in stage.makers.items() if maker is None]
            made = any(other.is_producer(path) for other in others for path in outside)
            if named or stage.change or made or unsettled & {*stage.makers.values()} - {"plan"}:
                unsettled.add(name)
        return forced, unsettled


def _flagged(out: Any) -> Any:
    """An output of DVC's, as Snakemake declares it."""
    known = out.isdir() if out.exists else out.hash_info.isdir if out.hash_info else None
    folder = not Path(str(out)).suffix if known is None else known
    flagged = directory(str(out)) if folder else str(out)
    return update(flagged) if out.persist else flagged


def _in_order(stages: dict[str, Stage]) -> dict[str, Stage]:
    """With their `makers`, and each after them."""
    makers = {path: name for name, stage in stages.items() for path in stage.outs}
    for stage in stages.values():
        for dep in stage.deps:
            made = [path for path in (dep, *dep.parents) if path in makers]
            if not made and dep.is_dir():
                made = [path for path in makers if path.is_relative_to(dep)]
            stage.makers |= {path: makers.get(path) for path in made or [dep]}
    needs = {name: filter(None, stage.makers.values()) for name, stage in stages.items()}
    try:
        return {name: stages[name] for name in TopologicalSorter(needs).static_order()}
    except CycleError as error:
        raise InputError(f"these stages need one another: {', '.join(error.args[1])}") from None
