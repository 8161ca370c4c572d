"""The rows with the largest products with each query, found in int8 and confirmed in float32."""

from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor

from unpaired.transport import products
from unpaired.transport.products import LARGEST_BYTE, largest, similarities

TILE_ROWS = 8192
GROUP = 16  # Rows of a tile that are ruled out together, by their largest product.
ROWS_AN_ANSWER, FEWEST_QUERIES = 200, 64  # With fewer, int8 costs more than it saves.
BATCH = 512  # Queries.
# In standard deviations of the rounding error: how far behind the last answer a row may be and
# still be scored in float32, and how far all the others must prove to be.
SLACK, MARGIN = 8.0, 5.0


class Index:
    """Rows to search, any number of times."""

    def __init__(self, rows: Tensor) -> None:
        self.rows = rows
        self._too_close = False  # Whether rounding has proved to hide the rows' order.

    def best(
        self, queries: Tensor, top: int, penalty: Tensor | None = None, floor: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The `top` largest of query · row − the row's `penalty`, and those rows' numbers.

        A score below a query's `floor` is not wanted, and may be given as any other below it.
        """
        top = min(top, len(self.rows))
        many = min(len(self.rows) / ROWS_AN_ANSWER, TILE_ROWS / GROUP / 2) >= top
        if not (
            many and len(queries) >= FEWEST_QUERIES and products.suits_bytes(queries, self.rows)
        ):
            return _scan(queries, self.rows, top, penalty)
        floor = queries.new_full((len(queries),), -torch.inf) if floor is None else floor
        batches = -(-len(queries) // BATCH)
        parts = zip(queries.tensor_split(batches), floor.tensor_split(batches))
        found = [self._batch(part, top, penalty, least) for part, least in parts]
        return torch.cat([scores for scores, _ in found]), torch.cat([rows for _, rows in found])

    def _batch(
        self, queries: Tensor, top: int, penalty: Tensor | None, floor: Tensor
    ) -> tuple[Tensor, Tensor]:
        _, step, longest = self._rounded
        steps = queries.abs().amax(1).clamp(min=1e-30) / LARGEST_BYTE
        deviation = torch.hypot(step * queries.norm(dim=1), longest * steps) / 12**0.5
        found = None
        if not self._too_close:
            found = self._candidates(queries, steps, top, penalty, floor, SLACK * deviation)
        if found is None:
            self._too_close = True
            return _scan(queries, self.rows, top, penalty)
        owners, rows, rough, cut = found
        exact = self._products(queries, owners, rows) - (0 if penalty is None else penalty[rows])
        scores, rows = _leading(owners, rows, exact, len(queries), top)
        # Rounding errors are uniform and independent as a rule. Where not, the candidates show it.
        margin = (MARGIN * deviation).scatter_reduce(0, owners, 1.5 * (exact - rough).abs(), "amax")
        if (unsure := ~(scores[:, -1].maximum(floor) > cut + margin)).any():
            scores[unsure], rows[unsure] = _scan(queries[unsure], self.rows, top, penalty)
            self._too_close = bool(unsure.float().mean() > 0.5)
        return scores, rows

    def _candidates(
        self,
        queries: Tensor,
        steps: Tensor,
        top: int,
        penalty: Tensor | None,
        floor: Tensor,
        slack: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor, Tensor] | None:
        """The query, row and rough score of each product above its query's cut, and the cuts.

        None if they are too many. NumPy selects several times faster than torch does on a CPU.
        """
        rounded, step, _ = self._rounded
        whole, units = (queries / steps[:, None]).round_().to(torch.int8), steps[:, None] * step
        leaders, found = floor[:, None].expand(-1, top).numpy(), []
        scale = units.numpy() if penalty is None else np.ones_like(units.numpy())
        for start in range(0, len(rounded), TILE_ROWS):
            block, real = (
                torch._int_mm(whole, rounded[start : start + TILE_ROWS].T),
                len(self.rows) - start,
            )
            if penalty is not None:
                block = block.view(torch.float32).copy_(block).mul_(units)
                block[:, :real] -= penalty[start : start + TILE_ROWS]
            block[:, real:] = torch.iinfo(torch.int32).min if penalty is None else -torch.inf
            groups = block.unflatten(1, (GROUP, -1))
            peaks = groups.amax(1).float().numpy() * scale
            leaders = np.partition(np.hstack([leaders, peaks]), -top)[:, -top:]
            cut = leaders[:, 0] - slack.numpy()
            owners, columns = np.divmod(np.flatnonzero(peaks >= cut[:, None]), peaks.shape[1])
            if len(owners) > len(queries) * (4 * top + 16):
                return None
            members = groups.numpy()[owners, :, columns].astype(np.float32) * scale[owners]
            hits, places = np.nonzero(members >= cut[owners, None])
            rows = start + places * peaks.shape[1] + columns[hits]
            found.append((owners[hits], rows, members[hits, places]))
        owners, rows, rough = map(np.concatenate, zip(*found))
        kept = (rough >= cut[owners]) & (rows < len(self.rows))
        tensor = torch.from_numpy
        return tensor(owners[kept]), tensor(rows[kept]), tensor(rough[kept]), tensor(cut)

    @cached_property
    def _rounded(self) -> tuple[Tensor, float, float]:
        """The rows in int8, filled up to whole groups; their step; and the longest one's length."""
        rounded, step = products.to_bytes(self.rows)
        filling = rounded.new_zeros(-len(rounded) % GROUP, rounded.shape[1])
        return torch.cat([rounded, filling]), step, float(self.rows.norm(dim=1).max())

    def _products(self, queries: Tensor, owners: Tensor, rows: Tensor) -> Tensor:
        size = max(1, 2**16 // queries.shape[1])
        parts = zip(owners.split(size), rows.split(size))
        return torch.cat(
            [queries.index_select(0, i).mul_(self.rows.index_select(0, j)).sum(1) for i, j in parts]
        )


def _leading(
    owners: Tensor, rows: Tensor, scores: Tensor, count: int, top: int
) -> tuple[Tensor, Tensor]:
    """For each of `count` owners, its `top` scores and their rows. −∞ where it has too few."""
    order = torch.from_numpy(np.lexsort((-scores.numpy(), owners.numpy())))
    owners = owners[order]
    ranks = torch.arange(len(order)) - torch.searchsorted(owners, owners)
    kept = ranks < top
    best, numbers = scores.new_full((count, top), -torch.inf), rows.new_zeros(count, top)
    places, order = (owners[kept], ranks[kept]), order[kept]
    return best.index_put_(places, scores[order]), numbers.index_put_(places, rows[order])


def _scan(queries: Tensor, rows: Tensor, top: int, penalty: Tensor | None) -> tuple[Tensor, Tensor]:
    """Every product as it is, a tile at a time."""
    tiles = max(1, len(rows) // max(TILE_ROWS, 8 * top)) if rows.is_cpu else 1
    found, start = [], 0
    for tile in rows.tensor_split(tiles):
        blocks = similarities(queries, tile)
        if penalty is not None:
            own = penalty[start : start + len(tile)]
            blocks = map(partial(Tensor.sub_, other=own), blocks)
        scores, places = (torch.cat(parts) for parts in zip(*(largest(b, top) for b in blocks)))
        found.append((scores, places + start))
        start += len(tile)
    scores, places = (torch.cat(parts, dim=1) for parts in zip(*found))
    if tiles > 1:
        scores, order = scores.topk(top)
        places = places.gather(1, order)
    return scores, places
