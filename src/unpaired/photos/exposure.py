"""Each picture's own exposure, cast and contrast, and how much of them it keeps.

The sources vary by their scenes, as the targets do, and by whatever else befell each of them. As
in Wiener's filter, the best guess at a scene keeps the share var(target) / var(source) of how its
picture departs from the usual one. Where the two domains vary alike, that is all of it.
"""

import torch
from torch import Tensor

FLOOR = 0.02  # So that near black, a cast and a contrast are not made of noise.
# In squared standard errors of a log-ratio of variances. Two samples of one set of scenes give
# about NOISE for each ratio, and a sum over the first of SURE about one time in ten.
NOISE, SURE = 1.5, (9.0, 15.0)


def statistics(pictures: Tensor) -> Tensor:
    """All that is taken from whole pictures, as (n, 7): each channel's maximum, each channel's
    mean, and the mean square."""
    squares = pictures.square().mean(3).mean(2).mean(1, keepdim=True)
    return torch.cat([pictures.amax((2, 3)), pictures.mean(3).mean(2), squares], 1)


def level(mean: Tensor) -> Tensor:
    """Brightness as a logit, on which a change of exposure is a shift."""
    mean = mean.clamp(1e-3, 1 - 1e-3)
    return torch.log(mean / (1 - mean))


def look(whole: Tensor) -> Tensor:
    """From `statistics`, as (n, 5): the level; the cast, which is each channel's level beside the
    others'; and the logarithm of the contrast."""
    means = whole[:, 3:6]
    mean, levels = means.mean(1, keepdim=True), level((means + FLOOR) / (1 + 2 * FLOOR))
    deviation = (whole[:, 6:] - means.square().mean(1, keepdim=True)).clamp(min=0).sqrt()
    contrast = (deviation + FLOOR * mean.clamp(max=0.5) + 1e-4) / ((mean + 1e-3) * (1.001 - mean))
    return torch.cat([level(mean), levels - levels.mean(1, keepdim=True), contrast.log()], 1)


def variances(colours: Tensor) -> Tensor:
    """Of the levels, the casts and the contrasts of (n, 3, 1, k) pictures' colours."""
    each = look(statistics(colours)).var(0)
    return torch.stack([each[0], each[1:4].sum(), each[4]]) + 1e-3


def beyond_chance(ratios: Tensor, counts: tuple[int, int]) -> Tensor:
    """Ratios of variances, shrunk towards 1 by what so few pictures would give by chance.

    Those on one side of 1 are believed or doubted together.
    """
    logs = ratios.log()
    squares = logs.square() / (2 / counts[0] + 2 / counts[1]) + 1e-12
    together = (logs.sign()[:, None] == logs.sign()).to(logs) @ squares
    belief = ((together - SURE[0]) / (SURE[1] - SURE[0])).clamp(0, 1)
    return (logs * belief * (1 - NOISE / squares).clamp(min=0)).exp()
