"""Nearest neighbours of unit vectors by cosine or CSLS, a block of rows at a time."""

from collections.abc import Iterator

import torch
from torch import Tensor

BLOCK_ENTRIES = 2**24
CSLS_NEIGHBOURS = 10
BOUND_ROWS = 5000


def similarities(x: Tensor, y: Tensor) -> Iterator[Tensor]:
    """Blocks of rows of x yᵀ. Each overwrites the last."""
    size = max(1, min(len(x), BLOCK_ENTRIES // len(y)))
    buffer = x.new_empty(size, len(y))
    for rows in x.split(size):
        yield torch.mm(rows, y.T, out=buffer[: len(rows)])


def hubness(x: Tensor, y: Tensor) -> Tensor:
    """r(x) of CSLS: each row's mean cosine with its nearest rows of `y`."""
    k = min(CSLS_NEIGHBOURS, len(y))
    return torch.cat([block.topk(k, sorted=False).values.mean(1) for block in similarities(x, y)])


def search(
    queries: Tensor, y: Tensor, top: int, hubs: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The best `top` scores and rows of `y` for each query.

    The score is the cosine or, given `hubs` = hubness(y, all sources), the CSLS
    2 cos(x, y) − r(x) − r(y).
    """
    found = []
    for block in similarities(queries, y):
        if hubs is not None:
            own = block.topk(min(CSLS_NEIGHBOURS, len(y)), sorted=False).values.mean(1)
            block.mul_(2).sub_(hubs).sub_(own[:, None])
        found.append(block.topk(min(top, len(y))))
    return torch.cat([f.values for f in found]), torch.cat([f.indices for f in found])


def csls_search(x: Tensor, queries: Tensor, y: Tensor, top: int) -> tuple[Tensor, Tensor]:
    """`search` by CSLS for `queries` from the space of `x`, without r(y) for every y.

    Against some of `x`, r(y) can only come out too low, and so a score too high. Candidates are
    corrected until the best ones are all exact, which makes the result exact.
    """
    partial = len(x) > 8 * BOUND_ROWS and len(queries) * top < len(y) // 4
    hubs = hubness(y, x[:BOUND_ROWS] if partial else x)
    exact = torch.full_like(hubs, not partial, dtype=torch.bool)
    scores, rows = search(queries, y, 3 * top + 10 if partial else top, hubs)
    while (unsure := ~exact[rows[:, :top]].all(1)).any():
        candidates = rows[unsure].unique()
        candidates = candidates[~exact[candidates]]
        hubs[candidates], exact[candidates] = hubness(y[candidates], x), True
        # Scores that used a corrected bound are out of date, whichever query they belong to.
        stale = torch.isin(rows, candidates).any(1)
        scores[stale], rows[stale] = search(queries[stale], y, rows.shape[1], hubs)
    return scores[:, :top], rows[:, :top]


def mutual_neighbours(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """The rows (i, j) that are each other's best under CSLS.

    The best is sought among the ten nearest by cosine, which r needs anyway.
    """
    (near_x, rows_y), (near_y, rows_x) = (search(*ab, CSLS_NEIGHBOURS) for ab in ((x, y), (y, x)))
    forward = rows_y.gather(1, (2 * near_x - near_y.mean(1)[rows_y]).argmax(1, keepdim=True))[:, 0]
    back = rows_x.gather(1, (2 * near_y - near_x.mean(1)[rows_x]).argmax(1, keepdim=True))[:, 0]
    (sources,) = (back[forward] == torch.arange(len(x), device=x.device)).nonzero(as_tuple=True)
    return sources, forward[sources]
