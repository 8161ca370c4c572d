"""Two clouds that an alignment has brought together, and what can be measured without pairs."""

from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional

from unpaired.alignment import starts
from unpaired.alignment.orthogonal import project
from unpaired.alignment.stochastic import Stochastic
from unpaired.training.loop import Run
from unpaired.transport.mixing import separation
from unpaired.transport.neighbours import search

MOST_COMPONENTS = 128
ROWS_A_COMPONENT = 16
PROBES = 600
REGION = 25  # Probes that are averaged into one region.
STRANDED = 0.2  # The closeness below which a region has no counterpart.
FLIPPED_AXES = 12


class Clouds:
    """Unit rows in one space and in random order, on their common leading principal axes.

    There are few enough axes that a rotation cannot have learnt the rows by heart. The first rows
    of each cloud are the probes, whose neighbours are sought among all rows.
    """

    def __init__(self, a: Tensor, b: Tensor, most: int, run: Run) -> None:
        self.count, self.run = min(len(a), len(b)), run
        components = min(MOST_COMPONENTS, most, max(2, self.count // ROWS_A_COMPONENT))
        variances, axes = _principal(torch.cat([a[-4000:], b[-4000:]]), components)
        self.plain = [functional.normalize(rows[: self.count] @ axes) for rows in (a, b)]
        # Half whitened, so that a few strong axes do not decide who is whose neighbour.
        scales = variances.clamp(min=1e-4 * float(variances[0]) + 1e-12) ** -0.25
        self.a, self.b = (functional.normalize(rows * scales) for rows in self.plain)
        self.probes = min(PROBES, self.count // 2)
        self.identity = torch.eye(axes.shape[1], device=a.device)

    @cached_property
    def closeness(self) -> float:
        """How near probes come to the other cloud: 0 as by chance, 1 as near as to their own."""
        return self._closeness(self._across)

    @cached_property
    def separation(self) -> float:
        return separation(*self.plain)[0]

    @cached_property
    def agreement(self) -> float:
        """The share of nearest neighbours that a search from the mere outline finds again.

        The detail of a true alignment lies in the data and comes back, unlike that of a false one.
        """
        count = max(1, min(50, len(self.identity) // 3))
        outline = starts.centres(self.a, count, self.run, iterations=4)
        start = project(outline.T @ outline + 0.01 * starts.random(self.a, self.b, self.run))
        again = Stochastic(700).descend(self.a, self.b, start, 60, self.run)
        probes = self.a[: self.probes]
        first, second = (search(rows, self.b, 1)[1] for rows in (probes, probes @ again))
        return float((first == second).float().mean())

    @cached_property
    def headroom(self) -> float:
        """The closeness that the probes gain when the rotation is refined on the other rows."""
        a, b = self.a[self.probes :], self.b[self.probes :]
        refined = Stochastic(600).descend(a, b, self.identity, 25, self.run)
        return self._closeness(self._nearness(refined)) - self.closeness

    @cached_property
    def stranded(self) -> float:
        """The share of rows, on the worse side, in regions that find nothing on the other."""
        signs = torch.where(torch.arange(len(self.identity)) % 2 == 0, -1.0, 1.0).to(self.a)
        shares = []
        for rows, across, within in zip((self.a, self.b), self._across, self._within):
            probes = rows[: self.probes]
            floor = _best(probes * signs, rows)  # Mirrored rows keep the covariance and no detail.
            region = search(probes, probes, min(REGION, self.probes // 4))[1]
            span = (within - floor)[region].mean(1).clamp(min=0.02)
            shares.append(
                float(((across - floor)[region].mean(1) / span < STRANDED).float().mean())
            )
        return max(shares)

    @cached_property
    def pinned(self) -> float:
        """The share of the leading axes along which the target is plainly not its own mirror image.

        A symmetry keeps the covariance. If the variances differ, it can therefore only flip axes.
        """
        rows = self.plain[1][:3000]
        first, second = rows.chunk(2)
        spectra = [torch.cov(half.T) for half in (first, second)]
        lopsided = [(c - c.diagonal().mean() * self.identity).flatten() for c in spectra]
        if functional.cosine_similarity(lopsided[0], lopsided[1], dim=0) < 0.5:
            return 0.0
        usual, found = _best(first, second), []
        for axis in self.identity[:FLIPPED_AXES]:
            loss = usual - _best(first * (1 - 2 * axis), second)
            found.append(bool(loss.mean() > 2 * loss.std() / len(loss) ** 0.5))
        return sum(found) / len(found)

    @cached_property
    def _across(self) -> Tensor:
        return self._nearness(self.identity)

    @cached_property
    def _within(self) -> Tensor:
        return torch.stack([search(r[: self.probes], r, 2)[0][:, -1] for r in (self.a, self.b)])

    @cached_property
    def _chance(self) -> float:
        return float(self._nearness(starts.random(self.a, self.b, self.run)).mean())

    def _nearness(self, q: Tensor) -> Tensor:
        """Each side's probes' best cosines with the other side, under the rotation `q`."""
        a, b = self.a[: self.probes] @ q, self.b[: self.probes] @ q.T
        return torch.stack([_best(a, self.b), _best(b, self.a)])

    def _closeness(self, nearness: Tensor) -> float:
        # In a cloud with no structure, its own rows are no nearer than chance.
        span = max(float(self._within.mean()) - self._chance, 0.4 * (1 - self._chance), 1e-6)
        return (float(nearness.mean()) - self._chance) / span


def _best(queries: Tensor, rows: Tensor) -> Tensor:
    return search(queries, rows, 1)[0][:, 0]


def _principal(rows: Tensor, count: int) -> tuple[Tensor, Tensor]:
    if rows.shape[1] > 1024:
        rows = rows[:: len(rows) // 1000 + 1]
        _, values, axes = torch.linalg.svd(rows, full_matrices=False)
        return values[:count].square(), axes[:count].T
    variances, axes = torch.linalg.eigh(rows.T @ rows)
    return variances.flip(0)[:count], axes.flip(1)[:, :count]
