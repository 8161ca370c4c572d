"""Optimal couplings between two uniform clouds, given their (n, m) cost matrix."""

import math
import warnings
from dataclasses import dataclass

import torch
from torch import Tensor

from unpaired.core.errors import RunError

SIMPLEX_ITERATIONS = 100_000_000
SMALLEST_EXPONENT = -60.0  # Smaller kernel entries carry no mass, and denormals are slow.
ABSORB_ABOVE = 1e4


def exact(cost: Tensor, *, iterations: int = SIMPLEX_ITERATIONS) -> Tensor:
    """The (n, m) plan of total mass one that minimises ⟨plan, cost⟩, by POT's network simplex."""
    import ot  # It takes a second, and most fits never come here.

    n, m = cost.shape
    matrix = cost.detach().double().cpu().numpy()
    matrix = matrix - matrix.mean(0)  # This keeps the optimum, and spares the solver some search.
    matrix -= matrix.mean(1, keepdims=True)
    with warnings.catch_warnings(action="ignore"):
        solution, log = ot.emd([], [], matrix - matrix.min(), numItermax=iterations, log=True)
    if log["warning"]:
        raise RunError(f"the exact solver failed on {n} × {m} rows: {log['warning']}")
    return torch.from_numpy(solution).to(cost)


def least_cost(cost: Tensor) -> float:
    """⟨plan, cost⟩ of the `exact` plan, for an (n, n) cost whose diagonal is often the cheapest.

    Bellman-Ford then soon shows that no cycle of swaps gains, which spares importing POT.
    """
    swaps, paths = cost - cost.diagonal()[:, None], cost.new_zeros(len(cost))
    for _ in range(60):
        before, paths = paths, (paths[:, None] + swaps).amin(0)
        if paths.equal(before):
            return float(cost.diagonal().mean())
    return float((exact(cost) * cost).sum())


@dataclass(frozen=True)
class Entropic:
    """A plan of total mass one, exp((f ⊕ g − cost) / ε) / nm, and its potentials."""

    plan: Tensor
    f: Tensor
    g: Tensor
    converged: bool


@torch.no_grad()
def sinkhorn(
    cost: Tensor, epsilon: float, *, iterations: int = 2000, tolerance: float = 1e-3
) -> Entropic:
    """Minimise ⟨plan, cost⟩ − ε H(plan), until the mean relative marginal error is `tolerance`.

    Iterations are two matrix-vector products. The kernel starts with a 1 in every row and
    column, and large scalings are absorbed into the potentials, so it is finite at any ε.
    """
    n, m = cost.shape
    f = cost.amin(1)
    kernel = cost - f[:, None]
    g = kernel.amin(0)
    kernel = _exponentiate(kernel.sub_(g), epsilon)
    u, v, converged = cost.new_ones(n), cost.new_ones(m), False
    for _ in range(iterations):
        u = m / (kernel @ v)
        columns = (u @ kernel) / n
        converged = bool((columns * v - 1).abs().mean() < tolerance)
        v = 1 / columns
        if converged:
            break
        if v.max() > ABSORB_ABOVE * v.min():
            f, g = f + epsilon * u.log(), g + epsilon * v.log()
            kernel = _exponentiate(torch.sub(cost, f[:, None], out=kernel).sub_(g), epsilon)
            u, v = torch.ones_like(u), torch.ones_like(v)
    f, g = f + epsilon * u.log(), g + epsilon * v.log()
    if not (f.isfinite().all() and g.isfinite().all()):
        raise RunError(f"Sinkhorn's iterations overflowed at regularisation {epsilon:g}. Raise it.")
    return Entropic(kernel.mul_(u[:, None] / n).mul_(v / m), f, g, converged)


def _exponentiate(reduced_cost: Tensor, epsilon: float) -> Tensor:
    least = SMALLEST_EXPONENT / math.log(2)  # Powers of two are three times faster.
    return reduced_cost.mul_(-1 / (epsilon * math.log(2))).clamp_(least, -least).exp2_()


@torch.no_grad()
def unbalanced(
    cost: Tensor, epsilon: float, penalties: tuple[float, float], *, iterations: int = 100
) -> Tensor:
    """Minimise ⟨plan, cost⟩ + ε KL(plan | 1/nm) + ρ₀ KL(row sums | 1/n) + ρ₁ KL(columns | 1/m).

    An infinite penalty ρ holds that marginal fixed.
    """
    n, m = cost.shape
    on_rows, on_columns = (1 / (1 + epsilon / penalty) for penalty in penalties)
    least = cost.amin(1)
    kernel = _exponentiate(cost - least[:, None], epsilon)
    damping = (least * (on_rows - 1) / epsilon).clamp(min=SMALLEST_EXPONENT / 2).exp()
    v = cost.new_ones(m)
    for _ in range(iterations):
        u = damping * (m / (kernel @ v)) ** on_rows
        v = (n / (u @ kernel).clamp(min=1e-24)) ** on_columns
    u = damping * (m / (kernel @ v)) ** on_rows
    return kernel.mul_(u[:, None] / n).mul_(v / m)
