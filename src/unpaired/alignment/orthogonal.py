"""Orthogonal matrices: projection, Procrustes' solution, and refinement on mutual neighbours."""

import torch
from torch import Tensor
from torch.nn import functional

from unpaired.training.loop import Run
from unpaired.transport.neighbours import mutual_neighbours


def project(matrix: Tensor) -> Tensor:
    """Π(M) = UVᵀ for M = USVᵀ: the nearest matrix with orthonormal rows or columns."""
    u, _, vh = torch.linalg.svd(matrix, full_matrices=False)
    return (u @ vh).contiguous()


def procrustes(x: Tensor, y: Tensor) -> Tensor:
    """The orthogonal Q that minimises |XQ − Y|², for paired rows."""
    return project(x.T @ y)


def rotated(x: Tensor, q: Tensor) -> Tensor:
    """The directions of XQ."""
    points = x @ q
    return functional.normalize(points, out=points)


def refine(x: Tensor, y: Tensor, q: Tensor, sizes: list[int], run: Run) -> Tensor:
    """For each size, Procrustes on the mutual neighbours among that many leading rows."""
    q = q.clone()

    def step(i: int) -> dict[str, Tensor]:
        sources, targets = mutual_neighbours(rotated(x[: sizes[i]], q), y[: sizes[i]])
        q.copy_(project(x[sources].T @ y[targets]))  # The rows' copies are freed before the SVD.
        return {"loss": (x[sources] @ q).sub_(y[targets]).square_().sum(1).mean()}

    run.loop("refinement", len(sizes), step, {"q": q})
    return q


def self_learn(x: Tensor, y: Tensor, q: Tensor, anchor: Tensor, rounds: int, run: Run) -> Tensor:
    """Refine on a random half of the rows at a time, which keeps wrong pairs from settling in.

    `anchor` is XᵀY of known pairs, which count in every round.
    """
    q, memory = q.clone(), torch.zeros_like(q)

    def step(i: int) -> dict[str, Tensor]:
        a, b = run.subset(x, len(x) // 2), run.subset(y, len(y) // 2)
        sources, targets = mutual_neighbours(a @ q, b)
        memory.mul_(0.5).add_(a[sources].T @ b[targets])
        q.copy_(project(memory + anchor))
        return {"loss": (a[sources] @ q - b[targets]).square().sum(1).mean()}

    run.loop("self-learning", rounds, step, {"q": q, "memory": memory})
    return q
