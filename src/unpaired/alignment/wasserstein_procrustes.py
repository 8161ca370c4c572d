"""Wasserstein Procrustes (Grave, Joulin and Berthet): minimise |XQ − PY|² over Q and P.

Here and in this package, X (n, d) and Y (m, e) have unit rows, Q (d, e) is orthogonal, and P is a
matching of the rows. The method is `convex_start`, then `stochastic_optimisation`, then `refine`.
"""

import torch
from torch import Tensor
from torch.nn import functional

from unpaired.core.processor import rough_product
from unpaired.training.loop import Run
from unpaired.transport.couplings import exact, sinkhorn
from unpaired.transport.neighbours import mutual_neighbours


def project(matrix: Tensor) -> Tensor:
    """Π(M) = UVᵀ for M = USVᵀ: the nearest matrix with orthonormal rows or columns."""
    u, _, vh = torch.linalg.svd(matrix, full_matrices=False)
    return (u @ vh).contiguous()


def procrustes(x: Tensor, y: Tensor) -> Tensor:
    """The Q that minimises |XQ − Y|², for paired rows (k, d) and (k, e)."""
    return project(x.T @ y)


def convex_start(x: Tensor, y: Tensor, run: Run, *, steps: int, regularisation: float) -> Tensor:
    """Q₀, from the P that minimises |KₓP − PKᵧ|² over the Birkhoff polytope. Here n = m.

    Frank-Wolfe takes `steps` steps, towards vertices that Sinkhorn finds at this `regularisation`.
    With Kₓ = AAᵀ and Kᵧ = BBᵀ, it needs only PB and PᵀA, so a step costs n²d rather than n³.
    """
    (a, values_a, axes_a), (b, values_b, axes_b) = gram_root(x), gram_root(y)
    ratio = values_a.norm() / values_b.norm()  # Gives the two Gram matrices one norm.
    b, values_b = b * ratio.sqrt(), values_b * ratio
    pb, pa = b.mean(0).repeat(len(x), 1), a.mean(0).repeat(len(x), 1)

    def step(i: int) -> dict[str, Tensor]:
        gradient = relaxation_gradient(a, values_a, b, values_b, pa, pb)
        plan = sinkhorn(gradient, regularisation, iterations=50, tolerance=0.01).plan  # P / n.
        pb.lerp_((len(x) * b.T.contiguous() @ plan.T).T, 2 / (i + 3))
        pa.lerp_((len(x) * a.T.contiguous() @ plan).T, 2 / (i + 3))
        squares = (pa.square() @ values_a).sum() + (pb.square() @ values_b).sum()
        return {"loss": squares - 2 * (a.T @ pb).square().sum()}

    run.loop("convex", steps, step, {"pa": pa, "pb": pb})
    return procrustes(a @ axes_a, pb @ axes_b)


def stochastic_optimisation(
    x: Tensor,
    y: Tensor,
    q: Tensor,
    run: Run,
    *,
    steps: int,
    batch_size: int,
    learning_rate: float = 500.0,
    regularisation: float | None = 0.05,
    snapshots: Tensor | None = None,
) -> Tensor:
    """Algorithm 1: Q after T = `steps` steps from `q`, with α = `learning_rate` / 2b.

    Batches of b = `batch_size` rows are matched by Sinkhorn at this `regularisation`, or for None
    exactly. `snapshots` (k, d, e) is filled with Q at even intervals.
    """
    q, b = q.clone(), min(batch_size, len(x), len(y))

    def step(t: int) -> dict[str, Tensor]:
        x_t, y_t = run.subset(x, b), run.subset(y, b)  # Line 2.
        if regularisation is None:  # Line 3, with Pₜ / b as the plan.
            plan = exact(x_t @ -q @ y_t.T)
        else:
            cost = rough_product(x_t @ -q, y_t.T)
            plan = sinkhorn(cost, regularisation, iterations=50, tolerance=0.02).plan
        gradient = -2 * (x_t.T @ rough_product(plan, y_t))  # Line 4.
        loss = 2 + (gradient * q).sum()
        q.copy_(_project_step(q - learning_rate / 2 * gradient))  # Line 5.
        if snapshots is not None:
            snapshots[t * len(snapshots) // steps] = q
        return {"loss": loss}

    state = {"q": q} if snapshots is None else {"q": q, "snapshots": snapshots}
    run.loop("stochastic", steps, step, state)
    return q


def refine(x: Tensor, y: Tensor, q: Tensor, sizes: list[int], run: Run) -> Tensor:
    """Q after `procrustes` on the mutual CSLS neighbours among each of `sizes` leading rows."""
    q = q.clone()

    def step(i: int) -> dict[str, Tensor]:
        sources, targets = mutual_neighbours(rotated(x[: sizes[i]], q), y[: sizes[i]])
        cross = x[sources].T @ y[targets]  # The rows' copies are freed before the SVD.
        q.copy_(project(cross))
        return {"loss": 2 - 2 * (cross * q).sum() / len(sources)}

    run.loop("refinement", len(sizes), step, {"q": q})
    return q


def rotated(x: Tensor, q: Tensor) -> Tensor:
    """XQ, with its rows normalised."""
    points = x @ q
    return functional.normalize(points, out=points)


def gram_root(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """A = U√S, S and Vᵀ, for X = USVᵀ. The authors' Kₓ is AAᵀ, the square root of XXᵀ."""
    u, values, axes = torch.linalg.svd(x, full_matrices=False)
    return u * values.sqrt(), values, axes


def relaxation_gradient(
    a: Tensor, values_a: Tensor, b: Tensor, values_b: Tensor, pa: Tensor, pb: Tensor
) -> Tensor:
    """Kₓ²P + PKᵧ² − 2KₓPKᵧ, (n, n), given the diagonals of AᵀA and BᵀB, pa = PᵀA and pb = PB."""
    left = torch.cat([pb * values_b - 2 * a @ (a.T @ pb), a * values_a], dim=1)
    return left @ torch.cat([b, pa], dim=1).T


def _project_step(matrix: Tensor) -> Tensor:
    """`project` in half the time, as M(MᵀM)^−½, where M's condition number is under 30."""
    if matrix.is_cpu and len(matrix) == matrix.shape[1] >= 48:
        squares, axes = torch.linalg.eigh(matrix.T @ matrix)
        if squares[-1] < 30**2 * squares[0]:
            return matrix @ (axes * squares.rsqrt()) @ axes.T
    return project(matrix)
