"""`unpaired init`: a folder with the pipeline, beside an installed package."""

import shutil
import subprocess
from pathlib import Path

from unpaired.core.errors import RunError
from unpaired.model.outputs import check_output
from unpaired.pipeline.project import PACKAGE, refresh_in

FILES = (
    "Snakefile",
    "params.yaml",
    "profiles",
    "stages/run.py",
    ".dvc/config",
    ".dvcignore",
    ".gitignore",
)


def init(folder: Path) -> None:
    check_output(folder, folder=True)
    if not shutil.which("git"):
        raise RunError("the pipeline needs git. Install it.")
    # A wheel carries these files. An editable install finds them in its checkout.
    template = PACKAGE / "template" if (PACKAGE / "template").exists() else PACKAGE.parents[1]
    for name in FILES:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        copy = shutil.copytree if (template / name).is_dir() else shutil.copyfile
        copy(template / name, folder / name)
    with (folder / ".gitignore").open("a") as ignored:
        ignored.write("/src/unpaired\n")
    subprocess.run(["git", "init", "--quiet", folder], check=True)
    refresh_in(folder)
    print(f"Made {folder}. Run `snakemake --cores 2` there, and edit params.yaml to add your data.")
