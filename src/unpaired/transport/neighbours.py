"""Nearest neighbours of unit vectors by cosine or CSLS, a block of rows at a time."""

import torch
from torch import Tensor
from torch.nn import functional

from unpaired.transport import products
from unpaired.transport.index import Index
from unpaired.transport.products import largest, similarities

CSLS_NEIGHBOURS = 10
BOUND_ROWS = 3072  # Sources against which a target's hubness is bounded.
CELL_ROWS = 400  # Targets that share those sources.
PARTS = 8  # Of the sources, which a candidate meets one at a time.
BUNDLES = 8  # Of each part's sources near a cell.
CLEAR_STEPS = 5  # Steps of int8 that must part the nearest row from the tenth.


def hubness(x: Tensor, y: Tensor | Index) -> Tensor:
    """r(x) of CSLS: each row's mean cosine with its nearest rows of `y`."""
    return (y if isinstance(y, Index) else Index(y)).best(x, CSLS_NEIGHBOURS)[0].mean(1)


def search(
    queries: Tensor, y: Tensor, top: int, hubs: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The best `top` scores and rows of `y` for each query.

    The score is the cosine or, given `hubs` = hubness(y, all sources), the CSLS
    2 cos(x, y) − r(x) − r(y).
    """
    if hubs is None:
        return Index(y).best(queries, top)
    found = []
    for block in similarities(queries, y):
        own = largest(block, min(CSLS_NEIGHBOURS, len(y)))[0].mean(1, keepdim=True)
        halves, rows = largest(block.sub_(hubs / 2), min(top, len(y)))
        found.append((2 * halves - own, rows))
    return torch.cat([scores for scores, _ in found]), torch.cat([rows for _, rows in found])


def csls_search(x: Tensor, queries: Tensor, y: Tensor, top: int) -> tuple[Tensor, Tensor]:
    """`search` by CSLS for `queries` from the space of `x`, without r(y) for every y.

    Against some of `x`, r(y) can only come out too low, and so a score too high. The leading
    candidates meet more of `x` until they have met all of it, which makes the result exact.
    """
    if len(x) <= PARTS * BOUND_ROWS or len(queries) * top >= len(y) // 2:
        return search(queries, y, top, hubness(y, x))
    hubs, targets, scores = _Hubness(y, x), Index(y), queries.new_empty(len(queries), top)
    rows = torch.empty_like(scores, dtype=torch.long)
    waiting, listed = torch.arange(len(queries), device=queries.device), 5 * top + 30
    while len(waiting):
        bounds, candidates = targets.best(queries[waiting], listed, hubs.bounds / 2)
        cosines = bounds + hubs.bounds[candidates] / 2
        while True:
            best, places = (cosines - hubs.bounds[candidates] / 2).topk(top)
            if not hubs.tighten(leading := candidates.gather(1, places)):
                break
        scores[waiting], rows[waiting] = best, leading
        # A row that was not listed may beat the corrected scores, unless its bound is below them.
        waiting = waiting[(best[:, -1] < bounds[:, -1]) & (listed < len(y))]
        listed *= 2
    return 2 * scores - hubness(queries, targets)[:, None], rows


class _Hubness:
    """Lower bounds on r(y), which are exact for the targets that have met every part of `x`."""

    def __init__(self, y: Tensor, x: Tensor) -> None:
        self.y, self.parts = y, [Index(x[part::PARTS]) for part in range(PARTS)]
        self.cosines, self.owners = _near_sources(y, x)
        self.bounds = self.cosines.mean(1)
        self.met = torch.zeros_like(self.bounds, dtype=torch.long)

    def tighten(self, targets: Tensor) -> bool:
        """Search the part for which most of these targets wait. False if all are exact."""
        targets = targets[self.met[targets] < PARTS].unique()
        if not len(targets):
            return False
        part = int(self.met[targets].bincount().argmax())
        targets = targets[self.met[targets] == part]
        known, owners = self.cosines[targets], self.owners[targets]
        floor = known[:, -1] - 1e-6  # The same product may be rounded another way.
        found = self.parts[part].best(self.y[targets], CSLS_NEIGHBOURS, floor=floor)[0]
        others = known.masked_fill(owners == part, -torch.inf)  # Or they would count twice.
        cosines, places = torch.cat([others, found], dim=1).topk(CSLS_NEIGHBOURS)
        owners = functional.pad(owners, (0, found.shape[1]), value=part).gather(1, places)
        self.cosines[targets], self.owners[targets] = cosines, owners
        self.bounds[targets], self.met[targets] = cosines.mean(1), part + 1
        return True


def _near_sources(y: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
    """Each target's cosines with ten near rows of `x`, and the parts in which those lie.

    The targets are cut into cells of like rows. Each cell meets only the sources nearest it, in
    bundles of which a target keeps the best alone.
    """
    centres = y[::CELL_ROWS]
    for some in (y[:: CELL_ROWS // 50], y):
        cells = torch.cat([block.max(1).indices for block in similarities(some, centres)])
        centres = functional.normalize(torch.zeros_like(centres).index_add_(0, cells, some))
    depth = max(1, BOUND_ROWS // (PARTS * BUNDLES))
    near = [
        Index(x[part::PARTS]).best(centres, depth * BUNDLES)[1] * PARTS + part
        for part in range(PARTS)
    ]
    cosines = y.new_empty(len(y), CSLS_NEIGHBOURS)
    bundles = torch.empty_like(cosines, dtype=torch.long)
    members = cells.argsort().split(cells.bincount().tolist())
    for cell, rows in zip(members, torch.stack(near, dim=2).flatten(1)):
        sources = x.index_select(0, rows)
        for own in cell.split(2 * CELL_ROWS):
            peaks = products.product(sources, y[own].T).unflatten(0, (depth, -1)).amax(0)
            cosines[own], bundles[own] = peaks.T.topk(CSLS_NEIGHBOURS)
    return cosines, bundles % PARTS


def mutual_neighbours(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """The rows (i, j) that are each other's best under CSLS, from one pass over x yᵀ.

    A source's best is sought among its ten nearest by cosine, which r(x) needs anyway. For r(y),
    rows at the same place in their blocks compete first, which seldom loses one of the ten.
    """
    if products.suits_bytes(x, y):
        (a, step_a), (b, step_b) = products.to_bytes(x), products.to_bytes(y)
        probed = Index(y).best(x[:: len(x) // 32 + 1], CSLS_NEIGHBOURS)[0]
        if (probed[:, 0] - probed[:, -1]).median() > CLEAR_STEPS * max(step_a, step_b):
            x, y = a, b
    found, peaks, claims = [], None, None
    for block in similarities(x, y):
        near, columns = largest(block, min(CSLS_NEIGHBOURS, len(y)))
        peaks = block.clone() if peaks is None else peaks
        peaks[: len(block)].clamp_(min=block)
        block -= (near.float().mean(1, keepdim=True) / 2).to(block.dtype)
        claims = block.amax(0) if claims is None else claims.maximum(block.amax(0))
        found.append((block.gather(1, columns), columns))
    assert peaks is not None and claims is not None
    offers, columns = (torch.cat(parts) for parts in zip(*found))
    hubs = largest(peaks.T, min(CSLS_NEIGHBOURS, len(peaks)))[0].float().mean(1)
    places = (offers - hubs[columns] / 2).argmax(1, keepdim=True)
    offers, forward = offers.gather(1, places)[:, 0], columns.gather(1, places)[:, 0]
    (sources,) = (offers == claims[forward]).nonzero(as_tuple=True)
    return sources, forward[sources]
