"""Two clouds that an alignment has brought together, and what can be measured without pairs."""

from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional

from unpaired.alignment.overlap import PROBES, Overlap
from unpaired.alignment.reduction import Reduction
from unpaired.alignment.wasserstein_procrustes import rotated, stochastic_optimisation
from unpaired.training.loop import Run
from unpaired.transport.discrepancies import separation
from unpaired.transport.neighbours import search
from unpaired.transport.sampling import SMALL_SAMPLE, strided

MOST_COMPONENTS = 128
ROWS_A_COMPONENT = 16
REGION = 25  # Probes that are averaged into one region.
UNMATCHED = 0.2  # The closeness below which a region has no counterpart.
FLIPPED_AXES = 12


class Clouds(Overlap):
    """Unit rows (n, d) and (m, d) in random order, on at `most` so many common principal axes.

    There are few enough axes that a rotation cannot have learnt the rows by heart. The first rows
    of each cloud are the probes, whose neighbours are sought among all rows.
    """

    def __init__(self, a: Tensor, b: Tensor, most: int, run: Run) -> None:
        self.count = min(len(a), len(b))
        components = min(MOST_COMPONENTS, most, max(2, self.count // ROWS_A_COMPONENT))
        pooled = torch.cat([a[-4000:], b[-4000:]])
        pooled = strided(pooled, SMALL_SAMPLE) if a.shape[1] > 1024 else pooled
        # Half whitened, so that a few strong axes do not decide who is whose neighbour.
        reduction, probes = Reduction(pooled, components, 0.5), min(PROBES, self.count // 2)
        self.plain = [rotated(rows[: self.count], reduction.axes) for rows in (a, b)]
        x, y = (functional.normalize(rows * reduction.scales) for rows in self.plain)
        super().__init__(x, y, torch.eye(components).to(a), run, (x[:probes], y[:probes]))

    @cached_property
    def separation(self) -> float:
        return separation(*self.plain)[0]

    @cached_property
    def agreement(self) -> float:
        return self.agreement_after(60)

    @cached_property
    def headroom(self) -> float:
        """The closeness that the probes gain when the rotation is refined on the other rows."""
        x, y = (rows[len(self.probes[0]) :] for rows in (self.x, self.y))
        refined = stochastic_optimisation(x, y, self.q, self.run, steps=25, batch_size=600)
        return self.closeness_under(refined) - self.closeness

    @cached_property
    def unmatched_fraction(self) -> float:
        """The share of rows, on the worse side, in regions that find nothing on the other."""
        signs = torch.where(torch.arange(len(self.q)) % 2 == 0, -1.0, 1.0).to(self.x)
        shares = []
        sides = zip((self.x, self.y), self.probes, self.across, self.within)
        for rows, probes, across, within in sides:
            floor = _best(probes * signs, rows)  # Mirrored rows keep the covariance and no detail.
            region = search(probes, probes, min(REGION, len(probes) // 4))[1]
            span = (within - floor)[region].mean(1).clamp(min=0.02)
            shares.append(((across - floor)[region].mean(1) / span < UNMATCHED).float().mean())
        return float(max(shares))

    @cached_property
    def asymmetric_fraction(self) -> float:
        """The fraction of the target's leading principal axes whose sign the data identify.

        A symmetry keeps the covariance. If the variances differ, it can therefore only flip axes.
        """
        first, second = self.plain[1][:3000].chunk(2)
        spectra = [torch.cov(half.T) for half in (first, second)]
        anisotropy = [(c - c.diagonal().mean() * self.q).flatten() for c in spectra]
        if functional.cosine_similarity(anisotropy[0], anisotropy[1], dim=0) < 0.5:
            return 0.0
        usual, found = _best(first, second), []
        for axis in self.q[:FLIPPED_AXES]:
            loss = usual - _best(first * (1 - 2 * axis), second)
            found.append(bool(loss.mean() > 2 * loss.std() / len(loss) ** 0.5))
        return sum(found) / len(found)


def _best(queries: Tensor, rows: Tensor) -> Tensor:
    return search(queries, rows, 1)[0][:, 0]
