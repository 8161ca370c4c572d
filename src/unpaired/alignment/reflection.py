"""The way out of a mirror image, which algorithm 1's small steps cannot leave."""

import torch
from torch import Tensor

from unpaired.transport.neighbours import search
from unpaired.transport.sampling import strided
from unpaired.transport.wide import principal_axes

PROBES = 300
CLEAR = 3.0  # Standard errors by which a reflection must raise the probes' best cosines.


def unmirror(x: Tensor, y: Tensor, q: Tensor) -> Tensor:
    """Q (d, d), reflected along the axis of its largest errors for as long as that clearly helps.

    The convex start finds principal axes more surely than their signs. With a few signs wrong,
    most rows still meet their partners, and what parts them lies along those axes.
    """
    probes = strided(x, PROBES)
    cosines, nearest = search(probes @ q, y, 1)
    for _ in range(len(q)):
        _, axis = principal_axes(probes @ q - y[nearest[:, 0]], 1)
        reflected = q - 2 * q @ axis @ axis.T
        new_cosines, nearest = search(probes @ reflected, y, 1)
        spread, gain = torch.std_mean(new_cosines - cosines)
        if not gain > CLEAR * spread / len(probes) ** 0.5:
            break
        q, cosines = reflected, new_cosines
    return q
