"""Two Gaussians, in one or two dimensions."""

from pathlib import Path
from typing import Any

import numpy as np

from unpaired.experiments.job import write_part
from unpaired.experiments.known import synthetic


def prepare(options: dict[str, Any], inputs: dict[str, Path], folder: Path) -> None:
    problem = synthetic.gaussians(options["dimensions"], np.random.default_rng(options["seed"]))
    data = f"Gaussians in {options['dimensions']}-D: {options['rows']} rows a side"
    write_part(folder / "all", data, problem.draw(options["rows"]))
