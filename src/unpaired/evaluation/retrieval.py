"""Translation by retrieval, and its precision."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unpaired.maps import Map
from unpaired.transport import copies, neighbours
from unpaired.transport.groups import nearest
from unpaired.transport.wide import by_blocks

MOST_NUMBERS = 2**26  # Of sources that are carried into a wider space.


@dataclass(frozen=True)
class Retrieval:
    """Mapped sources and the targets to search, as rows whose products are their cosines."""

    mapped: Tensor
    targets: Tensor

    @classmethod
    def through(
        cls,
        mapping: Map[Any] | None,
        x: Tensor,
        y: Tensor,
        *,
        among: tuple[Tensor, Tensor] | None = None,
    ) -> "Retrieval":
        """For (n, d) sources and (m, e) targets, or those at the positions `among`.

        With no `mapping`, the rows are compared as they are.
        """
        # A rotation into a wider space keeps lengths, so the cosine of xQ and y is x · yQᵀ.
        widened = x.shape[1] < y.shape[1] and len(x) * y.shape[1] > MOST_NUMBERS
        in_source = widened and mapping is not None and mapping.orthogonal

        def points(rows: Tensor, side: int) -> Tensor:
            moved = side == 1 if in_source else side == 0
            rows = mapping.compared(rows, side, moved=moved) if mapping else rows
            return rows if in_source else functional.normalize(rows.float())

        i, j = among or (torch.arange(len(x)), torch.arange(len(y)))
        width = max(x.shape[1], y.shape[1])
        return cls(
            by_blocks(lambda part: points(x[part], 0), i, width),
            by_blocks(lambda part: points(y[part], 1), j, width),
        )

    def best(self, queries: Any, top: int, *, csls: bool = True) -> tuple[Tensor, Tensor]:
        """(k, top) ranking scores and target rows, for the sources at the k numbers `queries`."""
        rows = torch.as_tensor(queries, device=self.mapped.device)
        if csls:
            return neighbours.csls_search(self.mapped, self.mapped[rows], self.targets, top)
        return neighbours.search(self.mapped[rows], self.targets, top)

    def scores(self, pairs: np.ndarray) -> dict[str, float]:
        """P@1, 5 and 10 under CSLS, and P@1 by plain nearest neighbour."""
        queries = np.unique(pairs[:, 0])
        by_csls, by_cosine = self.best(queries, 10)[1], self.best(queries, 1, csls=False)[1]
        found = {f"p_at_{k}": precision(by_csls[:, :k], pairs) for k in (1, 5, 10)}
        return found | {"nn_p_at_1": precision(by_cosine, pairs)}


def distinct_rows(
    x: Tensor, y: Tensor, pairs: np.ndarray, *, directions: bool
) -> tuple[Tensor, Tensor, np.ndarray]:
    """The positions of each side's distinct rows, and the pairs among those.

    In a search among them, a tie with the right answer is a hit.
    """
    sides, places = [], []
    for rows, named in zip((x, y), pairs.T):
        firsts = (copies.first_directions if directions else copies.first_copies)(rows).cpu()
        kept, place = firsts.where(firsts >= 0, firsts.argmin()).unique(return_inverse=True)
        sides.append(kept)
        places.append(place.numpy()[named])
    return sides[0], sides[1], np.unique(np.stack(places, axis=1), axis=0)


def scores_by_csls(
    mapping: Map[Any] | None, x: Tensor, y: Tensor, pairs: np.ndarray
) -> dict[str, float]:
    """P@k of the (k, 2) `pairs` of row numbers, under the map or with none, by direction."""
    sources, targets, pairs = distinct_rows(x, y, pairs, directions=True)
    return Retrieval.through(mapping, x, y, among=(sources, targets)).scores(pairs)


def scores_by_distance(
    mapping: Map[Any] | None, x: Tensor, y: Tensor, pairs: np.ndarray
) -> dict[str, float]:
    """The same by Euclidean distance."""
    sources, targets, pairs = distinct_rows(x, y, pairs, directions=False)
    centre = y.mean(0)

    def best(part: Tensor) -> Tensor:
        return nearest(((mapping.move(x[part]) if mapping else x[part]) - centre).float(), rows, 10)

    rows = by_blocks(lambda part: (y[part] - centre).float(), targets, y.shape[1])
    found = by_blocks(best, sources[np.unique(pairs[:, 0])], x.shape[1])
    return {f"p_at_{k}": precision(found[:, :k], pairs) for k in (1, 5, 10)}


def precision(found: Tensor, pairs: np.ndarray) -> float:
    """The percentage of the distinct sources, in rising order, with a partner among `found`."""
    truth = set(map(tuple, pairs.tolist()))
    candidates = zip(np.unique(pairs[:, 0]).tolist(), found.tolist())
    return 100 * float(np.mean([any((i, j) in truth for j in row) for i, row in candidates]))
