"""Running one stage so that a crash, an edit or a second run cannot spoil a result."""

import hashlib
import importlib
import os
import shutil
import signal
import threading
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import click

from unpaired.core.console import reporting
from unpaired.core.errors import InputError, RunError
from unpaired.core.files import digest, whole
from unpaired.experiments.job import Job
from unpaired.pipeline import orders
from unpaired.training.ownership import owned

if TYPE_CHECKING:
    from unpaired.pipeline.project import Project

CHECKPOINTS = Path(".checkpoints")
RESUMABLE = ("download", "pretrain", "judge", "train", "evaluate")


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("name")
@click.argument("snakemake_options", nargs=-1, type=click.UNPROCESSED)
def main(name: str, snakemake_options: tuple[str, ...]) -> None:
    """Run the stage NAME; or `graph` to write dvc.yaml, or `summary` to print the tables.

    `slides` makes the slides' table from the Wikipedia vectors, and takes Snakemake's options.
    """
    with reporting():
        if name == "slides":
            from unpaired.pipeline.slides import make_table

            make_table(snakemake_options)
        elif snakemake_options:
            raise InputError(f"{name} takes no options, but got {' '.join(snakemake_options)}.")
        elif name == "graph":
            _project().refresh()
        elif name == "summary":
            from unpaired.pipeline.summary import print_summary

            print_summary(_project().jobs.values())
        elif name == "plan":
            plan()
        else:
            _end_with_parent()
            run_stage(name)


def plan() -> None:
    """Check params.yaml and write each stage's orders."""
    planned_from, project = digest(orders.PARAMS), _project()
    if project.refresh():
        raise RunError(
            "params.yaml asks for other stages than dvc.yaml held, so dvc.yaml has been rewritten. "
            "Run the same command again."
        )
    texts = {orders.path_of(name).name: project.orders(job) for name, job in project.jobs.items()}
    shutil.rmtree(orders.ORDERS, ignore_errors=True)
    with whole(orders.ORDERS) as draft:
        draft.mkdir()
        for name, text in (texts | {orders.PLANNED_FROM: planned_from}).items():
            (draft / name).write_text(text)


def run_stage(name: str) -> None:
    """Work in a scratch folder, and move the outputs into place once all of them are made."""
    planned = _planned(name)
    job = orders.job_in(planned)
    inputs = _listing(job)
    with owned(CHECKPOINTS / name) as folder, ExitStack() as stack:
        if job.rule in RESUMABLE:
            key = planned + "".join(digest(path) for path, *_ in inputs)
            scratch = folder / hashlib.sha256(key.encode()).hexdigest()[:16]
        else:
            scratch = Path(stack.enter_context(TemporaryDirectory(dir=folder)))
        drafts = {
            role: scratch / "outputs" / role / path.name for role, path in job.outputs.items()
        }
        for draft in drafts.values():
            draft.parent.mkdir(parents=True, exist_ok=True)
        stage = importlib.import_module(f"unpaired.pipeline.stages.{job.rule}")
        stage.run(replace(job, outputs=drafts, scratch=scratch))

        # DVC would record an edit made meanwhile as if it had been used.
        if _planned(name) != planned or _listing(job) != inputs:
            raise RunError(
                f"{name}: its orders or inputs changed while it ran. Run the pipeline again."
            )
        for role, path in job.outputs.items():
            shutil.rmtree(path, ignore_errors=True)
            with whole(path) as final:
                shutil.move(drafts[role], final)


def _project() -> "Project":
    from unpaired.pipeline.project import Project  # It imports torch, to check the settings.

    return Project()


def _planned(name: str) -> str:
    """The orders on which DVC believes that a stage depends, which must be the ones of today."""
    path = orders.path_of(name)
    planned = path.read_text() if path.exists() else ""
    if planned and orders.untouched(planned):
        return planned
    project = _project()
    if name not in project.jobs:
        raise InputError(f"params.yaml does not ask for a stage {name!r}. Run the whole pipeline.")
    if project.orders(project.jobs[name]) != planned:
        raise RunError(
            f"{name}: its parameters or code were edited after this run was planned, so nothing "
            "was written. Run the pipeline again."
        )
    return planned


def _listing(job: Job) -> list[tuple[Path, int, int]]:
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
