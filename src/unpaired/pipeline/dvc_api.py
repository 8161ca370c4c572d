"""What Snakemake asks of DVC: which stages are stale, and to run one. This uses DVC's internals."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import dvc.rwlock
import dvc.stage.run
from dvc.dvcfile import load_file
from dvc.exceptions import DvcException
from dvc.repo import Repo
from dvc.stage.loader import StageLoader
from dvc.stage.serialize import to_lockfile
from dvc.utils import serialize

from unpaired.core.errors import RunError
from unpaired.core.files import whole
from unpaired.pipeline import graph, params
from unpaired.pipeline.project import DIGESTS, planned_digests

FORCED = Path(".checkpoints/forced")  # Names the stages that DVC must not restore from its cache.


def survey(wanted: graph.Graph, *, status: bool) -> dict[str, tuple[Any, str]]:
    """Each stage as it will be once `plan` has run, and with `status` why it is stale, if it is."""
    with _repository() as repo:
        locked, theirs = graph.read_lock(), wanted.written.keys() - wanted.ours.keys()
        # The digests cover the keys' values, which DVC would read anew for every stage.
        stages = [
            _load(repo, n, data | {"params": []}, locked) for n, data in wanted.wanted.items()
        ]
        written = repo.stage.load_all(graph.GRAPH.as_posix()) if theirs else []
        stages += [stage for stage in written if stage.name.partition("@")[0] in theirs]
        stages[0].outs = stages[0].outs[:1]  # Snakemake must not touch the link to the package.
        changes = {stage.name: _change(stage) if status else "" for stage in stages}
    digests = wanted.project.digests() if status else {}
    if status and (digests != planned_digests() or not wanted.is_current()):
        changes["plan"] = changes["plan"] or "the stages have changed"
    for name, parts in digests.items():
        seen = locked.get(name, {}).get("params", {}).get(DIGESTS.as_posix(), {}).get(name, {})
        for part in parts:
            if parts[part] != seen.get(part) and not wanted.wanted[name].get("frozen"):
                changes[name] = changes[name] or f"its {part} has changed"
    return {stage.name: (stage, changes[stage.name]) for stage in stages}


def repro(name: str, run: Callable[[str], None]) -> None:
    """`dvc repro --single-item NAME`, but a stage of ours is `run` in this process."""
    serialize.LOADERS[".yaml"] = lambda path, **_: params.parse(Path(path).read_bytes())
    # DVC's list of busy files goes by process ids, which mean nothing on another node.
    dvc.rwlock.rwlock = lambda *_: nullcontext()
    with _repository() as repo, repo.scm_context(quiet=True):
        data = graph.read(graph.GRAPH)["stages"].get(name, {})
        if graph.is_ours(name, data):  # It uses no template, so DVC need not read the others.
            stage = _load(repo, name, data, graph.read_lock())
            dvc.stage.run.cmd_run = lambda *_, **__: run(name)
        else:
            stage = repo.stage.load_one(name=name)
        if stage.reproduce(force=FORCED.exists() and name in FORCED.read_text().splitlines()):
            _record(stage)
            repo.scm_context.track_file(str(graph.LOCK))


def _record(stage: Any) -> None:
    """As `stage.dump`, but with no parsing of the other entries, which outlasts many a stage."""
    own = serialize.dumps_yaml({"schema": "2.0", "stages": to_lockfile(stage)})
    texts = [graph.LOCK.read_text("utf-8"), own] if graph.LOCK.exists() else [own]
    entries = (entry for text in texts for entry in re.split(r"(?m)^(?=  \S)", text))
    with whole(graph.LOCK) as draft:
        draft.write_text("".join({e.partition("\n")[0]: e for e in entries}.values()), "utf-8")


@contextmanager
def _repository() -> Iterator[Repo]:
    config = {} if graph.in_git() else {"core": {"no_scm": True}}
    try:
        with Repo(config=config, _wait_for_lock=True) as repo, repo.lock:
            yield repo
    except DvcException as error:
        raise RunError(f"DVC: {error}") from None


def _load(repo: Repo, name: str, data: graph.Stage, locked: dict[str, graph.Stage]) -> Any:
    file = load_file(repo, graph.GRAPH.as_posix())
    return StageLoader.load_stage(file, name, data, locked.get(name))


def _change(stage: Any) -> str:
    for entry in [*stage.deps * (not stage.frozen), *stage.outs]:
        for path, state in entry.status().items():
            return f"{path}: {state}"
    if stage.always_changed or stage.is_callback:
        return "it always runs"
    return "its command has changed" * bool(stage.cmd_changed)
