"""Nearest neighbours by inner product or CSLS, a block of rows at a time.

CSLS(x, y) = 2 cos(x, y) − r(x) − r(y), where the hubness r is a row's mean cosine with its ten
nearest rows on the other side (Conneau et al., 2017).
"""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional

from unpaired.core.processor import has_int8
from unpaired.transport.wide import by_blocks

CSLS_NEIGHBOURS = 10
BLOCK_ENTRIES = 2**24
CACHED_ENTRIES, FEWEST_BLOCK_ROWS = 2**22, 512  # On a CPU. Fewer rows make a slow product.
TILE_ROWS = 12_500  # The most rows that a CPU searches at once.
MOST_QUERIES = 2**15  # At once, since each holds a shortlist.
MANY_SOURCES = 25_000  # Beyond this, hubness is measured exactly only where it matters.
# The start and the stride of each part of those sources. A target meets them one at a time.
PARTS = (0, 16), (8, 16), (4, 8), (2, 8), (6, 8), (1, 4), (3, 4)
INT8_WORK, INT8_DIMENSIONS = 2**29, 48  # Below these, rounding costs more than it saves.
CLEAR_STEPS = 5  # Steps of int8 that must part the nearest row from the tenth.


def search(
    queries: Tensor, rows: Tensor, top: int, penalty: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """For (n, d) `queries` and (m, d) `rows`, the largest of query · row − the row's `penalty`.

    Returns the scores and their row numbers, both (n, top), the best first. Where int8 is fast it
    makes a shortlist, and a query whose shortlist may be incomplete is searched again without it.
    """
    if len(queries) > MOST_QUERIES:
        pieces = [search(part, rows, top, penalty) for part in queries.split(MOST_QUERIES)]
        return torch.cat([one[0] for one in pieces]), torch.cat([one[1] for one in pieces])
    listed = 2 * top + 10
    if 100 * listed > len(rows) or not _suits_int8(queries, rows):
        return _scan(queries, rows, top, penalty)
    (a, step_a), (b, step_b) = _to_int8(queries), _to_int8(rows)
    unit = step_a * step_b
    rough, shortlist = _scan(a, b, listed, None if penalty is None else (penalty / unit).int())
    # Filled in place, since small results between large temporaries keep those from being reused.
    rows, exact = rows.contiguous(), queries.new_empty(shortlist.shape)
    for part, own, out in zip(queries[:, None].split(16), shortlist.split(16), exact.split(16)):
        torch.sum(functional.embedding(own, rows).mul_(part), 2, out=out)
    exact -= 0 if penalty is None else penalty[shortlist]
    scores, places = exact.topk(top)
    found, margin = shortlist.gather(1, places), 1.5 * (exact - unit * rough).abs().max()
    if (unsure := scores[:, -1] <= unit * rough[:, -1] + margin).any():
        scores[unsure], found[unsure] = _scan(queries[unsure], rows, top, penalty)
    return scores, found


def hubness(x: Tensor, y: Tensor) -> Tensor:
    """r(x) for each of the (n, d) rows `x`, among the (m, d) rows `y`."""
    return search(x, y, CSLS_NEIGHBOURS)[0].mean(1)


def csls_search(x: Tensor, queries: Tensor, y: Tensor, top: int) -> tuple[Tensor, Tensor]:
    """`search` of `y` by cos − r(y) / 2, which ranks as CSLS does, with r(y) measured among `x`.

    Against a part of `x`, r(y) can only come out too low, and so a score too high. The leading
    candidates meet more parts until they have met all, which makes the result exact.
    """
    if len(x) <= MANY_SOURCES or len(queries) * top >= len(y) // 2:
        return search(queries, y, top, hubness(y, x) / 2)
    parts = [x[start::stride] for start, stride in PARTS]
    nearest = search(y, parts[0], CSLS_NEIGHBOURS)[0]
    penalty, met = nearest.mean(1) / 2, y.new_ones(len(y), dtype=torch.long)
    listed = 10 * top + 60
    while True:
        bounds, candidates = search(queries, y, listed, penalty)
        cosines = bounds + penalty[candidates]
        while True:
            scores, places = (cosines - penalty[candidates]).topk(top)
            leading = candidates.gather(1, places)
            if not len(waiting := leading[met[leading] < len(parts)].unique()):
                break
            part = int(met[waiting].bincount().argmax())
            waiting = waiting[met[waiting] == part]
            found = search(y[waiting], parts[part], CSLS_NEIGHBOURS)[0]
            nearest[waiting] = torch.cat([nearest[waiting], found], 1).topk(CSLS_NEIGHBOURS).values
            penalty[waiting], met[waiting] = nearest[waiting].mean(1) / 2, part + 1
        # A row that was not listed may beat the exact scores, unless its bound is below them.
        if listed >= len(y) or (scores[:, -1] >= bounds[:, -1]).all():
            return scores, leading
        listed *= 2


def mutual_neighbours(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """The row numbers (i, j) that are each other's best under CSLS, from one pass over x yᵀ.

    A source's best is sought among its ten nearest by cosine, which r(x) needs anyway. For r(y),
    rows at the same place in their blocks compete first, which seldom loses one of the ten.
    """
    if _suits_int8(x, y):
        (a, step_a), (b, step_b) = _to_int8(x), _to_int8(y)
        probed = search(x[:: len(x) // 32 + 1], y, CSLS_NEIGHBOURS)[0]
        if (probed[:, 0] - probed[:, -1]).median() > CLEAR_STEPS * max(step_a, step_b):
            x, y = a, b
    found, peaks, claims = [], None, None
    for block in _products(x, y):
        near, columns = block.topk(min(CSLS_NEIGHBOURS, len(y)))
        peaks = block.clone() if peaks is None else peaks
        peaks[: len(block)].clamp_(min=block)
        block -= (near.float().mean(1, keepdim=True) / 2).to(block.dtype)
        claims = block.amax(0) if claims is None else claims.maximum(block.amax(0))
        found.append((block.gather(1, columns), columns))
    assert peaks is not None and claims is not None
    offers, columns = (torch.cat(parts) for parts in zip(*found))
    hubs = peaks.topk(min(CSLS_NEIGHBOURS, len(peaks)), dim=0).values.float().mean(0)
    places = (offers - hubs[columns] / 2).argmax(1, keepdim=True)
    offers, forward = offers.gather(1, places)[:, 0], columns.gather(1, places)[:, 0]
    (sources,) = (offers == claims[forward]).nonzero(as_tuple=True)
    return sources, forward[sources]


def _scan(queries: Tensor, rows: Tensor, top: int, penalty: Tensor | None) -> tuple[Tensor, Tensor]:
    """`search` by every product as it is. Many rows are halved, so that blocks stay in cache."""
    if rows.is_cpu and len(rows) > max(TILE_ROWS, 16 * top):
        half = len(rows) // 2
        (a, i), (b, j) = (
            _scan(queries, rows[part], top, None if penalty is None else penalty[part])
            for part in (slice(half), slice(half, None))
        )
        scores, places = torch.cat([a, b], dim=1).topk(top)
        return scores, torch.cat([i, j + half], dim=1).gather(1, places)
    found = [
        (block if penalty is None else block.sub_(penalty)).topk(min(top, len(rows)))
        for block in _products(queries, rows)
    ]
    return torch.cat([one.values for one in found]), torch.cat([one.indices for one in found])


def _products(x: Tensor, y: Tensor) -> Iterator[Tensor]:
    """Blocks of rows of x yᵀ, in int32 if both are int8. Each overwrites the last."""
    size, whole = BLOCK_ENTRIES // len(y), x.dtype == torch.int8
    if y.is_cpu:
        size = min(size, max(FEWEST_BLOCK_ROWS, CACHED_ENTRIES // len(y)))
    buffer = x.new_empty(max(1, min(len(x), size)), len(y), dtype=torch.int32 if whole else x.dtype)
    for rows in x.split(len(buffer)):
        yield (torch._int_mm if whole else torch.mm)(rows, y.T, out=buffer[: len(rows)])


def _suits_int8(x: Tensor, y: Tensor) -> bool:
    large = len(x) >= 128 and x.shape[1] >= INT8_DIMENSIONS and x.numel() * len(y) >= INT8_WORK
    return large and x.is_cpu and x.dtype == torch.float32 and has_int8()


def _to_int8(rows: Tensor) -> tuple[Tensor, float]:
    """The rounded rows, and the step that a unit stands for."""
    step = max(1e-12, *(abs(float(end)) for end in rows.aminmax())) / 127
    return by_blocks(lambda part: (part / step).round_().to(torch.int8), rows), step
