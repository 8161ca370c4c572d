"""Measures of a map that need no judge. Rows are (n, d), and `mapped` holds the image of `x`."""

import numpy as np
import torch
from torch import Tensor

from unpaired.transport import couplings
from unpaired.transport.costs import squared_distances
from unpaired.transport.discrepancies import energy_distance
from unpaired.transport.sampling import generator


def of_map(x: Tensor, mapped: Tensor, returned: Tensor, y: Tensor) -> dict[str, float]:
    """The scores of sources, their outputs and those mapped back, against the targets `y`."""
    scores = {
        "discrepancy": discrepancy(mapped, y),
        "variance_ratio": variance_ratio(mapped, y),
        "round_trip_error": round_trip_error(x, returned),
    }
    if x.shape == mapped.shape:
        scores["transport_cost"] = transport_cost(x, mapped)
        scores["monge_gap"] = monge_gap(x, mapped) if mapped is not x else 0.0
    return scores


def transport_cost(x: Tensor, mapped: Tensor) -> float:
    """Equation 1 under the squared Euclidean cost."""
    return float((mapped - x).square().sum(1).mean())


def monge_gap(x: Tensor, mapped: Tensor) -> float:
    """The map's cost less the optimal cost between the same inputs and outputs."""
    cost = squared_distances((x - x.mean(0)).double(), (mapped - mapped.mean(0)).double())
    return max(0.0, float(cost.diagonal().mean()) - couplings.least_cost(cost))


def discrepancy(x: Tensor, y: Tensor) -> float:
    """The energy distance."""
    centre = y.double().mean(0)
    return float(energy_distance(x - centre, y - centre))


def discrepancy_noise(y: Tensor, splits: int = 8) -> float:
    """The typical size of the discrepancy between two halves of the target itself."""
    random = generator()
    halves = (y[torch.randperm(len(y), generator=random)].chunk(2) for _ in range(splits))
    return float(np.sqrt(np.mean([discrepancy(*pair) ** 2 for pair in halves])))


def variance_ratio(mapped: Tensor, y: Tensor) -> float:
    """One when the spreads agree, and zero for a collapsed map."""
    return float(mapped.var(0).sum() / y.var(0).sum().clamp(min=1e-30))


def round_trip_error(x: Tensor, returned: Tensor) -> float:
    """|returned − x| as a percentage of the spread of x about its mean."""
    return 100 * float((returned - x).norm() / (x - x.mean(0)).norm().clamp(min=1e-30))


def straightness(path: Tensor) -> float:
    """|φ₁ − φ₀|² over the kinetic energy, for (K + 1, n, d) positions at even times.

    It is one if every path is straight and its speed constant, as the optimal ones are.
    """
    energy = (len(path) - 1) * path.diff(dim=0).square().sum()
    return float((path[-1] - path[0]).square().sum() / energy)


def l2_uvp(mapped: Tensor, truth: Tensor) -> float:
    """The mean squared error as a percentage of the truth's total variance."""
    return 100 * transport_cost(truth, mapped) / float(truth.var(0).sum())


def rate(outcomes: np.ndarray) -> float:
    return 100 * float(np.mean(outcomes))


def rate_interval(outcomes: np.ndarray) -> tuple[float, float]:
    """Wilson's 95% interval of `rate`."""
    from scipy.stats import binomtest

    low, high = binomtest(int(np.sum(outcomes)), len(outcomes)).proportion_ci(method="wilson")
    return 100 * low, 100 * high
