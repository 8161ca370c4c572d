"""Translation by retrieval, and its precision."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unpaired.maps import Aligner, Map
from unpaired.transport import copies, neighbours
from unpaired.transport.groups import nearest
from unpaired.transport.wide import blocks, by_blocks

MOST_NUMBERS = 2**26  # Of sources that are carried into a wider space.


@dataclass(frozen=True)
class Retrieval:
    """Mapped sources and the targets to search, as rows whose products are their cosines."""

    mapped: Tensor
    targets: Tensor

    @classmethod
    def through(
        cls, mapping: Map[Any], x: Tensor, y: Tensor, *, reverse: bool = False
    ) -> "Retrieval":
        """For (n, d) sources and (m, e) targets; with `reverse`, `x` is from the target."""
        if not isinstance(mapping, Aligner):
            return cls.between(mapping.move(x, reverse=reverse), y)
        small = x.shape[1] >= y.shape[1] or len(x) * y.shape[1] <= MOST_NUMBERS
        if small or not mapping.orthogonal:
            return cls(*mapping.common_space(x, y, reverse=reverse))
        # Q keeps lengths on the way to a wider space, so the cosine of xQ and y is x · yQᵀ.
        back, sphere = mapping.matrix if reverse else mapping.matrix.T, mapping.sphere(not reverse)
        targets = by_blocks(lambda part: sphere(part.to(back.device)) @ back, y)
        return cls(mapping.sphere(reverse)(x.to(back.device)), targets)

    @classmethod
    def between(cls, x: Tensor, y: Tensor) -> "Retrieval":
        return cls(functional.normalize(x.float()), functional.normalize(y.float()))

    def keeping(self, sources: Tensor, targets: Tensor) -> "Retrieval":
        """The search among the rows at these rising positions. It uses up this one's memory."""
        return Retrieval(_compacted(self.mapped, sources), _compacted(self.targets, targets))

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


def pair_scores(
    mapping: Map[Any], x: Tensor, y: Tensor, pairs: np.ndarray, *, moved: bool
) -> dict[str, float]:
    """P@k of the (k, 2) `pairs` of row numbers: under the map or, unless `moved`, with none."""
    sources, targets, pairs = distinct_rows(x, y, pairs, directions=isinstance(mapping, Aligner))
    if isinstance(mapping, Aligner):
        search = Retrieval.through(mapping, x, y) if moved else Retrieval.between(x, y)
        return search.keeping(sources, targets).scores(pairs)
    centre = y.mean(0)

    def best(part: Tensor) -> Tensor:
        return nearest(((mapping.move(x[part]) if moved else x[part]) - centre).float(), rows, 10)

    rows = by_blocks(lambda part: (y[part] - centre).float(), targets, y.shape[1])
    found = by_blocks(best, sources[np.unique(pairs[:, 0])], x.shape[1])
    return {f"p_at_{k}": precision(found[:, :k], pairs) for k in (1, 5, 10)}


def precision(found: Tensor, pairs: np.ndarray) -> float:
    """The percentage of the distinct sources, in rising order, with a partner among `found`."""
    truth = set(map(tuple, pairs.tolist()))
    candidates = zip(np.unique(pairs[:, 0]).tolist(), found.tolist())
    return 100 * float(np.mean([any((i, j) in truth for j in row) for i, row in candidates]))


def _compacted(rows: Tensor, kept: Tensor) -> Tensor:
    """`rows[kept]` for rising positions, in the memory of `rows`."""
    if len(kept) < len(rows):
        for part, place in zip(blocks(kept, rows.shape[1]), blocks(rows[: len(kept)])):
            place.copy_(rows[part])
    return rows[: len(kept)]
