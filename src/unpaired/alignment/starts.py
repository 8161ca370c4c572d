"""Other first guesses at Q (d, e), between X (n, d) and Y (m, e), for when the convex one fails."""

import itertools

from torch import Tensor
from torch.nn import functional

from unpaired.alignment.wasserstein_procrustes import gram_root, project, stochastic_optimisation
from unpaired.training.loop import Run
from unpaired.transport.groups import kmeans
from unpaired.transport.neighbours import CSLS_NEIGHBOURS
from unpaired.transport.normalisation import Sphere

RESTARTS = 64
WIDEST = 1.5  # The widest short search of `consensus`, in multiples of the components.
# Those searches go through these at different paces, so that they make different mistakes.
SHARES = (0.65, 0.5, 0.8, 0.55, 1.0)
WHITENINGS = (0.25, 0.0, 0.12, 0.4)
PROFILE_ROWS = (3000, 2000, 4000, 1500, 2500, 3500, 1000)


def random(x: Tensor, y: Tensor, run: Run) -> Tensor:
    return project(run.normal(x.shape[1], y.shape[1]))


def profiles(x: Tensor, y: Tensor, *, rows: int) -> Tensor:
    """Among the leading `rows`, pair those whose sorted similarities to their own side agree."""
    n = min(rows, len(x), len(y))

    def profile(cloud: Tensor) -> Tensor:
        root = gram_root(cloud[:n])[0]
        ordered = root @ root.T
        if ordered.is_cpu:  # NumPy keeps no positions, and is ten times faster.
            ordered.numpy().sort()
        else:
            ordered = ordered.sort().values
        return Sphere.fit(ordered)(ordered)

    a, b = profile(x), profile(y)
    alike = a @ b.T
    k = min(CSLS_NEIGHBOURS, n)
    csls = 2 * alike - alike.topk(k, 0).values.mean(0) - alike.topk(k, 1).values.mean(1)[:, None]
    return project(x[:n].T @ y[csls.argmax(1)] + x[csls.argmax(0)].T @ y[:n])


def clusters(x: Tensor, y: Tensor, run: Run, *, count: int, rounds: int = 24) -> Tensor:
    """Match `count` cluster centres by quadratic assignment, which needs no order of the rows.

    Most single matchings are partly wrong, but the wrong parts cancel in the sum over rounds.
    """
    count = max(2, min(count, len(x) // 4, len(y) // 4))
    total = x.new_zeros(x.shape[1], y.shape[1])

    def step(i: int) -> dict[str, Tensor]:
        a, b = centres(x, count, run), centres(y, count, run)
        plans = (2 * run.normal(RESTARTS, len(a), len(b))).softmax(2)
        plan, agreement = quadratic_assignment(a @ a.T, b @ b.T, plans)
        total.add_(a.T @ plan @ b)
        return {"loss": 1 - agreement}

    run.loop("clusters", rounds, step, {"total": total})
    return project(total)


def consensus(x: Tensor, y: Tensor, run: Run, *, searches: int, components: int) -> Tensor:
    """Q between the first `components` columns of two clouds in principal coordinates.

    A short search that fails still leans a little towards the true Q. Over several `searches` those
    leanings add up, while the mistakes cancel, and a long one from the sum climbs the rest.
    """

    def view(count: int, whitening: float) -> tuple[Tensor, Tensor]:
        return _whitened(x[:, :count], whitening), _whitened(y[:, :count], whitening)

    def search(a: Tensor, b: Tensor, q: Tensor, steps: int) -> Tensor:
        return stochastic_optimisation(
            a, b, q, run, steps=steps, batch_size=600, regularisation=0.03
        )

    total = x.new_zeros(x.shape[1], y.shape[1])
    variants = zip(*map(itertools.cycle, (SHARES, WHITENINGS, PROFILE_ROWS)))
    for share, whitening, rows in itertools.islice(variants, searches):
        count = min(x.shape[1], round(share * WIDEST * components))
        a, b = view(count, whitening)
        total[:count, :count] += search(a, b, profiles(a, b, rows=rows), 150)
    return search(*view(components, WHITENINGS[0]), project(total[:components, :components]), 500)


def centres(x: Tensor, count: int, run: Run, *, iterations: int = 12) -> Tensor:
    """(count, d) centres, by spherical k-means on a sample of the rows."""
    sample = run.subset(x, 10_000)
    return kmeans(sample, sample[:count], iterations, spherical=True)


def quadratic_assignment(
    a: Tensor, b: Tensor, plans: Tensor, *, steps: int = 40
) -> tuple[Tensor, Tensor]:
    """Maximise ⟨APB, P⟩ by annealed soft assignment from each of the (k, n, m) `plans`.

    A is (n, n) and B (m, m). Returns the best P and that correlation.
    """
    a, b = (m.fill_diagonal_(0) / m.norm().clamp(min=1e-12) for m in (a, b))
    for i in range(steps):
        gain = a @ plans @ b
        gain *= (1 + 3 * i / steps) / gain.std((1, 2), keepdim=True).clamp(min=1e-12)
        plans = (gain - gain.amax(2, keepdim=True)).clamp(min=-40).exp()
        for _ in range(5):
            plans /= plans.sum(1, keepdim=True)
            plans /= plans.sum(2, keepdim=True)
    agreement = (a @ plans @ b * plans).sum((1, 2))
    return plans[agreement.argmax()], agreement.max()


def _whitened(rows: Tensor, whitening: float) -> Tensor:
    variances = rows.square().mean(0)
    return functional.normalize(rows * (variances + 1e-4 * variances[0]) ** (-whitening / 2))
