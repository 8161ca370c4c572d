"""`unpaired init`: a folder with the pipeline, beside an installed package."""

import contextlib
import json
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from unpaired.core.errors import InputError, RunError
from unpaired.core.outputs import check_output
from unpaired.formats import open_input
from unpaired.pipeline import template
from unpaired.pipeline.params import PARAMS
from unpaired.pipeline.project import TEMPLATE

STARTER = """\
# The manual's page on params.yaml explains these keys, and lists the others.
scale: quick
groups: []
seed: 0
device: auto  # auto, cpu, cuda or cuda:N

datasets:
  mine:
    kind: files  # A fifth of the rows is held out for the scores.
    source: {}
    target: {}
    # labels: type  # A column of classes.
    # pair_on: id   # A column that names known pairs.

experiments:
  default: {{dataset: mine, seeds: 3}}  # The method that `unpaired fit` chooses.
  # simple: {{dataset: mine, sweep: {{method: [mean_shift, linear]}}}}
"""


def init(folder: Path, inputs: Sequence[Path] = ()) -> None:
    """With a source and a target as `inputs`, it studies those and not the papers."""
    if len(inputs) not in (0, 2):
        raise InputError("give both SOURCE and TARGET for your own data, or neither.")
    for path in inputs:
        open_input(path)  # Refuses a file that is missing, or of no known kind.
    check_output(folder, folder=True)
    if not shutil.which("git"):
        raise RunError("the pipeline needs git. Install it.")
    names = [json.dumps(str(path.absolute()), ensure_ascii=False) for path in inputs]
    params = STARTER.format(*names) if inputs else (TEMPLATE / PARAMS).read_text("utf-8")
    subprocess.run(["git", "init", "--quiet", "--", folder], check=True)
    with contextlib.chdir(folder):
        PARAMS.write_text(params, "utf-8")
        Path(".dvc").mkdir()
        shutil.copyfile(TEMPLATE / ".dvc/config", ".dvc/config")
        template.upgrade()
    print(f"Made {folder}. Run `snakemake --cores 2` there. Its params.yaml says what is run.")
