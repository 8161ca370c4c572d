"""The coordinates in which maps are fitted, and the way back to the user's own."""

from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from unpaired.transport.gaussian import covariance
from unpaired.transport.sampling import SAMPLE, row_limit, strided
from unpaired.transport.wide import blocks, by_blocks, leading_axes, principal_axes

MOST_FITTED = 512  # More than this are fitted in principal components.
EXACT_DIMENSIONS, EXACT_NUMBERS = 1024, 2**24  # Within either, those are found exactly.
UNLIKE_SPREADS, EVERY_COLUMN = 20, 64
PLANE_ROWS = 400  # Of each cloud.


class Standardisation(nn.Module):
    """One centre and scale for both domains, so that the Euclidean cost keeps its meaning.

    Only the displacement is carried back, in double precision. So constant columns, and whatever
    lies outside the principal components, stay exactly as they were.
    """

    centre: Tensor
    scale: Tensor
    varying: Tensor
    basis: Tensor

    def __init__(self, dimensions: int, components: int | None) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(dimensions, dtype=torch.float64))
        self.register_buffer("scale", torch.ones(dimensions, dtype=torch.float64))
        self.register_buffer("varying", torch.ones(dimensions, dtype=torch.bool))
        self.register_buffer("basis", torch.zeros(dimensions, components or 0))
        self.dimensions = components or dimensions

    @classmethod
    def fit(cls, *domains: Tensor, components: int | None, each_column: bool) -> Self:
        fitted = cls(domains[0].shape[1], components).to(domains[0].device)
        variances, means = (
            torch.stack(own).double() for own in zip(*(torch.var_mean(rows, 0) for rows in domains))
        )
        variance = variances.mean(0) + means.var(0, correction=0)
        fitted.centre = means.mean(0)
        fitted.varying = torch.stack([(rows != domains[0][0]).any(0) for rows in domains]).any(0)
        spread = (variance if each_column else variance.mean().expand_as(variance)).sqrt()
        fitted.scale = torch.where(spread > 0, spread, 1)
        if components:
            fitted._find_basis(domains, components)
        return fitted

    def _find_basis(self, domains: Sequence[Tensor], components: int) -> None:
        some = [strided(rows) for rows in domains]
        if len(self.scale) <= EXACT_DIMENSIONS or sum(map(torch.numel, some)) <= EXACT_NUMBERS:
            rows = by_blocks(self._scaled, torch.cat(some))
            # Squares of columns in unrelated units need double precision.
            rows = rows.double() if len(rows) >= rows.shape[1] else rows
            self.basis = principal_axes(rows, components)[1].float().contiguous()
        else:
            parts = [part for side in some for part in blocks(side)]
            self.basis = leading_axes(lambda: map(self._scaled, parts), components)
        points = torch.cat([self(rows[:SAMPLE]) for rows in domains])
        self.scale *= points.square().mean().sqrt() + 1e-12

    def forward(self, rows: Tensor) -> Tensor:
        return by_blocks(self.points, rows)

    def points(self, rows: Tensor) -> Tensor:
        """`forward` in one block, which can be traced."""
        scaled = self._scaled(rows)
        return scaled @ self.basis if self.basis.numel() else scaled

    def displace(self, rows: Tensor, displacement: Tensor) -> Tensor:
        """The user's (n, d) `rows`, moved by a standardised `displacement` (n, components)."""
        if self.basis.numel():
            displacement = displacement @ self.basis.T
        return (rows + displacement * (self.scale * self.varying)).to(rows.dtype)

    def restore(self, points: Tensor) -> Tensor:
        """Standardised points (n, components) as (n, d) rows in the user's units."""
        return self.displace(self.centre, points).float()

    def _scaled(self, rows: Tensor) -> Tensor:
        return ((rows - self.centre) / self.scale).float()


def enough_components(count: int, dimensions: int) -> int | None:
    """How many principal components `count` rows can support; None for all the dimensions."""
    if dimensions <= 16 or dimensions <= min(MOST_FITTED, count // 2):
        return None
    return max(2, min(MOST_FITTED // 2, count // 4, dimensions))


def in_unlike_units(domains: Sequence[Tensor]) -> bool:
    """Whether the columns' spreads differ too much for one unit.

    Among many columns, those that are mostly 0 do not count: a rare gene has no unit of its own.
    """
    some = [strided(rows, row_limit(SAMPLE, rows.shape[1])).cpu() for rows in domains]
    spreads = torch.stack([rows.double().std(0, correction=0) for rows in some]).mean(0)
    dense = torch.stack([(rows != 0).float().mean(0) for rows in some]).mean(0) > 0.5
    spreads = spreads[spreads > 0 if len(spreads) <= EVERY_COLUMN else (spreads > 0) & dense]
    return len(spreads) > 1 and bool(spreads.max() > UNLIKE_SPREADS * spreads.min())


def principal_plane(clouds: Iterable[np.ndarray]) -> np.ndarray:
    """A (d, 2) projection for a plot: the rows' own two columns, or their first principal axes."""
    rows = np.concatenate([strided(cloud, PLANE_ROWS) for cloud in clouds], dtype="f4")
    if rows.shape[1] <= 2:
        return np.eye(rows.shape[1], 2)
    return principal_axes(torch.from_numpy(rows - rows.mean(0)), 2)[1].numpy()


class Balance(nn.Module):
    """Coordinates in which both domains are centred and have the same diagonal covariance.

    The two bases are dual, so ⟨x, y⟩ and with it the optimal map are unchanged, while the optimal
    map between the fitted Gaussians becomes the identity.
    """

    centres: Tensor
    bases: Tensor

    def __init__(self, dimensions: int) -> None:
        super().__init__()
        self.register_buffer("centres", torch.zeros(2, dimensions).double())
        self.register_buffer("bases", torch.zeros(2, dimensions, dimensions).double())
        self.register_buffer("unit", torch.ones(()).double())

    def fit(self, x: Tensor, y: Tensor) -> Tensor:
        """Fit to (n, d) and (m, d). Returns each new axis's deviation, with a mean square of 1."""
        a, b = covariance(x), covariance(y)
        ridge = (1e-6 * (a + b).diagonal() + 1e-18).diag()
        root_a, root_b = torch.linalg.cholesky(a + ridge), torch.linalg.cholesky(b + ridge)
        u, variances, vh = torch.linalg.svd(root_a.T @ root_b)
        self.centres = torch.stack([x.mean(0), y.mean(0)]).double()
        self.bases = torch.stack([root_b @ vh.T, root_a @ u]) / variances.sqrt()
        self.unit = variances.mean().sqrt()
        return variances.sqrt() / self.unit

    def forward(self, points: Tensor, side: int) -> Tensor:
        return ((points - self.centres[int(side)]) @ self.bases[int(side)] / self.unit).float()

    def restore(self, points: Tensor, side: int) -> Tensor:
        centred = points.double() * self.unit @ self.bases[1 - side].T
        return (centred + self.centres[int(side)]).float()


def equally_long(rows: Tensor) -> bool:
    """Whether the rows were normalised, as the embeddings of documents mostly are."""
    lengths = rows.norm(dim=1)
    return len(rows) > 1 and bool(
        lengths.std() < min(0.02, 0.2 / rows.shape[1] ** 0.5) * lengths.mean()
    )


def uncentred(directions: Tensor, centre: Tensor) -> Tensor:
    """The unit rows that lie in these (n, d) unit `directions` from `centre`."""
    along = (directions * centre).sum(1, keepdim=True)
    radius = (along * along + 1 - centre @ centre).clamp(min=0).sqrt() - along
    return centre + radius * directions


class Sphere(nn.Module):
    """Normalise, centre and normalise the (n, d) rows of one space. Zero rows stay zero."""

    centre: Tensor

    def __init__(self, centre: Tensor) -> None:
        super().__init__()
        self.register_buffer("centre", centre)

    @classmethod
    def fit(cls, rows: Tensor) -> Self:
        return cls(functional.normalize(rows.float()).mean(0))

    def forward(self, rows: Tensor) -> Tensor:
        unit = functional.normalize(rows.float())
        unit.addcmul_(unit.any(1, keepdim=True).float(), self.centre, value=-1)
        return functional.normalize(unit, out=unit)
