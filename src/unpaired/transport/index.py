"""The rows with the largest products with each query, found in int8 and confirmed in float32."""

from collections.abc import Iterable
from functools import cached_property

import torch
from torch import Tensor

from unpaired.transport import products
from unpaired.transport.products import LARGEST_BYTE, largest, similarities

TILE_ROWS = 8500
ROWS_A_CANDIDATE = 100  # With fewer, scoring the candidates again costs more than int8 saves.
FEWEST_QUERIES = 100
BATCH = 4096  # Queries.
DEVIATIONS = 5.0  # Of the rounding error, by which a row left out must trail those that are kept.


class Index:
    """Rows to search, any number of times."""

    def __init__(self, rows: Tensor) -> None:
        self.rows = rows
        self._too_close = False  # Whether rounding has proved to hide the rows' order.

    def best(
        self, queries: Tensor, top: int, penalty: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The `top` largest of query · row − the row's `penalty`, and those rows' numbers."""
        top = min(top, len(self.rows))
        found = [self._batch(part, top, penalty) for part in queries.split(BATCH)]
        return torch.cat([scores for scores, _ in found]), torch.cat([rows for _, rows in found])

    def _batch(self, queries: Tensor, top: int, penalty: Tensor | None) -> tuple[Tensor, Tensor]:
        count = top + 6 + min(top, 10 + top // 4)
        few = len(queries) < FEWEST_QUERIES or len(self.rows) < ROWS_A_CANDIDATE * count
        if few or self._too_close or not products.suits_bytes(queries, self.rows):
            return _scan(queries, self.rows, top, penalty)
        scores, rows, sure = self._shortlisted(queries, top, count, penalty)
        if not sure.all():
            scores[~sure], rows[~sure] = _scan(queries[~sure], self.rows, top, penalty)
            self._too_close = bool(sure.float().mean() < 0.5)
        return scores, rows

    def _shortlisted(
        self, queries: Tensor, top: int, count: int, penalty: Tensor | None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The best of `count` candidates, and for which queries no other row can beat them."""
        rounded, step, longest = self._rounded
        steps = queries.abs().amax(1, keepdim=True).clamp(min=1e-30) / LARGEST_BYTE
        whole = (queries / steps).round_().to(torch.int8)
        rough, rows = _scan(whole, rounded, count, penalty, steps * step)
        exact = self._products(queries, rows) - (0 if penalty is None else penalty[rows])
        scores, places = exact.topk(top)
        # Rounding errors are uniform and independent as a rule. Where not, the candidates show it.
        deviation = torch.hypot(step * queries.norm(dim=1), longest * steps[:, 0]) / 12**0.5
        margin = torch.maximum(DEVIATIONS * deviation, 2 * (exact - rough).abs().amax(1))
        return scores, rows.gather(1, places), scores[:, -1] > rough[:, -1] + margin

    @cached_property
    def _rounded(self) -> tuple[Tensor, float, float]:
        return *products.to_bytes(self.rows), float(self.rows.norm(dim=1).max())

    def _products(self, queries: Tensor, rows: Tensor) -> Tensor:
        size = max(1, 2**18 // (rows.shape[1] * queries.shape[1]))
        return torch.cat(
            [
                self.rows.index_select(0, part.flatten())
                .unflatten(0, part.shape)
                .mul_(own[:, None])
                .sum(2)
                for own, part in zip(queries.split(size), rows.split(size))
            ]
        )


def _scan(
    queries: Tensor, rows: Tensor, top: int, penalty: Tensor | None, units: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Every product, a tile at a time. For int8, `units` is what 1 stands for, for each query."""
    tiles = -(-len(rows) // max(TILE_ROWS, 8 * top)) if rows.is_cpu else 1
    found, start = [], 0
    for tile in rows.tensor_split(tiles):
        own = None if penalty is None else penalty[start : start + len(tile)]
        scores, places = _of_blocks(similarities(queries, tile), top, own, units)
        found.append((scores, places + start))
        start += len(tile)
    scores, places = (torch.cat(parts, dim=1) for parts in zip(*found))
    if tiles > 1:
        scores, order = scores.topk(top)
        places = places.gather(1, order)
    return scores, places


def _of_blocks(
    blocks: Iterable[Tensor], top: int, penalty: Tensor | None, units: Tensor | None
) -> tuple[Tensor, Tensor]:
    found, start = [], 0
    for block in blocks:
        unit = None if units is None else units[start : start + len(block)]
        start += len(block)
        if penalty is not None and unit is not None:
            block, unit = block.view(torch.float32).copy_(block).mul_(unit), None
        scores, places = largest(block if penalty is None else block.sub_(penalty), top)
        found.append((scores if unit is None else scores * unit, places))
    return torch.cat([scores for scores, _ in found]), torch.cat([places for _, places in found])
