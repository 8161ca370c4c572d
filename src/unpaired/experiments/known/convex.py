"""Mixtures pushed by gradients of random convex functions, one part for each dimension."""

from pathlib import Path
from typing import Any

import numpy as np

from unpaired.experiments.job import write_part
from unpaired.experiments.known import synthetic


def prepare(options: dict[str, Any], inputs: dict[str, Path], folder: Path) -> None:
    for dimensions in options["dimensions"]:
        problem = synthetic.convex_gradient(
            dimensions, np.random.default_rng([options["seed"], dimensions])
        )
        data = f"gradient of a random convex function: {options['rows']} rows a side"
        write_part(folder / str(dimensions), data, problem.draw(options["rows"]))
