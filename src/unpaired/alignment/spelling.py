"""The start from words that are spelled alike, for two languages that geometry cannot align."""

import torch
from torch import Tensor

from unpaired.alignment.overlap import Pair
from unpaired.alignment.reweighting import hits
from unpaired.alignment.self_learning import self_learn
from unpaired.alignment.settings import ProcrustesSettings
from unpaired.alignment.wasserstein_procrustes import rotated
from unpaired.training.loop import Run

FEWEST_WORDS = 25
HELD_EVERY, LEAST_FOUND, FEWEST_FOUND = 5, 0.05, 3


def spelled_alike(x: Tensor, y: Tensor, spellings: Pair) -> Pair:
    """The first row of X (n, d) and of Y (m, e) for each spelling that both have, by its number."""
    count = int(max(own.max() for own in spellings)) + 1
    i, j = (
        own.new_full((count,), len(own)).scatter_reduce(
            0, own, torch.arange(len(own)).to(own), "amin"
        )
        for own in spellings
    )
    both = (i < len(x)) & (j < len(y))
    return x[i[both]], y[j[both]]


def from_spelling(
    x: Tensor, y: Tensor, alike: Pair, s: ProcrustesSettings, run: Run
) -> Tensor | None:
    """Q (d, e) by self-learning from most of the rows that are spelled `alike`, if it finds others.

    Where spelling says nothing of meaning, as with numbered items, it finds next to none.
    """
    if len(alike[0]) < FEWEST_WORDS:
        return None
    held = run.permutation(len(alike[0])) % HELD_EVERY == 0
    q = self_learn(x, y, (alike[0][~held], alike[1][~held]), s, run)
    found = hits(rotated(alike[0][held], q), alike[1][held], y)
    if found < max(FEWEST_FOUND, LEAST_FOUND * int(held.sum())):
        return None
    run.findings |= {"start": "spelling", "spelled_alike": len(held)}
    return q
