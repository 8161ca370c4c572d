"""Which rows and pairs are held back from a fit, for its checks."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor
from torch.nn import functional

from unpaired.fitting.rows import Side
from unpaired.maps import Aligner, Map

HELD_SHARE, MOST_HELD = 0.1, 1000
ENOUGH_ROWS = 1000  # With fewer, the fit needs them all and a tenth would say little.
ENOUGH_TO_ALIGN = 5000
ENOUGH_PAIRS, FEW_HELD_PAIRS, MOST_HELD_PAIRS = 100, 40, 200
GROUPED = 0.05  # The mean cosine between successive rows from which a file counts as sorted.


@dataclass(frozen=True)
class Split:
    """For each side, the positions of the rows to fit, in that `order`, and of those `held` back.

    `pairs` are positions in that order, and `held_pairs` positions among all the rows.
    """

    order: tuple[np.ndarray, np.ndarray]
    held: tuple[np.ndarray, np.ndarray]
    pairs: np.ndarray | None
    held_pairs: np.ndarray | None

    @contextmanager
    def fitted(self, x: Tensor, y: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """The rows to fit, which are moved to the front for a while to spare a copy."""
        moves = [
            (rows, np.concatenate([order, held]))
            for rows, order, held in zip((x, y), self.order, self.held)
            if not np.array_equal(order, np.arange(len(order)))
        ]
        for rows, moved in moves:
            rows.copy_(rows[moved])
        yield x[: len(self.order[0])], y[: len(self.order[1])]
        for rows, moved in moves:
            rows.copy_(rows[moved.argsort()])


def split(
    mapping: Map[Any],
    sides: list[Side],
    rows: tuple[Tensor, Tensor],
    pairs: np.ndarray | None,
    seed: int,
) -> Split:
    random = np.random.default_rng(seed % 2**64)
    words = sides[0].input.holds_words
    used, spared = (None, None) if pairs is None else _split_pairs(pairs, random, words=words)
    orders, helds = [], []
    for number, (side, points) in enumerate(zip(sides, rows)):
        order, held = np.arange(len(points)), np.zeros(len(points), bool)
        if not side.input.holds_words:  # A frequent word that is held back would be missed.
            held = _held_rows(mapping, len(points), random)
            if isinstance(mapping, Aligner):
                order = random.permutation(order) if sorted_by_group(points) else order
                held[order[mapping.rows_for((rows[0].shape[1], rows[1].shape[1])) :]] = True
        if used is not None:
            held[used[:, number]] = False
        orders.append(order[~held[order]])
        helds.append(np.flatnonzero(held))
    if used is not None:
        used = np.stack([_positions(order, named) for order, named in zip(orders, used.T)], axis=1)
    return Split((orders[0], orders[1]), (helds[0], helds[1]), used, spared)


def _positions(order: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Where each of `rows` stands in `order`."""
    sorter = order.argsort()
    return sorter[order.searchsorted(rows, sorter=sorter)]


def _held_rows(mapping: Map[Any], count: int, random: np.random.Generator) -> np.ndarray:
    enough = ENOUGH_TO_ALIGN if isinstance(mapping, Aligner) else ENOUGH_ROWS
    held = min(MOST_HELD, HELD_SHARE * count) if mapping.can_overfit and count >= enough else 0
    return random.permutation(count) < held


def _split_pairs(
    pairs: np.ndarray, random: np.random.Generator, *, words: bool
) -> tuple[np.ndarray, np.ndarray | None]:
    """The pairs to fit, and any that are held back. A source's translations stay together."""
    sources = np.unique(pairs[:, 0])
    if len(sources) < ENOUGH_PAIRS:
        return pairs, None
    count = min(MOST_HELD, int(HELD_SHARE * len(sources)))
    if not words:  # A dictionary is long anyway, but each pair of documents improves the map.
        count = min(count, max(FEW_HELD_PAIRS, count // 2), MOST_HELD_PAIRS)
    held = np.isin(pairs[:, 0], random.permutation(sources)[:count])
    return pairs[~held], pairs[held]


def sorted_by_group(rows: Tensor) -> bool:
    """Whether each row resembles the next, so that the leading ones do not stand for all."""
    centre = functional.normalize(rows[:: len(rows) // 2000 + 1].float()).mean(0)
    step = len(rows) // 1000 + 1
    first, second = (
        functional.normalize(functional.normalize(part.float()) - centre)
        for part in (rows[:-1:step], rows[1::step])
    )
    cosines = (first * second).sum(1)
    return float(cosines.mean()) > max(GROUPED, 4 * float(cosines.std()) / len(cosines) ** 0.5)
