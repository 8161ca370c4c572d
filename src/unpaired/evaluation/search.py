"""The quality of a search, from graded judgements, as trec_eval measures it."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

DEPTH = 10
MOST_COSINES = 2**23  # That are held at once.
NO_DOCUMENT = -1


class Ranking:
    """The best documents by cosine for some queries, over an index that arrives in blocks.

    Args:
        queries: (queries, dimensions).
        excluded: for each query, a document that it may not find, or `NO_DOCUMENT`.
    """

    def __init__(self, queries: Tensor, excluded: Sequence[int] = (NO_DOCUMENT,)) -> None:
        self.queries = functional.normalize(queries.float())
        self.excluded = torch.tensor(excluded, device=queries.device)[:, None]
        self.cosines = self.queries.new_zeros(len(queries), 0)
        self.documents = self.cosines.long()

    def add(self, rows: Tensor, documents: np.ndarray) -> None:
        """Rank (n, dimensions) `rows` of the (n,) `documents`. Each counts by its best row."""
        step = max(1, MOST_COSINES // len(self.queries))
        numbers = torch.from_numpy(documents).to(self.documents)
        for part, owners in zip(rows.split(step), numbers.split(step)):
            cosines = self.queries @ functional.normalize(part.to(self.queries)).T
            distinct, columns = owners.unique(return_inverse=True)
            best = cosines.new_full((len(cosines), len(distinct)), -torch.inf)
            best.scatter_reduce_(1, columns.expand_as(cosines), cosines, "amax")
            best.masked_fill_(distinct == self.excluded, -torch.inf)
            best, found = best.topk(min(DEPTH, len(distinct)))
            self._merge(best, distinct[found])

    def _merge(self, cosines: Tensor, documents: Tensor) -> None:
        cosines, order = torch.cat([self.cosines, cosines], dim=1).sort(descending=True)
        documents = torch.cat([self.documents, documents], dim=1).gather(1, order)
        repeated = (documents[:, :, None] == documents[:, None]).tril(-1).any(2)
        self.cosines, best = cosines.masked_fill(repeated, -torch.inf).topk(
            min(DEPTH, cosines.shape[1])
        )
        self.documents = documents.gather(1, best).masked_fill(self.cosines.isinf(), NO_DOCUMENT)

    def scores(self, grades: list[Mapping[int, int]]) -> dict[str, float]:
        """Means over the queries, in percent. `grades` has each query's documents by number."""
        discounts = 1 / np.log2(np.arange(DEPTH) + 2)
        ndcg, recall, mrr = np.zeros((3, len(grades)))
        for number, (judged, found) in enumerate(zip(grades, self.documents.tolist())):
            ideal = sorted((grade for grade in judged.values() if grade > 0), reverse=True)
            gains = np.array([max(0, judged.get(document, 0)) for document in found])
            if gains.any():
                best = discounts[: len(ideal)] @ ideal[:DEPTH]
                ndcg[number] = discounts[: len(gains)] @ gains / best
                recall[number] = np.count_nonzero(gains) / len(ideal)
                mrr[number] = 1 / (1 + (gains > 0).argmax())
        named = {"ndcg": ndcg, "recall": recall, "mrr": mrr}
        return {f"{name}_at_{DEPTH}": 100 * float(one.mean()) for name, one in named.items()}
