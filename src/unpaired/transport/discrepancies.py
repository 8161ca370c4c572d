"""Discrepancies D between two samples (n, d) and (m, d) that need no training."""

import torch
from torch import Tensor

from unpaired.transport.costs import squared_distances
from unpaired.transport.couplings import sinkhorn

VOTERS, VOTING_ROWS = 10, 1000
BLOCK_ROWS = 256  # Whose distances stay in the cache.


def sinkhorn_divergence(x: Tensor, y: Tensor, epsilon: float, *, iterations: int = 200) -> Tensor:
    """OTε(x, y) − ½ OTε(x, x) − ½ OTε(y, y) under the squared Euclidean cost."""

    def entropic_cost(a: Tensor, b: Tensor) -> Tensor:
        cost = squared_distances(a, b)
        solution = sinkhorn(
            cost, epsilon, iterations=iterations, tolerance=1e-3 if a.is_cpu else None
        )
        # The value is the dual's, and the gradient with respect to the cost is the plan.
        linear = (solution.plan * cost).sum()
        return solution.f.mean() + solution.g.mean() + linear - linear.detach()

    return entropic_cost(x, y) - (entropic_cost(x, x) + entropic_cost(y, y)) / 2


def energy_distance(x: Tensor, y: Tensor) -> Tensor:
    """The unbiased squared MMD of the kernel −|x − y|, which needs no bandwidth.

    It is zero on average for two samples of one distribution, in any dimension, and positive
    otherwise, so a collapsed map cannot win.
    """

    def within(a: Tensor) -> Tensor:
        starts = range(0, len(a), BLOCK_ROWS)
        above = [torch.cdist(a[i : i + BLOCK_ROWS], a[i:]).triu(1).sum() for i in starts]
        return torch.stack(above).sum() / (len(a) * (len(a) - 1))

    across = torch.stack([torch.cdist(block, y).sum() for block in x.split(BLOCK_ROWS)]).sum()
    return 2 * (across / (len(x) * len(y)) - within(x) - within(y))


def weighted_energy(points: Tensor, lines: Tensor, weights: Tensor) -> Tensor:
    """The energy distance between the positive and the negative part of each of (k, n) `weights`.

    It is the mean of that between the (n, d) `points` and that along each of (n, l) `lines`, which
    sees a change of shape sooner. Each row of weights sums to zero.
    """
    whole = -((weights @ squared_distances(points, points).sqrt_()) * weights).sum(1)
    ordered, order = lines.T.contiguous().sort(1)
    gaps = weights[:, order[:, :-1]].cumsum_(2)  # Between the two distribution functions.
    return whole / 2 + gaps.square_().flatten(1) @ ordered.diff(dim=1).flatten() / len(order)


def separation(a: Tensor, b: Tensor) -> tuple[float, float]:
    """How well a row's neighbours tell which sample it is from, and that figure's noise.

    It is 2 AUC − 1 of that vote: 0 for two samples of one distribution, and 1 if they lie apart.
    The rows must come in random order. It has no gradient.
    """
    count = min(len(a), len(b), VOTING_ROWS)
    rows = torch.cat([a[:count], b[:count]])
    rows = (rows - rows.mean(0)).float()
    distances = squared_distances(rows, rows).fill_diagonal_(torch.inf)
    nearest = distances.topk(min(VOTERS, count // 2), largest=False).indices
    first, second = (nearest >= count).sum(1).split(count)
    return float((second[:, None] - first).sign().float().mean()), 1.1 / count**0.5
