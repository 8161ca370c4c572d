"""Rows that stand for the barycentre of several domains in shared coordinates."""

from collections.abc import Sequence

import torch
from torch import Tensor

from unpaired.transport import couplings
from unpaired.transport.costs import squared_distances
from unpaired.transport.gaussian import covariance, monge_matrix
from unpaired.transport.groups import nearest
from unpaired.transport.normalisation import Standardisation, enough_components
from unpaired.transport.overlay import Overlay
from unpaired.transport.sampling import SAMPLE, generator, sample_rows

NEIGHBOURS = 40  # Over which a displacement is averaged, so that its noise cancels no variance.


def barycentre(
    domains: Sequence[Tensor], *, balanced: bool, each_column: bool
) -> tuple[Tensor, Tensor]:
    """Of (nᵢ, d) domains: its (k, d) rows, and the number of the pooled row that each began as.

    One domain's rows take the mean of their displacements to every domain. That is one step of
    the fixed-point iteration for the Wasserstein barycentre, and exact where the domains differ
    by shifts and scalings. Unless `balanced`, it is a sample of all the domains overlaid, and so
    has every domain's groups.
    """
    pooled = torch.cat(list(domains))
    components = enough_components(min(map(len, domains)), pooled.shape[1])
    scaler = Standardisation.fit(pooled, pooled, components=components, each_column=each_column)
    points, random = scaler(pooled), generator()
    members = torch.arange(len(pooled), device=pooled.device).split(list(map(len, domains)))
    origins = max(members, key=len)
    if balanced:
        start = points[origins]
        moves = torch.zeros_like(start)
        for own in members:
            moves += _displacement(start, points[own], random) / len(members)
    else:
        overlay = Overlay.of([points[own] for own in members], None, random)
        origins = sample_rows(len(points), random, max(len(origins), SAMPLE)).to(origins)
        moves = torch.cat(overlay.outputs).to(points)[origins] - points[origins]
    return scaler.displace(pooled[origins], moves), origins


def _displacement(x: Tensor, y: Tensor, random: torch.Generator) -> Tensor:
    """That of a smooth map from `x` to `y`: linear, plus a local mean of the rest."""
    a, b = covariance(x), covariance(y)
    ridge = torch.eye(len(a)).to(a) * (a + b).trace() / min(len(x), len(y))
    matrix = monge_matrix(a + ridge, b + ridge).float()
    linear = (x - x.mean(0)) @ matrix + y.mean(0)
    some, y = (rows[sample_rows(len(rows), random)] for rows in (linear, y))
    cost = squared_distances(some, y)
    plan = couplings.sinkhorn(cost, 0.01 * float(cost.mean()) + 1e-12, iterations=200).plan
    rest = plan @ y / plan.sum(1, keepdim=True) - some
    near = nearest(linear, some, NEIGHBOURS)
    return linear - x + torch.cat([rest[part].mean(1) for part in near.split(512)])
