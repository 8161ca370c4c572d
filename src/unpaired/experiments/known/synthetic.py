"""Pairs of distributions whose optimal map is known, because it is a convex function's gradient."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import expit, softmax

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
    stretch, planes, ridges = (
        0.6 * directions(dimensions),
        directions(6),
        directions(dimensions + 2),
    )
    offsets = random.normal(size=len(ridges)) / 2

    def sample(rows: int) -> np.ndarray:
        modes = random.integers(len(means), size=rows)
        return 0.7 * means[modes] + spreads[modes] * random.normal(size=(rows, dimensions))

    def gradient(x: np.ndarray) -> np.ndarray:
        linear = 0.3 * x + x @ stretch.T @ stretch
        split = dimensions**0.5 * softmax(3 * x @ planes.T, axis=1) @ planes
        return linear + split + expit(4 * (x @ ridges.T + offsets)) @ ridges

    return KnownMap(sample, gradient)
