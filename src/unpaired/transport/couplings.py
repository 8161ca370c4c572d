"""Optimal couplings between two uniform clouds, given their (n, m) cost matrix."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from unpaired.core.errors import RunError

SIMPLEX_ITERATIONS = 100_000_000
SMALLEST_EXPONENT = -60.0  # Smaller kernel entries carry no mass, and denormals are slow.
ABSORB_ABOVE, ABSORB_EVERY = 1e4, 4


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
    cost: Tensor, epsilon: float, *, iterations: int = 2000, tolerance: float | None = 1e-3
) -> Entropic:
    """Minimise ⟨plan, cost⟩ − ε H(plan), until the mean relative marginal error is `tolerance`.

    Iterations are two matrix-vector products. The kernel starts with a 1 in every row and
    column, and large scalings are absorbed into the potentials, so it is finite at any ε.
    With no `tolerance` it runs every iteration, and reads nothing back from the device.
    """
    n, m = cost.shape
    f = cost.amin(1)
    kernel = cost - f[:, None]
    g = kernel.amin(0)
    kernel = _exponentiate(kernel.sub_(g), epsilon)
    u, v, converged = cost.new_ones(n), cost.new_ones(m), False
    for i in range(iterations):
        u = m / (kernel @ v)
        columns = (u @ kernel) / n
        converged = tolerance is not None and bool((columns * v - 1).abs().mean() < tolerance)
        v = 1 / columns
        if converged:
            break
        if i % ABSORB_EVERY == 0 if tolerance is None else v.max() > ABSORB_ABOVE * v.min():
            f, g = f + epsilon * u.log(), g + epsilon * v.log()
            kernel = _exponentiate(torch.sub(cost, f[:, None], out=kernel).sub_(g), epsilon)
            u, v = torch.ones_like(u), torch.ones_like(v)
    f, g = f + epsilon * u.log(), g + epsilon * v.log()
    if tolerance is not None and not (f.isfinite().all() and g.isfinite().all()):
        raise RunError(f"Sinkhorn's iterations overflowed at regularisation {epsilon:g}. Raise it.")
    return Entropic(kernel.mul_(u[:, None] / n).mul_(v / m), f, g, converged)


def _exponentiate(reduced_cost: Tensor, epsilon: float) -> Tensor:
    least = SMALLEST_EXPONENT / math.log(2)  # Powers of two are three times faster.
    return reduced_cost.mul_(-1 / (epsilon * math.log(2))).clamp_(least, -least).exp2_()


def to_barycentre(
    kernels: Sequence[Tensor], scalings: Tensor, rigidity: float, steps: int
) -> Tensor:
    """Sinkhorn's steps between B domains and the k atoms of their barycentre, from (B, k) scalings.

    Each row sends a mass of one along its (nᵢ, k) kernel, times its domain's scaling of each atom.
    What an atom receives from a domain may differ from that domain's share of all that it
    receives, at the price of their KL divergence times `rigidity` times the entropy's weight.
    """
    sizes = scalings.new_tensor([len(kernel) for kernel in kernels])
    for _ in range(steps):
        masses = torch.stack([v * ((1 / (k @ v)) @ k) for k, v in zip(kernels, scalings)])
        fair = torch.outer(sizes / sizes.sum(), masses.sum(0))
        # One row more on both sides keeps an empty atom's scaling finite.
        scalings = (scalings * (fair + 1) / (masses + 1)) ** (rigidity / (1 + rigidity))
    return scalings
