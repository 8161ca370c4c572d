"""DVC's stages as Snakemake's rules. DVC alone says what is stale, and runs each stage."""

import os
import sys
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import filelock
from snakemake.io import ancient, directory, report
from snakemake.ioflags import update

from unpaired.core.console import reporting
from unpaired.core.errors import InputError, RunError
from unpaired.pipeline import warm
from unpaired.pipeline.dvc_api import BUSY, FORCED, survey
from unpaired.pipeline.graph import Graph
from unpaired.pipeline.project import DIGESTS, Project
from unpaired.pipeline.runner import CHECKPOINTS
from unpaired.pipeline.schema import Top

SHOWN = ("tables", "figures", "report")


class Rule(NamedTuple):
    """`kind` is the script in stages/, or `own` for a stage that the user added."""

    name: str
    kind: str
    inputs: Any
    outputs: list[Any]
    log: str
    gpus: int


class Pipeline:
    """The stages of dvc.yaml, for the Snakefile."""

    def __init__(self, workflow: Any, config: dict[str, Any]) -> None:
        self._workflow = workflow
        self._main = workflow.is_main_process  # A cluster's jobs read the Snakefile too.
        # Jobs find `dvc` and `python` beside this interpreter, activated or not.
        os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        with reporting():
            if keys := sorted(config.keys() & Top.model_fields.keys()):
                cure = "Edit params.yaml, or use `dvc exp run -S KEY=VALUE`."
                raise InputError(f"--config {keys[0]} is invisible to DVC. {cure}")
            self.project = Project()
            self.graph = Graph(self.project)
            self.nodes = survey(self.graph, status=self._main)
            if self.nodes["plan"].change and workflow.output_settings.dryrun:
                from unpaired.pipeline.checking import check

                check(self.project)
        self.scale = self.project.params.scale
        self.rules = [self._rule(name) for name in self.nodes]
        self.kinds = sorted({rule.kind for rule in self.rules} - set(self.nodes))

    def outputs(self, kind: str | None = None) -> list[str]:
        """The files of one kind of stage, or of all."""
        rules = [rule for rule in self.rules if kind in (None, rule.kind)]
        logs = [rule.log for rule in rules if not rule.outputs and self.nodes[rule.name].change]
        return [str(path) for rule in rules for path in rule.outputs] + logs

    def start(self) -> None:
        """Take the folder, and write what DVC needs. A dry run does not come here."""
        with reporting():
            self._claim_folder()
            self.graph.write()
            names = self._decided[0] | ({"plan"} if self.nodes["plan"].change else set())
            FORCED.write_text("".join(f"{name}\n" for name in names))
        if not self._workflow.non_local_exec:
            warm.start()

    def farewell(self) -> str:
        return f"The results are in results/{self.scale}."

    def _rule(self, name: str) -> Rule:
        job, outputs = self.project.jobs.get(name), []
        kind = job.rule if job else "plan" if name == "plan" else "own"
        for path, out in self.nodes[name].outs.items():
            known = out.isdir() if out.exists else out.hash_info.isdir if out.hash_info else None
            folder = not path.suffix if known is None else known
            flagged = directory(str(path)) if folder else str(path)
            flagged = update(flagged) if out.persist else flagged
            if job and kind in SHOWN:
                patterns = ["{picture,[^/]+}.png"] if folder else []
                flagged = report(flagged, category=job.subject, patterns=patterns)
            outputs.append(flagged)
        if job and kind == "train":
            models = job.outputs["models"]
            outputs += [f"{models}/{run['name']}.safetensors" for run in job.options["runs"]]
        log = f"logs/{job.scale}/{kind}/{job.subject}.log" if job else f"logs/{name}.log"
        gpus = int(job is not None and job.device != "cpu")
        return Rule(name, kind, lambda wildcards: self._inputs(name), outputs, log, gpus)

    def _inputs(self, name: str) -> list[Any]:
        """A stage that DVC calls fresh must not be run again for the sake of its files' times."""
        paths = self.nodes[name].inputs
        if not self._main or name in self._decided[1]:
            waiting = not self._main or self.nodes["plan"].change
            return [str(path) for path in paths if path != DIGESTS or waiting]
        return [ancient(str(path)) for path in paths if path != DIGESTS]

    @cached_property
    def _decided(self) -> tuple[set[str], set[str]]:
        """The stages that the user forces, and all that may run. Snakemake is told of the stale."""
        dag, forced, unsettled = self._workflow.dag, set[str](), set[str]()
        asked = {rule.name for rule in dag.forcerules}
        others = [rule for rule in self._workflow.rules if rule.name not in self.nodes]
        for rule in self.rules:
            node = self.nodes[rule.name]
            if asked & {rule.name, rule.kind} or dag.forcefiles & set(map(str, rule.outputs)):
                forced.add(rule.name)
            if node.change and self._workflow.output_settings.dryrun:
                print(f"{rule.name} is stale: {node.change}", file=sys.stderr)
            if node.change or rule.name in forced:
                dag.forcerules.add(self._workflow.get_rule(rule.name))
            outside = [str(path) for path, maker in node.inputs.items() if maker is None]
            made = any(other.is_producer(path) for other in others for path in outside)
            after = (unsettled - {"plan"}) & set(node.inputs.values())
            if node.change or rule.name in forced or made or after:
                unsettled.add(rule.name)
        return forced, unsettled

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
            raise RunError("another run is at work here. Wait for it, or stop it.") from None
        BUSY.unlink(missing_ok=True)
