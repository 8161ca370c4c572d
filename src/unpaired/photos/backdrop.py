"""One flat colour that fills much of both domains, such as the bare glass of a slide.

Its share says nothing of the change, so it is left out of the colours that are matched.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from unpaired.transport.sampling import strided

NEAR, AROUND = 8 / 255, 24 / 255  # Distances between colours.
LEAST_SHARE = 0.05  # Of each domain's colours, that lie near it.
FLATNESS = 0.6  # Of those around it, the least share that lie near.
CANDIDATES, COMPARED = 300, 10_000


class Backdrop(NamedTuple):
    """Its colour in each domain, and the distance within which a colour is wholly of it."""

    source: Tensor
    target: Tensor
    radius: Tensor


def find(source: Tensor, target: Tensor) -> Backdrop | None:
    """In two domains' (n, 3, 1, k) colours: a narrow peak of each, close to the other's."""
    x, y = (strided(colours.movedim(1, -1).flatten(0, 2), COMPARED) for colours in (source, target))
    peaks = [_peaks(strided(x, CANDIDATES), x)]
    peaks.append(_peaks(peaks[0], y))
    counts = [_counts(own, colours) for own, colours in zip(peaks, (x, y))]
    shares = torch.minimum(*(near * (near >= FLATNESS * around) for near, around in counts))
    shares *= (peaks[0] - peaks[1]).norm(dim=1) < AROUND
    if shares.max() < LEAST_SHARE:
        return None
    first, second = (own[shares.argmax()] for own in peaks)
    own, other = _spread(x, first), _spread(y, second)
    if not 0.5 < own / other < 2:  # One is noisier, so it must be free to change.
        return None
    # These colours are means of 16 pixels, so a single one lies four times as far.
    return Backdrop(first, second, (4 * own).clamp(max=AROUND / 2))


def membership(colours: Tensor, centre: Tensor, radius: Tensor) -> Tensor:
    """(n, 1, h, w) from (n, 3, h, w): 1 within the radius, and 0 from three times as far."""
    distances = (colours - centre[:, None, None]).square().sum(1, keepdim=True).add(1e-12).sqrt()
    return (1.5 - distances / (2 * radius)).clamp(0, 1)


def _spread(colours: Tensor, peak: Tensor) -> Tensor:
    """The usual distance from the peak of the colours around it, plus one level."""
    distances = (colours - peak).norm(dim=1)
    return distances[distances < AROUND].median() + 1 / 255


def _peaks(starts: Tensor, colours: Tensor) -> Tensor:
    """Where mean shift takes each start, with a wide window and then a narrow one."""
    for window in (AROUND, AROUND, AROUND / 2, NEAR, NEAR):
        near = (torch.cdist(starts, colours) < window).to(colours)
        starts = (near @ colours + 1e-3 * starts) / (near.sum(1, keepdim=True) + 1e-3)
    return starts


def _counts(peaks: Tensor, colours: Tensor) -> tuple[Tensor, Tensor]:
    """The shares of the colours that lie near each peak, and around it."""
    distances = torch.cdist(peaks, colours)
    return (distances < NEAR).float().mean(1), (distances < AROUND).float().mean(1)
