"""Optimal transport between Gaussians, in closed form."""

import torch
from torch import Tensor


def power(matrix: Tensor, exponent: float) -> Tensor:
    """A power of a symmetric positive semi-definite matrix. The null space stays null."""
    values, vectors = torch.linalg.eigh(matrix)
    kept = values > values[-1] * torch.finfo(matrix.dtype).eps * 10
    return (vectors * torch.where(kept, values**exponent, 0)) @ vectors.T


def covariance(rows: Tensor) -> Tensor:
    """The (d, d) sample covariance of (n, d) rows, in double precision."""
    return torch.atleast_2d(rows.double().T.cov())


def monge_matrix(source: Tensor, target: Tensor) -> Tensor:
    """The symmetric A for which x ↦ Ax is optimal between centred Gaussians of these covariances.

    Directions in which the source does not vary are left as they are.
    """
    root, inverse_root = power(source, 0.5), power(source, -0.5)
    unseen = torch.eye(len(source)).to(source) - root @ inverse_root
    return inverse_root @ power(root @ target @ root, 0.5) @ inverse_root + unseen


def frechet_distance(x: Tensor, y: Tensor) -> float:
    """The squared Wasserstein distance between the Gaussians fitted to two samples."""
    a, b = covariance(x), covariance(y)
    root = power(a, 0.5)
    bures = (a + b - 2 * power(root @ b @ root, 0.5)).trace()
    return float((x.mean(0) - y.mean(0)).square().sum() + bures)
