"""A start for pairs on which single starts fail: what many short searches have in common."""

import itertools

from torch import Tensor
from torch.nn import functional

from unpaired.alignment import starts
from unpaired.alignment.orthogonal import project
from unpaired.alignment.stochastic import Stochastic
from unpaired.training.loop import Run

WIDEST = 1.5  # The widest short search, in multiples of the components.
# The searches go through these at different paces, so that they make different mistakes.
SHARES = (0.65, 0.5, 0.8, 0.55, 1.0)
WHITENINGS = (0.25, 0.0, 0.12, 0.4)
PROFILE_ROWS = (3000, 2000, 4000, 1500, 2500, 3500, 1000)
SHORT_STEPS, LONG_STEPS = 150, 500


def consensus(x: Tensor, y: Tensor, run: Run, *, searches: int, components: int) -> Tensor:
    """Q between the first `components` columns of two clouds in principal coordinates.

    A search that fails still leans a little towards the true Q. Those leanings add up, while the
    mistakes cancel, and a long search from the sum can climb the rest of the way.
    """
    solver = Stochastic(600, regularisation=0.03)
    total = x.new_zeros(x.shape[1], y.shape[1])
    views = zip(*map(itertools.cycle, (SHARES, WHITENINGS, PROFILE_ROWS)))
    for share, whitening, rows in itertools.islice(views, searches):
        count = min(x.shape[1], round(share * WIDEST * components))
        a, b = (_whitened(cloud[:, :count], whitening) for cloud in (x, y))
        q = starts.profiles(a, b, run, rows=rows)
        total[:count, :count] += solver.descend(a, b, q, SHORT_STEPS, run)
    a, b = (_whitened(cloud[:, :components], WHITENINGS[0]) for cloud in (x, y))
    return solver.descend(a, b, project(total[:components, :components]), LONG_STEPS, run)


def _whitened(rows: Tensor, whitening: float) -> Tensor:
    variances = rows.square().mean(0)
    return functional.normalize(rows * (variances + 1e-4 * variances[0]) ** (-whitening / 2))
