"""How much a map draws beside the subjects of its pictures."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn import functional

from unpaired.photos.field import blurred

FAINT, MASKING = 3.0, 0.5  # New detail shows from so many levels, plus this share of the old.


def spilt(starts: Iterable[Tensor], outputs: Iterable[Tensor], subjects: Iterable[Tensor]) -> float:
    """The % of the background on which new detail shows, in squares of 8 pixels."""

    def strength(picture: Tensor) -> Tensor:
        detail = 255 * (picture - blurred(blurred(blurred(picture, 1), 2), 4))
        return functional.avg_pool2d(detail.square().mean(1), 8, ceil_mode=True).sqrt()

    drawn = []
    for start, output, subject in zip(starts, outputs, subjects):
        beside = functional.max_pool2d(subject[:, 0], 8, ceil_mode=True) < 0.5
        drawn.append((strength(output - start) > FAINT + MASKING * strength(start))[beside])
    return 100 * float(torch.cat(drawn).sum()) / max(1, sum(map(len, drawn)))
