"""First guesses at Q that do not depend on how the two clouds happen to be turned."""

import torch
from torch import Tensor
from torch.nn import functional

from unpaired.alignment.orthogonal import procrustes, project
from unpaired.training.loop import Run
from unpaired.transport import neighbours
from unpaired.transport.couplings import sinkhorn
from unpaired.transport.frames import Sphere
from unpaired.transport.products import product


def random(x: Tensor, y: Tensor, run: Run) -> Tensor:
    return project(run.normal(x.shape[1], y.shape[1]))


def convex(
    x: Tensor, y: Tensor, run: Run, *, rows: int, steps: int, regularisation: float
) -> Tensor:
    """Minimise |Kₓ P − P Kᵧ|² over the Birkhoff polytope by Frank-Wolfe, then solve for Q.

    With Kₓ = AAᵀ and Kᵧ = BBᵀ of rank d, the gradient needs only PB and PᵀA. So P is never
    stored, and a step costs n²d rather than n³.
    """
    n = min(rows, len(x), len(y))
    (a, values_a, axes_a), (b, values_b, axes_b) = _root(x[:n]), _root(y[:n])
    ratio = values_a.norm() / values_b.norm()  # Gives the two Gram matrices one norm.
    b, values_b = b * ratio.sqrt(), values_b * ratio
    pb, pa = b.mean(0).repeat(n, 1), a.mean(0).repeat(n, 1)

    def step(i: int) -> dict[str, Tensor]:
        gradient = relaxation_gradient(a, values_a, b, values_b, pa, pb)
        vertex = sinkhorn(gradient, regularisation, iterations=50, tolerance=0.01).plan.mul_(n)
        # The first plans are so nearly uniform that bfloat16 would round their signal away.
        pb.lerp_(product(vertex, b), 2 / (i + 3))
        pa.lerp_(product(vertex.T, a), 2 / (i + 3))
        squares = (pa.square() @ values_a).sum() + (pb.square() @ values_b).sum()
        return {"loss": squares - 2 * (a.T @ pb).square().sum()}

    run.loop("convex", steps, step, {"pa": pa, "pb": pb})
    return procrustes(a @ axes_a, pb @ axes_b)


def relaxation_gradient(
    a: Tensor, values_a: Tensor, b: Tensor, values_b: Tensor, pa: Tensor, pb: Tensor
) -> Tensor:
    """Kₓ²P + PKᵧ² − 2KₓPKᵧ, given AᵀA and BᵀB as diagonals, pa = PᵀA and pb = PB."""
    left = torch.cat([pb * values_b - 2 * a @ (a.T @ pb), a * values_a], dim=1)
    return product(left, torch.cat([b, pa], dim=1).T)


def profiles(x: Tensor, y: Tensor, run: Run, *, rows: int) -> Tensor:
    """Pair the leading rows whose sorted similarities to their own cloud are most alike."""
    n = min(rows, len(x), len(y))

    def profile(cloud: Tensor) -> Tensor:
        root = _root(cloud[:n])[0]
        ordered = (root @ root.T).sort(dim=1).values
        return Sphere.fit(ordered)(ordered)

    a, b = profile(x), profile(y)
    alike = a @ b.T
    k = min(neighbours.CSLS_NEIGHBOURS, n)
    csls = 2 * alike - alike.topk(k, 0).values.mean(0) - alike.topk(k, 1).values.mean(1)[:, None]
    return project(x[:n].T @ y[csls.argmax(1)] + x[csls.argmax(0)].T @ y[:n])


def clusters(x: Tensor, y: Tensor, run: Run, *, count: int, rounds: int = 24) -> Tensor:
    """Match cluster centres by quadratic assignment, which needs no order of the rows.

    Most single matchings are partly wrong, but the wrong parts cancel in the sum over rounds.
    """
    count = max(2, min(count, len(x) // 4, len(y) // 4))
    total = x.new_zeros(x.shape[1], y.shape[1])

    def step(i: int) -> dict[str, Tensor]:
        a, b = centres(x, count, run), centres(y, count, run)
        plan, agreement = _quadratic_assignment(a @ a.T, b @ b.T, run)
        total.add_(a.T @ plan @ b)
        return {"loss": 1 - agreement}

    run.loop("clusters", rounds, step, {"total": total})
    return project(total)


def centres(x: Tensor, count: int, run: Run, *, iterations: int = 12) -> Tensor:
    """Spherical k-means on a sample of the rows."""
    sample = run.subset(x, 10_000)
    means = sample[:count]
    for _ in range(iterations):
        nearest = (sample @ means.T).argmax(1)
        means = functional.normalize((1e-3 * means).index_add_(0, nearest, sample))
    return means


def _quadratic_assignment(
    a: Tensor, b: Tensor, run: Run, *, restarts: int = 64, steps: int = 40
) -> tuple[Tensor, Tensor]:
    """Maximise ⟨APB, P⟩ by annealed soft assignment. Returns the best P and that correlation."""
    a, b = (m.fill_diagonal_(0) / m.norm().clamp(min=1e-12) for m in (a, b))
    plans = (2 * run.normal(restarts, len(a), len(b))).softmax(2)
    for i in range(steps):
        gain = a @ plans @ b
        gain *= (1 + 3 * i / steps) / gain.std((1, 2), keepdim=True).clamp(min=1e-12)
        plans = (gain - gain.amax(2, keepdim=True)).clamp(min=-40).exp()
        for _ in range(5):
            plans /= plans.sum(1, keepdim=True)
            plans /= plans.sum(2, keepdim=True)
    agreement = (a @ plans @ b * plans).sum((1, 2))
    return plans[agreement.argmax()], agreement.max()


def _root(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """U√S, S and Vᵀ, for X = USVᵀ."""
    u, values, axes = torch.linalg.svd(x, full_matrices=False)
    return u * values.sqrt(), values, axes
