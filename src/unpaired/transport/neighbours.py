"""Nearest neighbours of unit vectors by cosine or CSLS, a block of rows at a time."""

import torch
from torch import Tensor
from torch.nn import functional

from unpaired.transport import products
from unpaired.transport.index import Index
from unpaired.transport.products import largest, similarities

CSLS_NEIGHBOURS = 10
BOUND_ROWS = 3000  # Sources against which a target's hubness is bounded.
CELL_ROWS = 400  # Targets that share those sources.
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

    Against some of `x`, r(y) can only come out too low, and so a score too high. Candidates are
    corrected until the best ones are all exact, which makes the result exact.
    """
    if len(x) <= 8 * BOUND_ROWS or len(queries) * top >= len(y) // 2:
        return search(queries, y, top, hubness(y, x))
    sources, targets, hubs = Index(x), Index(y), _least_hubness(y, x)
    exact = torch.zeros_like(hubs, dtype=torch.bool)
    halves = queries.new_empty(len(queries), top)
    rows = torch.empty_like(halves, dtype=torch.long)
    waiting, listed = torch.arange(len(queries), device=queries.device), 3 * top + 20
    while len(waiting):
        bounds, candidates = targets.best(queries[waiting], listed, hubs / 2)
        cosines, width = bounds + hubs[candidates] / 2, top
        while True:
            scores, order = (cosines - hubs[candidates] / 2).sort(dim=1, descending=True)
            ranked = candidates.gather(1, order)
            if not (unsure := ~exact[ranked[:, :top]].all(1)).any():
                break
            rough = ranked[unsure, :width].unique()
            rough = rough[~exact[rough]]
            hubs[rough], exact[rough] = hubness(y[rough], sources), True
            width += 1 + width // 8
        halves[waiting], rows[waiting] = scores[:, :top], ranked[:, :top]
        # A row that was not listed may beat the corrected scores, unless its bound is below them.
        waiting = waiting[(scores[:, top - 1] < bounds[:, -1]) & (listed < len(y))]
        listed *= 2
    return 2 * halves - hubness(queries, targets)[:, None], rows


def _least_hubness(y: Tensor, x: Tensor) -> Tensor:
    """A close lower bound on r(y). Each cell of like targets meets only the sources nearest it."""
    centres = y[:: min(CELL_ROWS, len(y))]
    for _ in range(2):
        cells = torch.cat([block.argmax(1) for block in similarities(y, centres)])
        centres = functional.normalize(torch.zeros_like(centres).index_add_(0, cells, y))
    bounds, members = y.new_empty(len(y)), cells.argsort().split(cells.bincount().tolist())
    for own, cosines in zip(members, (row for block in similarities(centres, x) for row in block)):
        if len(own):
            near = cosines.topk(BOUND_ROWS, sorted=False).indices
            bounds[own] = hubness(y[own], x.index_select(0, near))
    return bounds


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
