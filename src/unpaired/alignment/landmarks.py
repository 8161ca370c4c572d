"""A first guess at Q between clouds of clear clusters, from the angles between their centres.

Such clouds are nearly round, so their principal axes say nothing, and k-means with another number
of centres cuts each of them differently.
"""

import torch
from torch import Tensor
from torch.nn import functional

from unpaired.alignment.starts import quadratic_assignment
from unpaired.alignment.wasserstein_procrustes import project
from unpaired.transport.groups import kmeans
from unpaired.transport.neighbours import search
from unpaired.transport.sampling import subsample

PROBES, SHIFTED_ROWS, AVERAGED_ROWS = 300, 2000, 20_000
FEWEST, MOST, FEWEST_MEMBERS = 3, 500, 3
REACHES = 0.75, 0.55  # Shares of the cosine within a cluster, from which rows attract each other.
STRAY = 0.8  # Nine rows in ten have at least this share of it with their nearest.
CLEAR = 0.7  # For nine rows in ten, the distance to their centre over that to the next is less.
DECISIVE = 8  # Centres, from which on a high correlation of their angles is no accident.
GUESSES, QUANTILES = 32, 64


def clear_centres(rows: Tensor) -> Tensor | None:
    """The (k, d) centres of the clusters of (n, d) unit rows, if they all fall into clear ones."""
    (some,) = subsample([rows], SHIFTED_ROWS)
    # The usual cosine within a cluster, if there are any. That of unrelated rows is about 0.
    nearest = search(some[:PROBES], some, 2)[0][:, 1]
    if nearest.quantile(0.1) < STRAY * (within := float(nearest.median())):
        return None
    cosines, best, ratio = some @ some.T, None, CLEAR
    for reach in REACHES:
        # A step of mean shift draws each cluster to a point, for which its first row stands.
        shifted = functional.normalize((cosines >= reach * within).float() @ some)
        leaders = ~(shifted @ shifted.T >= (1 + reach * within) / 2).tril(-1).any(1)
        if leaders.sum() > len(some) / FEWEST_MEMBERS:
            continue
        centres = kmeans(some, shifted[leaders], 3, smallest=FEWEST_MEMBERS, spherical=True)
        if FEWEST <= len(centres) <= MOST:
            own, second = (1 - (some @ centres.T).topk(2).values).T
            if (usual := float((own / second).quantile(0.9))) < ratio:
                best, ratio = centres, usual
    if best is None:
        return None
    return kmeans(subsample([rows], AVERAGED_ROWS)[0], best, 2, spherical=True)


def landmarks(x: Tensor, y: Tensor) -> tuple[Tensor, float] | None:
    """Q (d, e) between X (n, d) and Y (m, e), and how the matched centres' angles correlate.

    There is none unless both have clear clusters. For a few, any matching fits, so that is 0.

    One right pair of centres is enough to grow the whole matching from, since the others must lie
    at the same angles to them. The pairs that are tried are those whose sorted angles agree best.
    """
    if (a := clear_centres(x)) is None or (b := clear_centres(y)) is None:
        return None
    a, b = (functional.normalize(own - own.mean(0)) for own in (a, b))
    first, second = a @ a.T, b @ b.T
    levels = torch.linspace(0, 0.95, QUANTILES).to(a)
    unlike = torch.cdist(first.quantile(levels, dim=1).T, second.quantile(levels, dim=1).T)
    guesses = unlike.flatten().argsort()[:GUESSES]
    misfits = (first[guesses // len(b), :, None] - second[guesses % len(b), None, :]).square()
    plans = (-misfits / (0.1 * first.triu(1).var() + 1e-9)).softmax(2)
    plan, _ = quadratic_assignment(first, second, plans, steps=12)
    (i, j), partners = torch.triu_indices(len(a), len(a), 1), plan.argmax(1)
    angles = torch.stack([first[i, j], second[partners[i], partners[j]]])
    decisive = min(len(a), len(b)) >= DECISIVE
    return project(a.T @ plan @ b), float(angles.corrcoef()[0, 1].nan_to_num()) * decisive
