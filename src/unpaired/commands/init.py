"""`unpaired init`: a folder with the pipeline, beside an installed package."""

import contextlib
import shutil
import subprocess
from pathlib import Path

from unpaired.core.errors import RunError
from unpaired.core.outputs import check_output
from unpaired.pipeline import template
from unpaired.pipeline.graph import CODE, Graph
from unpaired.pipeline.project import Project


def init(folder: Path) -> None:
    check_output(folder, folder=True)
    if not shutil.which("git"):
        raise RunError("the pipeline needs git. Install it.")
    subprocess.run(["git", "init", "--quiet", "--", folder], check=True)
    with contextlib.chdir(folder):
        template.copy(*template.REPLACED, *template.ONCE)
        with Path(".gitignore").open("a") as ignored:
            ignored.write(f"/{CODE.as_posix()}\n")
        Graph(Project()).write()
    print(f"Made {folder}. Run `snakemake --cores 2` there, and edit params.yaml to add your data.")
