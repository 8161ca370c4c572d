"""How well a map keeps known classes, and carries them across."""

from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor

from unpaired.maps import Map
from unpaired.transport.classes import UNKNOWN
from unpaired.transport.groups import nearest, vote
from unpaired.transport.sampling import LARGE_SAMPLE, strided

NEIGHBOURS = 15


@dataclass(frozen=True)
class Labelled:
    """Mapped sources and targets, in one space, with their classes. Scores are percentages."""

    mapped: Tensor
    classes: Tensor
    target: Tensor
    truth: Tensor

    @classmethod
    def of(
        cls, mapping: Map[Any] | None, x: Tensor, y: Tensor, s: Tensor, t: Tensor
    ) -> Self | None:
        """The rows of the classes that both sides have, if there are any. None maps nothing."""
        (i,) = torch.where(torch.isin(s, t) & (s != UNKNOWN))
        if not len(i):
            return None
        (j,) = torch.where(t != UNKNOWN)  # A source may land among any of the target's classes.
        i, j = strided(i, LARGE_SAMPLE), strided(j, LARGE_SAMPLE)
        x, y = mapping.common_space(x[i], y[j]) if mapping else (x[i], y[j])
        centre = y.mean(0)
        return cls((x - centre).float(), s[i], (y - centre).float(), t[j])

    def class_kept(self) -> float:
        """Sources whose nearest targets are mostly of their own class."""
        return _percent(vote(self.mapped, self.target, self.truth, self._voters) == self.classes)

    def ceiling(self) -> float:
        """The same for the targets themselves, each among the others."""
        near = nearest(self.target, self.target, self._voters + 1)[:, 1:]
        return _percent(self.truth[near].mode(1).values == self.truth)

    def label_accuracy(self) -> float:
        """Targets whose nearest mapped source is of their class, if any source is."""
        shared = torch.isin(self.truth, self.classes)
        return _percent(
            vote(self.target[shared], self.mapped, self.classes, 1) == self.truth[shared]
        )

    @property
    def _voters(self) -> int:
        """Fewer where the classes have few labelled rows, which would all be outvoted."""
        return max(1, min(NEIGHBOURS, len(self.truth) // (2 * len(self.truth.unique()))))


def _percent(hits: Tensor) -> float:
    return 100 * float(hits.float().mean())
