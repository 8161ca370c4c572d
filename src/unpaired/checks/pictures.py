"""Whether the codes that a map moves hold the pictures that they stand for."""

from collections.abc import Iterator

import torch

from unpaired.checks.case import Case
from unpaired.checks.verdict import Check, at_most
from unpaired.training.images import to_float

COUNT = 64
MOST_LOST = 0.3


def check_pictures(case: Case) -> Iterator[Check]:
    if not case.problem.pictures or case.problem.view is None:
        return
    lost = 0.0
    for pictures, codes in zip(case.inputs, case.problem.domains):
        step = len(codes) // COUNT + 1
        real = to_float(torch.tensor(pictures[::step]))
        again = torch.cat([case.problem.view(part).cpu() for part in codes[::step].split(8)])
        # Brightness and colour are easy to keep, and would hide the loss of all else.
        real, again = (p - p.mean((2, 3), keepdim=True) for p in (real, again.clamp(0, 1)))
        lost = max(lost, float((again - real).square().mean() / (real.square().mean() + 1e-4)))
    yield at_most(
        "reconstruction",
        lost,
        MOST_LOST,
        "The autoencoder keeps what the pictures show.",
        f"The autoencoder loses {lost:.0%} of the pictures' contrast, so outputs need not show "
        "what their inputs did. It suits many aligned pictures of one kind of object: give more, "
        "or raise --set autoencoder.steps.",
    )
