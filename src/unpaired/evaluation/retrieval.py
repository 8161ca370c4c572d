"""Translation by retrieval, and its precision."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unpaired.maps import Aligner, Map
from unpaired.transport import copies, neighbours


@dataclass(frozen=True)
class Retrieval:
    """Mapped sources and the targets to search, as unit rows of one space."""

    mapped: Tensor
    targets: Tensor

    @classmethod
    def through(
        cls, mapping: Map[Any], x: Tensor, y: Tensor, *, reverse: bool = False
    ) -> "Retrieval":
        if isinstance(mapping, Aligner):
            return cls(*mapping.meet(x, y, reverse=reverse))
        return cls.between(mapping.move(x, reverse=reverse), y)

    @classmethod
    def between(cls, x: Tensor, y: Tensor) -> "Retrieval":
        return cls(functional.normalize(x.float()), functional.normalize(y.float()))

    def best(self, queries: Any, top: int, *, csls: bool = True) -> tuple[Tensor, Tensor]:
        """Scores and target rows for the sources at the row numbers `queries`."""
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


def without_copies(
    x: Tensor, y: Tensor, pairs: np.ndarray, *, directions: bool
) -> tuple[Tensor, Tensor, np.ndarray]:
    """The same search among distinct rows, so that a tie with the right answer is a hit."""
    sides, places = [], []
    for rows, named in zip((x, y), pairs.T):
        firsts = (copies.first_directions if directions else copies.first_copies)(rows).cpu()
        kept, place = firsts.where(firsts >= 0, firsts.argmin()).unique(return_inverse=True)
        sides.append(rows if len(kept) == len(rows) else rows[kept])
        places.append(place.numpy()[named])
    return sides[0], sides[1], np.unique(np.stack(places, axis=1), axis=0)


def euclidean_scores(mapped: Tensor, targets: Tensor, pairs: np.ndarray) -> dict[str, float]:
    """P@1, 5 and 10 by Euclidean distance, for rows whose length matters."""
    centre = targets.mean(0)
    x, y = (mapped[np.unique(pairs[:, 0])] - centre).float(), (targets - centre).float()
    # The largest x·y − |y|²/2 is the least |x − y|.
    y = torch.cat([y, -y.square().sum(1, keepdim=True) / 2], dim=1)
    found = neighbours.search(functional.pad(x, (0, 1), value=1.0), y, 10)[1]
    return {f"p_at_{k}": precision(found[:, :k], pairs) for k in (1, 5, 10)}


def precision(found: Tensor, pairs: np.ndarray) -> float:
    """The percentage of the distinct sources, in rising order, with a partner among `found`."""
    truth = set(map(tuple, pairs.tolist()))
    candidates = zip(np.unique(pairs[:, 0]).tolist(), found.tolist())
    return 100 * float(np.mean([any((i, j) in truth for j in row) for i, row in candidates]))
