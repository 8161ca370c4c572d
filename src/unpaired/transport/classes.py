"""A class for every row of two domains, from those that are known."""

import torch
from torch import Tensor
from torch.nn import functional

from unpaired.transport import couplings
from unpaired.transport.costs import squared_distances
from unpaired.transport.groups import nearest, neighbour_graph, reduced, vote
from unpaired.transport.sampling import generator, sample_rows

UNKNOWN = -1
SPREADING, SMOOTHING = 20, 2  # Steps along the graph of neighbours.
EPSILON = 0.02  # In units of the two domains' total variance.


def covers(own: Tensor, other: Tensor) -> bool:
    """Whether a side's known classes can stand for all its rows: most have one, or all occur."""
    known = own[own != UNKNOWN]
    every = bool(torch.isin(other[other != UNKNOWN], known).all())
    return len(known) > 0 and (every or 2 * len(known) >= len(own))


def propagate_labels(rows: Tensor, classes: Tensor) -> Tensor:
    """Fill the unknown `classes` (n,) of (n, d) rows from the known ones among neighbours."""
    unknown = classes == UNKNOWN
    if not unknown.any():
        return classes
    rows, random = reduced(rows, rows)[0], generator()
    known, others = (m.nonzero()[sample_rows(int(m.sum()), random), 0] for m in (~unknown, unknown))
    some = torch.cat([known, others])
    given = functional.one_hot(classes[known]).float()
    # Each row's nearest known one decides only where the graph leads to none.
    beliefs = 1e-6 * given[nearest(rows[some], rows[known], 1)[:, 0]]
    graph = neighbour_graph(rows[some])
    for _ in range(SPREADING):
        beliefs[: len(known)] = given
        beliefs = graph @ beliefs
    return classes.where(~unknown, vote(rows, rows[some], beliefs.argmax(1), 1))


def transfer_labels(x: Tensor, classes: Tensor, y: Tensor, known: Tensor) -> Tensor:
    """Classes for `y` (m, d) from those of `x` (n, d), by a plan that keeps the `known` (m,)."""
    (x, y), random = reduced(x, y), generator()
    i, j = (sample_rows(len(rows), random) for rows in (x, y))
    cost = squared_distances(x[i] - x.mean(0), y[j] - y.mean(0))
    cost += (known[j] != UNKNOWN) & (classes[i, None] != known[j])
    count = int(max(classes.max(), known.max())) + 1
    plan = couplings.sinkhorn(cost, EPSILON, iterations=100).plan
    beliefs = len(j) * plan.T @ functional.one_hot(classes[i], count).float()
    given, graph = known[j] != UNKNOWN, neighbour_graph(y[j])
    for _ in range(SMOOTHING):
        beliefs[given] = functional.one_hot(known[j][given], count).float()
        beliefs = graph @ beliefs
    return known.where(known != UNKNOWN, vote(y, y[j], beliefs.argmax(1), 1))
