"""The smaller, rounder spaces in which an alignment is searched for, and the way back."""

import torch
from torch import Tensor

from unpaired.alignment.settings import ProcrustesSettings
from unpaired.alignment.wasserstein_procrustes import project, refine, rotated
from unpaired.training.loop import Run
from unpaired.transport.wide import principal_axes


class Reduction:
    """The leading principal axes of (n, d) rows, each scaled by its variance ^ (−whitening / 2).

    The strongest axes tend to be peculiar to one model (frequency, case, language), and partial
    whitening keeps them from deciding the match.
    """

    def __init__(self, rows: Tensor, components: int, whitening: float) -> None:
        variances, self.axes = principal_axes(rows, components)
        self.scales = variances.clamp(min=1e-4 * float(variances[0]) + 1e-12) ** (-whitening / 2)

    def __call__(self, rows: Tensor) -> Tensor:
        """From (n, d) rows to (n, components) unit rows."""
        return rotated(rows, self.axes * self.scales)


def reductions(
    x: Tensor, y: Tensor, s: ProcrustesSettings, share: float, whitening: float
) -> tuple[Reduction, Reduction]:
    """Of both sides to one width: this `share` of the setting `components`, if the rows allow."""
    count = min(x.shape[1], y.shape[1])
    if s.components:
        count = max(2, min(count, len(x) // 2, len(y) // 2, round(share * s.components)))
    return Reduction(x, count, whitening), Reduction(y, count, whitening)


def lift(
    x: Tensor,
    y: Tensor,
    found: tuple[Tensor, Tensor],
    whitening: float,
    sizes: list[int],
    run: Run,
    known: tuple[Tensor, Tensor] | None = None,
) -> Tensor:
    """Q (d, e) from the pairs at the row numbers `found` and any `known` partners, then `refine`d.

    Both steps run in all dimensions, partly whitened. Only the rotation is kept.
    """
    source, target = (Reduction(rows, rows.shape[1], whitening) for rows in (x, y))

    def paired(side: int) -> Tensor:
        rows = (x, y)[side][found[side]]
        return rows if known is None else torch.cat([rows, known[side]])

    q = project(source(paired(0)).T @ target(paired(1)))
    if sizes:
        q = refine(source(x[: max(sizes)]), target(y[: max(sizes)]), q, sizes, run)
    return source.axes @ q @ target.axes.T
