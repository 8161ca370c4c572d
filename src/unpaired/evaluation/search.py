"""The quality of a search, from graded judgements, as trec_eval measures it."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unpaired.transport.neighbours import search

DEPTH = 10


class Ranking:
    """The best documents by cosine for some queries, over an index that arrives in blocks."""

    def __init__(self, queries: Tensor) -> None:
        self.queries = functional.normalize(queries.float())
        self.cosines = self.queries.new_zeros(len(queries), 0)
        self.rows = self.cosines.long()

    def add(self, documents: Tensor, rows: np.ndarray) -> None:
        unit = functional.normalize(documents.to(self.queries))
        cosines, found = search(self.queries, unit, DEPTH)
        cosines = torch.cat([self.cosines, cosines], dim=1)
        found = torch.cat([self.rows, torch.from_numpy(rows).to(found)[found]], dim=1)
        self.cosines, best = cosines.topk(min(DEPTH, cosines.shape[1]))
        self.rows = found.gather(1, best)

    def scores(self, grades: list[Mapping[int, int]]) -> dict[str, float]:
        """Means over the queries, in percent. `grades` has each query's documents by row number."""
        discounts = 1 / np.log2(np.arange(DEPTH) + 2)
        ndcg, recall, mrr = np.zeros((3, len(grades)))
        for number, (judged, rows) in enumerate(zip(grades, self.rows.tolist())):
            ideal = sorted((grade for grade in judged.values() if grade > 0), reverse=True)
            gains = np.array([max(0, judged.get(row, 0)) for row in rows])
            if gains.any():
                best = discounts[: len(ideal)] @ ideal[:DEPTH]
                ndcg[number] = discounts[: len(gains)] @ gains / best
                recall[number] = np.count_nonzero(gains) / len(ideal)
                mrr[number] = 1 / (1 + (gains > 0).argmax())
        named = {"ndcg": ndcg, "recall": recall, "mrr": mrr}
        return {f"{name}_at_{DEPTH}": 100 * float(one.mean()) for name, one in named.items()}
