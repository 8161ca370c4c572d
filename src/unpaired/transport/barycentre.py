"""Rows that stand for the barycentre of several domains in shared coordinates."""

from collections.abc import Sequence

import torch
from torch import Tensor

from unpaired.transport import couplings, proportions
from unpaired.transport.costs import squared_distances
from unpaired.transport.gaussian import covariance, monge_matrix
from unpaired.transport.groups import nearest
from unpaired.transport.normalisation import Standardisation, enough_components
from unpaired.transport.sampling import generator, sample_rows

NEIGHBOURS = 40  # Over which a displacement is averaged, so that its noise cancels no variance.


def barycentre(
    domains: Sequence[Tensor], *, balanced: bool, each_column: bool
) -> tuple[Tensor, Tensor]:
    """Of (nᵢ, d) domains: its (k, d) rows, and the number of the pooled row that each began as.

    One domain's rows take the mean of their displacements to every domain. That is one step of
    the fixed-point iteration for the Wasserstein barycentre, and exact where the domains differ
    by shifts and scalings. Unless `balanced`, it also gets the groups that only others have.
    """
    pooled = torch.cat(list(domains))
    components = enough_components(min(map(len, domains)), pooled.shape[1])
    scaler = Standardisation.fit(pooled, pooled, components=components, each_column=each_column)
    points, random = scaler(pooled), generator()
    members = torch.arange(len(pooled), device=pooled.device).split(list(map(len, domains)))
    # The domain that varies most is the likeliest to hold every group.
    origins = max(members, key=len if balanced else lambda own: float(points[own].var(0).sum()))
    start = points[origins]
    for own in () if balanced else members:
        here, there = proportions.estimate(start, points[own])
        shift = here.mean(start) - there.mean(points[own])
        added = own[there.lone]
        origins, start = torch.cat([origins, added]), torch.cat([start, points[added] + shift])
    total, counts = torch.zeros_like(start), start.new_zeros(len(start), 1)
    for own in members:
        x, y, shared = start, points[own], torch.ones_like(counts)
        if not balanced:
            here, there = proportions.estimate(x, y)
            x, y, shared = x[here.thinned(random)], y[there.thinned(random)], ~here.lone[:, None]
        total += shared * _displacement(start, x, y, random)
        counts += shared
    moves = start + total / counts.clamp(min=1) - points[origins]
    return scaler.displace(pooled[origins], moves), origins


def _displacement(points: Tensor, x: Tensor, y: Tensor, random: torch.Generator) -> Tensor:
    """At `points`, that of a smooth map from `x` to `y`: linear, plus a local mean of the rest."""
    a, b = covariance(x), covariance(y)
    ridge = torch.eye(len(a)).to(a) * (a + b).trace() / min(len(x), len(y))
    matrix = monge_matrix(a + ridge, b + ridge).float()
    linear, x = ((rows - x.mean(0)) @ matrix + y.mean(0) for rows in (points, x))
    x, y = (rows[sample_rows(len(rows), random)] for rows in (x, y))
    cost = squared_distances(x, y)
    plan = couplings.sinkhorn(cost, 0.01 * float(cost.mean()) + 1e-12, iterations=200).plan
    rest = plan @ y / plan.sum(1, keepdim=True) - x
    near = nearest(linear, x, NEIGHBOURS)
    return linear - points + torch.cat([rest[part].mean(1) for part in near.split(512)])
