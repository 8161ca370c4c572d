"""How well a map keeps known classes, and carries them across."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor

from unpaired.maps import Map
from unpaired.transport.classes import UNKNOWN
from unpaired.transport.groups import nearest, vote
from unpaired.transport.sampling import LARGE_SAMPLE, strided, subsample

NEIGHBOURS = 15
FOREIGN = 0.2  # The most of a row's neighbours that are of the other side, if it lies apart.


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
        return _percent(self.kept())

    def kept(self) -> Tensor:
        return vote(self.mapped, self.target, self.truth, self._voters) == self.classes

    def ceiling(self) -> float:
        """The same for the targets, each among the others, if their classes were the sources'."""
        near = nearest(self.target, self.target, self._voters + 1)[:, 1:]
        hits = (self.truth[near].mode(1).values == self.truth).float()
        rates = hits.new_zeros(int(self.truth.max()) + 1).index_add_(0, self.truth, hits)
        return _percent((rates / self.truth.bincount())[self.classes])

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


def each_class(
    mapping: Map[Any], x: Tensor, y: Tensor, s: Tensor, t: Tensor, names: Sequence[str]
) -> dict[str, dict[str, float]]:
    """Each class's `sources` and `targets`, and a percentage of its rows.

    That is `kept`, as in `class_kept`, if both sides have it. Otherwise it is `apart`: those with
    hardly any neighbours from the other side, among equally many rows of each.
    """
    found: dict[str, dict[str, float]] = {
        name: {"sources": int((s == n).sum()), "targets": int((t == n).sum())}
        for n, name in enumerate(names)
    }
    if labelled := Labelled.of(mapping, x, y, s, t):
        kept = labelled.kept()
        for number in labelled.classes.unique().tolist():
            found[names[number]]["kept"] = _percent(kept[labelled.classes == number])
    if (s != UNKNOWN).any() and (t != UNKNOWN).any():
        count = min(len(x), len(y), LARGE_SAMPLE)
        i, j = subsample([torch.arange(len(x)), torch.arange(len(y))], count)
        rows, classes = torch.cat(mapping.common_space(x[i], y[j])), torch.cat([s[i], t[j]])
        rows = (rows - rows.mean(0)).float()
        for number in (n for n in classes.unique().tolist() if n != UNKNOWN):
            if not (own := found[names[number]])["sources"] or not own["targets"]:
                members = rows[classes == number]
                near = nearest(members, rows, min(NEIGHBOURS, len(members)))
                foreign = (near >= count) if own["sources"] else (near < count)
                own["apart"] = _percent(foreign.float().mean(1) <= FOREIGN)
    return {name: own for name, own in found.items() if own["sources"] or own["targets"]}


def joined(domains: Sequence[dict[str, dict[str, float]]]) -> dict[str, dict[str, float]]:
    """`each_class` over the sources of many domains."""
    found: dict[str, dict[str, float]] = {}
    for name in sorted({name for own in domains for name in own}):
        each = [own[name] for own in domains if own.get(name, {}).get("sources")]
        found[name] = {"sources": sum(own["sources"] for own in each)}
        for key in ("kept", "apart"):
            if rows := sum(own["sources"] for own in each if key in own):
                found[name][key] = sum(own["sources"] * own.get(key, 0) for own in each) / rows
    return found


def _percent(hits: Tensor) -> float:
    return 100 * float(hits.float().mean())
