"""Running one stage so that a crash, an edit or a second run cannot spoil a result."""

import importlib
import os
import shutil
import signal
import threading
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from unpaired.core.console import reporting
from unpaired.core.errors import InputError, RunError
from unpaired.core.files import digest, whole

if TYPE_CHECKING:
    from unpaired.experiments.job import Job

CHECKPOINTS = Path(".checkpoints")
RESUMABLE = ("pretrain", "judge", "train")


@click.command()
@click.argument("name")
def main(name: str) -> None:
    """Run the stage NAME; or `graph` to write dvc.yaml, or `summary` to print the tables."""
    with reporting():
        from unpaired.pipeline.project import Project

        if name == "graph":
            Project().refresh()
        elif name == "summary":
            from unpaired.pipeline.summary import print_summary

            print_summary(Project().jobs.values())
        elif name == "plan":
            plan()
        else:
            _end_with_parent()
            run_stage(name)


def plan() -> None:
    """Check params.yaml and write each stage's orders."""
    from unpaired.pipeline.project import ORDERS, Project

    project = Project()
    if project.refresh():
        raise RunError(
            "params.yaml asks for other stages than dvc.yaml held, so dvc.yaml has been rewritten. "
            "Run the same command again."
        )
    orders = {name: project.orders(job) for name, job in project.jobs.items()}
    shutil.rmtree(ORDERS, ignore_errors=True)
    with whole(ORDERS) as draft:
        draft.mkdir()
        for name, text in orders.items():
            (draft / f"{name}.json").write_text(text)


def run_stage(name: str) -> None:
    """Work in a scratch folder, and move the outputs into place once all of them are made."""
    from unpaired.training import checkpoint

    job, orders = _planned(name)
    inputs = _listing(job)
    content = [digest(path) for path, *_ in inputs] if job.rule in RESUMABLE else os.getpid()
    with checkpoint.owned(CHECKPOINTS / name) as folder:
        scratch = folder / checkpoint.fingerprint(orders, content)
        drafts = {
            role: scratch / "outputs" / role / path.name for role, path in job.outputs.items()
        }
        for draft in drafts.values():
            draft.parent.mkdir(parents=True, exist_ok=True)
        stage = importlib.import_module(f"unpaired.pipeline.stages.{job.rule}")
        stage.run(replace(job, outputs=drafts, scratch=scratch))

        # DVC would record an edit made meanwhile as if it had been used.
        if _planned(name)[1] != orders or _listing(job) != inputs:
            raise RunError(
                f"{name}: its orders or inputs changed while it ran. Run the pipeline again."
            )
        for role, path in job.outputs.items():
            shutil.rmtree(path, ignore_errors=True)
            with whole(path) as final:
                shutil.move(drafts[role], final)


def _planned(name: str) -> tuple["Job", str]:
    """The job and its orders, which must be the ones on which DVC believes that it depends."""
    from unpaired.pipeline.project import ORDERS, Project

    project, path = Project(), ORDERS / f"{name}.json"
    if name not in project.jobs:
        raise InputError(f"params.yaml does not ask for a stage {name!r}. Run the whole pipeline.")
    orders = project.orders(project.jobs[name])
    if not path.exists() or path.read_text() != orders:
        raise RunError(
            f"{name}: its parameters or code were edited after this run was planned, so nothing "
            "was written. Run the pipeline again."
        )
    return project.jobs[name], orders


def _listing(job: "Job") -> list[tuple[Path, int, int]]:
    files = [
        p for top in job.inputs.values() for p in (top, *sorted(top.rglob("*"))) if p.is_file()
    ]
    return [(path, path.stat().st_size, path.stat().st_mtime_ns) for path in files]


def _end_with_parent() -> None:
    """DVC does not pass SIGTERM on, so take its death as one."""
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()
