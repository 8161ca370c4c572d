"""The command line of the scripts in stages/."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import click
from ruamel.yaml import YAML

from unpaired.core.console import reporting
from unpaired.core.errors import InputError, RunError
from unpaired.pipeline import runner, template
from unpaired.pipeline.graph import Graph
from unpaired.pipeline.params import PARAMS, read
from unpaired.pipeline.project import Project

SLIDES, TABLE = Path("data/slides"), "word_translation"


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("name")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def command(name: str, arguments: tuple[str, ...]) -> None:
    """Run the stage NAME of dvc.yaml, or one of these commands.

    \b
    graph    Bring dvc.yaml up to date with params.yaml.
    repro    Have DVC run the stage that follows, as Snakemake's rules do.
    summary  Print the tables.
    slides   Make the slides' table from the Wikipedia vectors. It takes Snakemake's options.
    upgrade  Replace the Snakefile, profiles and scripts with those of the installed release.
    """
    with reporting():
        if name == "slides":
            slides(arguments or ["--cores", "all"])
        elif name == "repro" and len(arguments) == 1:
            from unpaired.pipeline.dvc_api import repro

            repro(arguments[0], runner.run_stage)
        elif arguments:
            raise InputError(f"{name} takes no options, but got {' '.join(arguments)}.")
        elif name == "graph":
            Graph(Project()).write()
        elif name == "summary":
            summary()
        elif name == "upgrade":
            template.upgrade()
        else:
            runner.run_stage(name)


def summary() -> None:
    """Print the headline tables."""
    import pandas as pd

    from unpaired.experiments import tables

    *jobs, last = Project().jobs.values()
    for path in (job.outputs["table"] for job in jobs if job.rule == "tables"):
        print(f"\n{path}\n{tables.bare(pd.read_csv(path)).to_string(index=False)}")
    report = last.outputs["report"]
    print(f"\nPictures: {report.with_name('figures')}\nReport:   {report}")


def slides(snakemake_options: Sequence[str]) -> None:
    """Run the table's rows at `paper` scale in a project of their own, and print both figures."""
    from unpaired.experiments.papers import beside_the_slides

    paper = read()[1][-1]
    rows = {name: e for name, e in paper.experiments.items() if (e.table or e.dataset) == TABLE}
    values = paper.top.model_dump(include={"seed", "device"}) | {"scale": "paper", "groups": []}
    values["experiments"] = {name: experiment.written() for name, experiment in rows.items()}
    used = (experiment.dataset for experiment in rows.values())
    values["datasets"] = {name: paper.datasets[name].replace(group=None).written() for name in used}
    if not SLIDES.exists():
        _run("unpaired", "init", str(SLIDES))
    YAML().dump(values, SLIDES / PARAMS)
    shutil.copytree("profiles", SLIDES / "profiles", dirs_exist_ok=True)
    if data := os.environ.get("UNPAIRED_DATA"):
        os.environ["UNPAIRED_DATA"] = str(Path(data).absolute())
    _run("snakemake", *snakemake_options, folder=SLIDES)
    table = beside_the_slides(SLIDES / f"results/paper/tables/{TABLE}.csv")
    table.to_csv(path := SLIDES / "results/paper/slides.csv")
    print(f"P@1 with CSLS\n{table.to_string(na_rep='')}\nWrote {path}")


def _run(program: str, *arguments: str, folder: Path = Path()) -> None:
    if subprocess.run([Path(sys.executable).with_name(program), *arguments], cwd=folder).returncode:
        raise RunError(f"{program} failed; see above. Run the same command to resume.")
