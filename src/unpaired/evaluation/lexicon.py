"""The best translations among any number of words, in bounded memory."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from unpaired.core.errors import InputError
from unpaired.transport.neighbours import CSLS_NEIGHBOURS, csls_search, hubness, search

ENTRIES = 2**20  # Translations held at once.

Words = tuple[list[str], Tensor]  # With their unit rows, in the space of the translations.


@dataclass
class Lexicon:
    """Searches by CSLS.

    Attributes:
        sources: the leading mapped sources, among which a target's hubness is measured.
        targets: gives all targets, a block at a time, whenever it is called.
    """

    sources: Tensor
    targets: Callable[[], Iterable[Words]]
    _hubs: dict[int, Tensor] = field(default_factory=dict)

    def translate(
        self, asked: Iterable[Words], top: int, *, many: bool
    ) -> Iterator[tuple[str, str, float]]:
        """Each word's `top` translations and scores. For `many` words, all hubs are measured."""
        step = max(1, ENTRIES // (top + CSLS_NEIGHBOURS))
        for words, rows in asked:
            for start in range(0, len(words), step):
                scores, names = self._best(rows[start : start + step], top, many=many)
                for word, its_scores, its_names in zip(words[start:], scores.tolist(), names):
                    yield from ((word, name, score) for name, score in zip(its_names, its_scores))

    def _best(self, queries: Tensor, top: int, *, many: bool) -> tuple[Tensor, np.ndarray]:
        scores, nearest = queries.new_zeros(len(queries), 0), queries.new_zeros(len(queries), 0)
        names = np.empty((len(queries), 0), object)
        for number, (words, targets) in enumerate(self.targets()):
            if many and number not in self._hubs:
                self._hubs[number] = hubness(targets, self.sources)
            if many:
                found, rows = search(queries, targets, top, self._hubs[number] / 2)
            else:
                found, rows = csls_search(self.sources, queries, targets, top)
            scores = torch.cat([scores, found], dim=1)
            names = np.hstack([names, np.array(words, object)[rows.cpu().numpy()]])
            if min(top, scores.shape[1]) > ENTRIES:
                raise InputError(f"--top: the limit is {ENTRIES} translations a word.")
            scores, order = scores.topk(min(top, scores.shape[1]))
            names = np.take_along_axis(names, order.cpu().numpy(), axis=1)
            nearest = torch.cat([nearest, search(queries, targets, CSLS_NEIGHBOURS)[0]], dim=1)
            nearest = nearest.topk(min(CSLS_NEIGHBOURS, nearest.shape[1])).values
        return 2 * scores - nearest.mean(1, keepdim=True), names
