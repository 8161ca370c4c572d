"""Pairs of distributions whose optimal map is known, because it is a convex function's gradient."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.special import expit, softmax

from unpaired.experiments.job import write_part
from unpaired.transport.gaussian import monge_matrix

# The two covariances, which in 2-D do not commute, and the target's mean.
GAUSSIANS = {
    1: ([[1.0]], [[0.25]], [5.0]),
    2: ([[2.0, 0.9], [0.9, 0.7]], [[0.5, -0.3], [-0.3, 1.5]], [4.0, 1.0]),
}


@dataclass(frozen=True)
class KnownMap:
    sample: Callable[[int], np.ndarray]
    apply: Callable[[np.ndarray], np.ndarray]

    def draw(self, rows: int, test_rows: int = 4096) -> dict[str, np.ndarray]:
        """Unpaired rows to fit on, and test rows with their true images."""
        test = self.sample(test_rows)
        arrays = {"source": self.sample(rows), "target": self.apply(self.sample(rows))}
        arrays |= {"source_test": test, "target_test": self.apply(test)}
        return {name: array.astype(np.float32) for name, array in arrays.items()}


def prepare(options: dict[str, Any], inputs: dict[str, Path], folder: Path) -> None:
    seed, rows, dimensions = options["seed"], options["rows"], options["dimensions"]
    if options["kind"] == "gaussians":
        arrays = gaussians(dimensions, np.random.default_rng(seed)).draw(rows)
        write_part(folder / "all", f"Gaussians in {dimensions}-D: {rows} rows a side", arrays)
        return
    for count in dimensions:
        arrays = convex_gradient(count, np.random.default_rng([seed, count])).draw(rows)
        data = f"gradient of a random convex function: {rows} rows a side"
        write_part(folder / str(count), data, arrays)


def gaussians(dimensions: int, random: np.random.Generator) -> KnownMap:
    source, target, mean = map(np.array, GAUSSIANS[dimensions])
    matrix = monge_matrix(torch.tensor(source), torch.tensor(target)).numpy()
    return KnownMap(
        lambda rows: random.multivariate_normal(np.zeros(dimensions), source, rows),
        lambda x: x @ matrix + mean,
    )


def convex_gradient(dimensions: int, random: np.random.Generator) -> KnownMap:
    """Four Gaussians, pushed by the gradient of a quadratic, a log-sum-exp and softplus ridges."""

    def directions(count: int) -> np.ndarray:
        return random.normal(size=(count, dimensions)) / dimensions**0.5

    means, spreads = random.normal(size=(4, dimensions)), random.uniform(0.5, 1, (4, dimensions))
    stretch = 0.6 * directions(dimensions)
    planes, ridges = directions(6), directions(dimensions + 2)
    offsets = random.normal(size=len(ridges)) / 2

    def sample(rows: int) -> np.ndarray:
        modes = random.integers(len(means), size=rows)
        return 0.7 * means[modes] + spreads[modes] * random.normal(size=(rows, dimensions))

    def gradient(x: np.ndarray) -> np.ndarray:
        linear = 0.3 * x + x @ stretch.T @ stretch
        split = dimensions**0.5 * softmax(3 * x @ planes.T, axis=1) @ planes
        return linear + split + expit(4 * (x @ ridges.T + offsets)) @ ridges

    return KnownMap(sample, gradient)
