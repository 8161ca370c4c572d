"""Every stage, ours and the user's, with what DVC would say of it. Nothing is written."""

from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from dvc.dvcfile import load_file
from dvc.exceptions import DvcException
from dvc.repo import Repo
from dvc.stage import PipelineStage
from dvc.stage.loader import StageLoader

from unpaired.core.errors import InputError
from unpaired.pipeline import graph
from unpaired.pipeline.graph import Graph
from unpaired.pipeline.project import DIGESTS, planned_digests


@dataclass
class Node:
    """`outs` are DVC's own objects, `needs` has the stage that makes each of `inputs`, if any."""

    outs: dict[Path, Any]
    deps: list[Path]
    change: str  # Why the stage is stale, if it is.
    inputs: dict[Path, str | None] = field(default_factory=dict)


def survey(wanted: Graph, *, judge: bool) -> dict[str, Node]:
    """The stages by name, each after those that it needs, as they will be once `plan` has run."""
    config = {} if graph.in_git() else {"core": {"no_scm": True}}
    try:
        with Repo(config=config, _wait_for_lock=True) as repo, repo.lock:
            nodes = _ours(repo, wanted, judge=judge) | _theirs(repo, wanted, judge=judge)
    except DvcException as error:
        raise InputError(f"DVC: {error}") from None
    makers = {path: name for name, node in nodes.items() for path in node.outs}
    for node in nodes.values():
        for dep in node.deps:
            made = [p for p in (dep, *dep.parents) if p in makers]
            if not made and dep.is_dir():
                made = [p for p in makers if p.is_relative_to(dep)]
            node.inputs |= {path: makers.get(path) for path in made or [dep]}
    try:
        order = TopologicalSorter(
            {n: filter(None, node.inputs.values()) for n, node in nodes.items()}
        )
        return {name: nodes[name] for name in order.static_order()}
    except CycleError as error:
        raise InputError(f"these stages need one another: {', '.join(error.args[1])}") from None


def _ours(repo: Repo, wanted: Graph, *, judge: bool) -> dict[str, Node]:
    file, nodes = load_file(repo, graph.GRAPH.as_posix()), {}
    locked = graph.read_lock() if judge else {}
    digests = wanted.project.digests() if judge else {}
    for name, data in wanted.wanted.items():
        # The digest covers the keys' values, which DVC would read anew for every stage.
        plain = {key: value for key, value in data.items() if key != "params"}
        stage = StageLoader.load_stage(file, name, plain, locked.get(name))
        nodes[name] = node = _node(stage, judge=judge)
        if name == "plan":
            node.outs.pop(graph.CODE, None)
            if judge and (digests != planned_digests() or not wanted.is_current()):
                node.change = node.change or "the stages have changed"
        elif not stage.frozen:
            node.deps.append(DIGESTS)
            seen = locked.get(name, {}).get("params", {}).get(DIGESTS.as_posix(), {}).get(name, {})
            for part in (
                key for key, value in digests.get(name, {}).items() if value != seen.get(key)
            ):
                node.change = node.change or f"its {part} has changed"
    return nodes


def _theirs(repo: Repo, wanted: Graph, *, judge: bool) -> dict[str, Node]:
    if all(graph.is_ours(*entry) for entry in wanted.written.items()):
        return {}
    stages = (
        s for s in repo.stage.load_all(graph.GRAPH.as_posix()) if isinstance(s, PipelineStage)
    )
    return {
        stage.name: _node(stage, judge=judge)
        for stage in stages
        if stage.name and not graph.is_ours(stage.name, {"cmd": stage.cmd})
    }


def _node(stage: PipelineStage, *, judge: bool) -> Node:
    def local(entries: Any) -> dict[Path, Any]:
        return {Path(str(entry)): entry for entry in entries if entry.protocol == "local"}

    deps = [] if stage.frozen else stage.deps
    change = ""
    if judge:
        found = (status for entry in (*deps, *stage.outs) for status in entry.status().items())
        change = next((f"{path}: {state}" for path, state in found), "")
        change = change or "its command has changed" * bool(stage.cmd_changed)
        change = change or "it always runs" * bool(stage.always_changed or stage.is_callback)
    return Node(local(stage.outs), list(local(deps)), change)
