"""Self-learning: growing a few known pairs into an alignment."""

import torch
from torch import Tensor

from unpaired.alignment.reduction import lift, reductions
from unpaired.alignment.search import polish
from unpaired.alignment.settings import ProcrustesSettings
from unpaired.alignment.wasserstein_procrustes import procrustes, project, stochastic_optimisation
from unpaired.training.loop import Run
from unpaired.transport.copies import first_directions
from unpaired.transport.neighbours import mutual_neighbours

ENOUGH_PAIRS = 4  # Known pairs for each dimension, from which on they alone fix Q well.
FEWEST_UNPAIRED = 20  # Rows of each side. Fewer would only be matched to the wrong ones.


def unpaired_rows(rows: Tensor, paired: Tensor | None) -> Tensor:
    """The positions of those (n, d) `rows` that are not among the (k, d) `paired` ones."""
    if paired is None:
        return torch.arange(len(rows), device=rows.device)
    firsts = first_directions(torch.cat([paired, rows]))[len(paired) :]
    return (firsts >= len(paired)).nonzero()[:, 0]


def self_learn(
    x: Tensor, y: Tensor, known: tuple[Tensor, Tensor], s: ProcrustesSettings, run: Run
) -> Tensor:
    """Q (d, e) between X (n, d) and Y (m, e), from the `known` partners (k, d) and (k, e).

    A little of algorithm 1 comes first. It matches every row, which misleads it where the two
    vocabularies differ. Mutual neighbours leave such rows out, but need a fair Q to start from.
    Each round seeks them in a random half of the rows, which keeps wrong pairs from settling in.
    """
    if min(len(unpaired_rows(*side)) for side in zip((x, y), known)) < FEWEST_UNPAIRED:
        return procrustes(*known)
    source, target = reductions(x, y, s, 1.0, 0.6 * s.whitening)
    a, b = source(x[: s.refine_rows]), target(y[: s.refine_rows])
    anchor = source(known[0]).T @ target(known[1])
    q, memory = project(anchor), torch.zeros_like(anchor)
    if len(known[0]) < ENOUGH_PAIRS * len(q):
        q = stochastic_optimisation(a, b, q, run, **s.replace(steps=2 * s.steps).solver())

    def step(_: int) -> dict[str, Tensor]:
        some_a, some_b = run.subset(a, len(a) // 2), run.subset(b, len(b) // 2)
        i, j = mutual_neighbours(some_a @ q, some_b)
        cross = some_a[i].T @ some_b[j]
        q.copy_(project(memory.mul_(0.5).add_(cross) + anchor))
        return {"loss": 2 - 2 * (cross * q).sum() / len(i)}

    run.loop("self-learning", 6 * s.refinements, step, {"q": q, "memory": memory})
    full = lift(x, y, mutual_neighbours(a @ q, b), s.whitening, [], run, known)
    return polish(x, y, full, s, run)
