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


def refine(
    x: Tensor, y: Tensor, q: Tensor, sizes: list[int], run: Run, *, anchor: Tensor | float = 0.0
) -> Tensor:
    """For each size, Procrustes on the mutual neighbours among that many leading rows.

    `anchor` is XᵀY of known pairs, which then count in every round.
    """
    q = q.clone()

    def step(i: int) -> dict[str, Tensor]:
        sources, targets = mutual_neighbours(functional.normalize(x[: sizes[i]] @ q), y[: sizes[i]])
        q.copy_(project(x[sources].T @ y[targets] + anchor))
        return {"loss": (x[sources] @ q - y[targets]).square().sum(1).mean()}

    run.loop("refinement", len(sizes), step, {"q": q})
    return q
