"""What Snakemake asks of DVC: which stages are stale, and to run one. This uses DVC's internals."""

import functools
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from dvc.dvcfile import load_file
from dvc.exceptions import DvcException
from dvc.repo import Repo
from dvc.stage import PipelineStage
from dvc.stage.loader import StageLoader
from dvc.utils import serialize

from unpaired.core.errors import InputError, RunError
from unpaired.pipeline import graph
from unpaired.pipeline.project import DIGESTS, planned_digests

FORCED = Path(".checkpoints/forced")  # Names the stages that DVC must not restore from its cache.
BUSY = Path(".dvc/tmp/rwlock")


@dataclass
class Node:
    """A stage. `outs` are DVC's own objects, and `inputs` has the stage that makes each, if any."""

    outs: dict[Path, Any]
    deps: list[Path]
    change: str  # Why the stage is stale, if it is.
    inputs: dict[Path, str | None] = field(default_factory=dict)


def survey(wanted: graph.Graph, *, status: bool) -> dict[str, Node]:
    """Every stage as it will be once `plan` has run, after those that it needs. Nothing is written.

    Without `status`, none is called stale.
    """
    with _repository() as repo:
        nodes = _our_nodes(repo, wanted, status=status)
        if theirs := wanted.written.keys() - wanted.ours.keys():
            for stage in repo.stage.load_all(graph.GRAPH.as_posix()):
                if stage.name.partition("@")[0] in theirs:
                    nodes[stage.name] = _node(stage, status=status)
    makers = {path: name for name, node in nodes.items() for path in node.outs}
    for node in nodes.values():
        for dep in node.deps:
            made = [p for p in (dep, *dep.parents) if p in makers]
            if not made and dep.is_dir():
                made = [p for p in makers if p.is_relative_to(dep)]
            node.inputs |= {path: makers.get(path) for path in made or [dep]}
    needs = {name: filter(None, node.inputs.values()) for name, node in nodes.items()}
    try:
        return {name: nodes[name] for name in TopologicalSorter(needs).static_order()}
    except CycleError as error:
        raise InputError(f"these stages need one another: {', '.join(error.args[1])}") from None


def repro(name: str) -> None:
    """`dvc repro --single-item NAME`, made quicker and safe between nodes."""
    parse = functools.cache(serialize.parse_yaml)  # DVC reads params.yaml six times for each stage.
    serialize.LOADERS[".yaml"] = lambda path, **_: parse(Path(path).read_text("utf-8"), path)
    with _repository() as repo, repo.scm_context(quiet=True):
        _forget_earlier_tries()
        data = graph.read(graph.GRAPH)["stages"].get(name, {})
        if graph.is_ours(name, data):  # It uses no template, so DVC need not read the others.
            file = load_file(repo, graph.GRAPH.as_posix())
            stage = StageLoader.load_stage(file, name, data, graph.read_lock().get(name))
        else:
            stage = repo.stage.load_one(name=name)
        if stage.reproduce(force=FORCED.exists() and name in FORCED.read_text().splitlines()):
            stage.dump(update_pipeline=False)


@contextmanager
def _repository() -> Iterator[Repo]:
    config = {} if graph.in_git() else {"core": {"no_scm": True}}
    try:
        with Repo(config=config, _wait_for_lock=True) as repo, repo.lock:
            yield repo
    except DvcException as error:
        raise RunError(f"DVC: {error}") from None


def _our_nodes(repo: Repo, wanted: graph.Graph, *, status: bool) -> dict[str, Node]:
    file, nodes = load_file(repo, graph.GRAPH.as_posix()), {}
    locked, digests = (graph.read_lock(), wanted.project.digests()) if status else ({}, {})
    for name, data in wanted.wanted.items():
        # The digest covers the keys' values, which DVC would read anew for every stage.
        plain = {key: value for key, value in data.items() if key != "params"}
        stage = StageLoader.load_stage(file, name, plain, locked.get(name))
        nodes[name] = node = _node(stage, status=status)
        if name == "plan":
            node.outs.pop(graph.CODE, None)
            if status and (digests != planned_digests() or not wanted.is_current()):
                node.change = node.change or "the stages have changed"
        elif not stage.frozen:
            node.deps.append(DIGESTS)
            seen = locked.get(name, {}).get("params", {}).get(DIGESTS.as_posix(), {}).get(name, {})
            for part, value in digests.get(name, {}).items():
                if value != seen.get(part):
                    node.change = node.change or f"its {part} has changed"
    return nodes


def _node(stage: PipelineStage, *, status: bool) -> Node:
    def local(entries: Any) -> dict[Path, Any]:
        return {Path(str(entry)): entry for entry in entries if entry.protocol == "local"}

    deps, change = [] if stage.frozen else stage.deps, ""
    if status:
        found = (item for entry in (*deps, *stage.outs) for item in entry.status().items())
        change = next((f"{path}: {state}" for path, state in found), "")
        change = change or "its command has changed" * bool(stage.cmd_changed)
        change = change or "it always runs" * bool(stage.always_changed or stage.is_callback)
    return Node(local(stage.outs), list(local(deps)), change)


def _forget_earlier_tries() -> None:
    """DVC would take a try that died on another node for whatever has its process id here."""
    if BUSY.exists():
        busy, own = json.loads(BUSY.read_text()), " ".join(sys.argv)
        reads, writes = busy.get("read", {}).items(), busy.get("write", {}).items()
        read = {path: [by for by in readers if by["cmd"] != own] for path, readers in reads}
        write = {path: by for path, by in writes if by["cmd"] != own}
        BUSY.write_text(json.dumps({"write": write, "read": read}))
