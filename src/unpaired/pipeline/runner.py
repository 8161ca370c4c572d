"""Running one stage so that a crash, an edit or a second run cannot spoil a result."""

import runpy
import shutil
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import filelock

from unpaired.core.errors import InputError, RunError
from unpaired.core.files import digest, whole
from unpaired.experiments.job import files_under, write_json
from unpaired.pipeline.graph import Graph
from unpaired.pipeline.params import PARAMS
from unpaired.pipeline.project import DIGESTS, Project, planned_digests, scripts, short_hash
from unpaired.training.ownership import LOCK, PATIENCE_SECONDS, owned

CHECKPOINTS = Path(".checkpoints")
RESUMABLE = ("download", "pretrain", "judge", "train", "evaluate")


def claim_folder() -> filelock.BaseFileLock:
    """A lock on the project, unless another run or one of its stages is alive on any node."""
    CHECKPOINTS.mkdir(exist_ok=True)
    try:
        (lock := filelock.FileLock(CHECKPOINTS / LOCK)).acquire(timeout=0)
        for stage in CHECKPOINTS.glob(f"*/{LOCK}"):
            with filelock.FileLock(stage, timeout=PATIENCE_SECONDS):
                pass
    except filelock.Timeout:
        raise RunError("another run is at work here. Wait for it, or stop it.") from None
    return lock


def plan() -> None:
    """Check params.yaml, bring dvc.yaml up to date, and write the digests."""
    (project := Project()).check()
    graph = Graph(project)
    # A queued experiment cannot be run again, and the digests alone keep its results fresh.
    queued = ".dvc" in Path.cwd().parts and graph.has_same_files()
    graph.write(stages_too=not queued)
    if not (queued or graph.is_current()):
        raise RunError(
            "params.yaml asks for other stages or keys than dvc.yaml held, so dvc.yaml has been "
            "rewritten. Run the same command again."
        )
    with whole(DIGESTS) as draft:
        write_json(draft, project.digests())


def run_stage(name: str) -> None:
    """Work in a scratch folder, and move the outputs into place once all of them are made."""
    if name == "plan":
        return plan()
    started = _listing([PARAMS])
    job = (project := _as_planned(name)).jobs[name]
    read = [*scripts(job), *job.inputs.values()]
    code, inputs = _listing(project.code(job)), _listing(read)
    if b"def run(" not in read[0].read_bytes():
        raise InputError(f"{read[0]} is out of date. Run `python stages/run.py upgrade`.")
    with owned(CHECKPOINTS / name) as folder, ExitStack() as stack:
        if job.rule in RESUMABLE:
            key = [project.digest(job), *(digest(path) for path, *_ in inputs)]
            scratch = folder / short_hash(key)
        else:
            scratch = Path(stack.enter_context(TemporaryDirectory(dir=folder)))
        drafts = {role: scratch / "out" / role / path.name for role, path in job.outputs.items()}
        for draft in drafts.values():
            draft.parent.mkdir(parents=True, exist_ok=True)
        work = runpy.run_path(str(read[0]))["run"]  # As it is now, and not as it was at launch.
        work(replace(job, outputs=drafts, scratch=scratch))

        # DVC would record an edit made meanwhile as if it had been used.
        if _listing([PARAMS, *project.code(job)]) != started + code:
            _as_planned(name)
        if _listing(read) != inputs:
            raise RunError(f"{name}: its inputs changed while it ran. Run the pipeline again.")
        for role, path in job.outputs.items():
            shutil.rmtree(path, ignore_errors=True)
            with whole(path) as final:
                shutil.move(drafts[role], final)


def _as_planned(name: str) -> Project:
    """The project, if the stage is still what DVC believes it to be."""
    project = Project()
    if name not in project.jobs:
        raise InputError(f"params.yaml does not ask for a stage {name!r}. Run the whole pipeline.")
    if project.digest(project.jobs[name]) != planned_digests().get(name):
        raise RunError(
            f"{name}: its parameters or code were edited after the stage `plan` last ran, so "
            "nothing was written. Run the pipeline again, without --single-item."
        )
    return project


def _listing(tops: list[Path]) -> list[tuple[Path, int, int]]:
    files = (path for top in tops for path in files_under(top))
    return [(path, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
