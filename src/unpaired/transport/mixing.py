"""How well two samples mix, which needs no assumption about their shape."""

import torch
from torch import Tensor

from unpaired.transport.costs import squared_distances

NEIGHBOURS = 10
MOST_ROWS = 1000


def separation(a: Tensor, b: Tensor) -> tuple[float, float]:
    """How well a row's neighbours tell which sample it is from, and that figure's noise.

    It is 2 AUC − 1 of that vote: 0 for two samples of one distribution, and 1 if they lie apart.
    The rows must come in random order.
    """
    count = min(len(a), len(b), MOST_ROWS)
    rows = torch.cat([a[:count], b[:count]])
    rows = (rows - rows.mean(0)).float()
    distances = squared_distances(rows, rows).fill_diagonal_(torch.inf)
    nearest = distances.topk(min(NEIGHBOURS, count // 2), largest=False).indices
    first, second = (nearest >= count).sum(1).split(count)
    return float((second[:, None] - first).sign().float().mean()), 1.1 / count**0.5
