"""Which rows and pairs are held back from a fit, for its checks."""

from typing import Any

import numpy as np
from torch import Tensor
from torch.nn import functional

from unpaired.maps import Aligner, Map

HELD_SHARE, MOST_HELD = 0.1, 1000
ENOUGH_ROWS = 1000  # With fewer, the fit needs them all and a tenth would say little.
ENOUGH_TO_ALIGN = 5000
ENOUGH_PAIRS = 100
GROUPED = 0.05  # The mean cosine between successive rows from which a file counts as sorted.


def held_rows(mapping: Map[Any], count: int, random: np.random.Generator) -> np.ndarray:
    """Whether each of `count` rows is held back."""
    enough = ENOUGH_TO_ALIGN if isinstance(mapping, Aligner) else ENOUGH_ROWS
    held = min(MOST_HELD, HELD_SHARE * count) if mapping.can_overfit and count >= enough else 0
    return random.permutation(count) < held


def split_pairs(
    pairs: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray | None]:
    """The pairs to fit, and any that are held back. A source's translations stay together."""
    sources = np.unique(pairs[:, 0])
    if len(sources) < ENOUGH_PAIRS:
        return pairs, None
    count = min(MOST_HELD, int(HELD_SHARE * len(sources)))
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
