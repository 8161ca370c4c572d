"""Alignment of documents, which have no true partner on the other side, for the sake of search."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from unpaired.alignment.orthogonal import project
from unpaired.training.loop import Run
from unpaired.transport import couplings
from unpaired.transport.frames import Sphere

ROUNDS, BLOCK_ROWS, MOST_BLOCKS = 3, 6000, 2  # More rounds drift away from the true map.
EPSILON, WHITENING = 0.03, 0.15
PLAN_WEIGHT, PAIR_WEIGHT, PRIOR_WEIGHT = 1000.0, 0.2, 0.25
FLOOR = 0.3  # Added to each variance, over their mean, before it is raised to a power.
SOURCE_POWER, TARGET_POWER, FLATTENING = -0.25, 0.35, -0.3
RIDGE = 7.0
SHARED_AXES = 8.0  # Standard deviations beyond chance.


class Spread:
    """A cloud's covariance, as its axes and its variances over their mean."""

    def __init__(self, rows: Tensor) -> None:
        variances, self.axes = torch.linalg.eigh(rows.T @ rows)
        self.variances = variances.clamp(min=0) / variances.mean()

    def power(self, exponent: float) -> Tensor:
        return (self.axes * (self.variances + FLOOR) ** exponent) @ self.axes.T


class Stretch(nn.Module):
    """A matrix for each direction, and the centre of the source's queries."""

    ahead: Tensor
    back: Tensor
    centre: Tensor

    def __init__(self, dimensions: tuple[int, int]) -> None:
        super().__init__()
        self.register_buffer("ahead", torch.zeros(dimensions))
        self.register_buffer("back", torch.zeros(dimensions[::-1]))
        self.register_buffer("centre", torch.zeros(dimensions[0]))


def axes_in_common(a: Spread, b: Spread) -> bool:
    """Whether two spaces partly share their coordinates, as models from one ancestor do."""
    if len(a.axes) != len(b.axes):
        return False
    first, second = (one.power(0.25).triu(1).flatten() for one in (a, b))
    cosine = float(functional.cosine_similarity(first, second, dim=0))
    return cosine * len(a.axes) / 2**0.5 > SHARED_AXES


def towards_pairs(prior: Tensor, known: tuple[Tensor, Tensor] | None) -> Tensor:
    """Ridge regression on the known pairs, which shrinks towards `prior`."""
    if known is None:
        return prior
    x, y = known
    gram = x.T @ x + RIDGE * torch.eye(x.shape[1], device=x.device)
    return prior + torch.linalg.solve(gram, x.T @ (y - x @ prior))


def settle(
    clouds: tuple[Tensor, Tensor],
    spreads: tuple[Spread, Spread],
    prior: Tensor,
    known: tuple[Tensor, Tensor] | None,
    run: Run,
    *,
    rough: bool = False,
) -> Tensor:
    """The slides' objective with one soft plan over all rows, from near the rotation `prior`.

    A `rough` one, which a search has only just found, is left behind and gets twice the rounds.
    """
    whiteners = [spread.power(-WHITENING) for spread in spreads]

    def whitened(sides: tuple[Tensor, Tensor]) -> list[Tensor]:
        return [functional.normalize(rows @ matrix) for rows, matrix in zip(sides, whiteners)]

    anchor = (0 if rough else PRIOR_WEIGHT) * prior
    if known is not None:
        sources, targets = whitened(known)
        anchor = anchor + PAIR_WEIGHT * sources.T @ targets
    q = project(towards_pairs(prior / 2, known))
    blocks = min(MOST_BLOCKS, max(1, min(map(len, clouds)) // BLOCK_ROWS))

    def step(i: int) -> dict[str, Tensor]:
        ascent = torch.zeros_like(q)
        for _ in range(blocks):
            a, b = whitened((run.subset(clouds[0], BLOCK_ROWS), run.subset(clouds[1], BLOCK_ROWS)))
            cost = functional.normalize(a @ -q) @ b.T
            ascent += a.T @ (couplings.sinkhorn(cost, EPSILON, iterations=3).plan @ b) / blocks
        q.copy_(project(PLAN_WEIGHT * ascent + anchor))
        return {"loss": 2 - 2 * (ascent * q).sum()}

    run.loop("soft plan", 2 * ROUNDS if rough else ROUNDS, step, {"q": q})
    return q


def stretched(
    rows: Tensor,
    spreads: tuple[Spread, Spread],
    q: Tensor,
    known: tuple[Tensor, Tensor] | None,
    end: Sphere,
) -> Tensor:
    """The matrix for searching one side with `rows` of the other, from the rotation between them.

    It trades the first side's strong axes for the second's. Those count once more in every product
    with a stored vector, so the outputs are left flatter than the second side's own rows.
    """
    matrix = spreads[0].power(SOURCE_POWER) @ q @ spreads[1].power(TARGET_POWER)
    matrix = matrix / (rows[:2000] @ matrix).norm(dim=1).mean()
    matrix = towards_pairs(matrix, known) @ spreads[1].power(FLATTENING)
    # Every real row lies far along the centre, so outputs that differ along it would be hubs.
    centre = functional.normalize(end.centre, dim=0)
    return matrix - torch.outer(matrix @ centre, centre)
