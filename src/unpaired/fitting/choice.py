"""Which methods are candidates for some inputs, and why. They are chosen nowhere else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from unpaired import maps
from unpaired.checks import coordinates, ranges
from unpaired.checks.coordinates import READINGS, Coordinates
from unpaired.fitting.data import Side
from unpaired.fitting.least_change import METHODS
from unpaired.fitting.request import Request
from unpaired.formats import Format, Selection
from unpaired.maps.regression import column_correlation
from unpaired.photos.field import blurred
from unpaired.training.images import to_float
from unpaired.transport.normalisation import equally_long
from unpaired.transport.sampling import strided

LEAST_CHANGE = ",".join(METHODS)
NOISY, ROWS_A_DIMENSION = 128, 4
TINY, SMALL = 48, 256  # Sides below which any pictures, and up to which aligned ones, are coded.
ALIGNED = 0.04  # The share of their outlines that aligned pictures have in common.
SAME_COLUMNS = 0.5  # The mean correlation of partners' columns from which they measure the same.


@dataclass(frozen=True)
class Choice:
    """`coordinates` is what the rows showed, if the choice rests on them."""

    methods: list[str]
    reason: str
    coordinates: Coordinates | None = None
    least_change: bool = False


def by_request(
    request: Request, settings: Mapping[str, Any], inputs: Sequence[Format]
) -> Choice | None:
    """What the options or the kind of input call for, unless the rows must decide."""
    costly = settings.get("cost", "euclidean") != "euclidean" or {"p", "weights"} & set(settings)
    if request.method:
        return Choice([name.strip() for name in request.method.split(",")], "as asked")
    if costly and not request.known:
        return Choice(["matching"], "because it takes any cost")
    if any(one.holds_words for one in inputs):
        return Choice(["procrustes"], "because these are word vectors")
    if request.queries is not None:
        return Choice(["procrustes"], "because queries are embeddings")
    if all(one.holds_pictures for one in inputs):
        return _for_pictures(request, settings, inputs)
    return None


def by_rows(
    request: Request, settings: Mapping[str, Any], sides: Sequence[Side], pairs: np.ndarray | None
) -> Choice:
    """The method that suits these rows best, of those that take the user's settings."""
    if pairs is not None:
        return _first_taker(_for_pairs(sides, pairs), settings)
    found = _compared(sides, one_input=request.by is not None)
    reason = f"because {found.sentence}"
    if not found.clear:
        reason = f"as a guess: {found.sentence}. {READINGS}"
    shared = {"potential": reason}
    if request.labels is None and not request.balanced:
        shared = {LEAST_CHANGE: reason}
    if request.labels is not None:
        shared = {"matching": "because it keeps rows in their classes"} | shared
        count, width = min(map(len, sides)), sides[0].layout.dimensions
        if width >= NOISY and count < ROWS_A_DIMENSION * width:
            few = f"because it carries labels across best with so few rows in {width} dimensions"
            shared = {"barycentric": few} | shared
    aligned = {"procrustes": reason}
    likely, unlikely = (shared, aligned) if found.shared else (aligned, shared)
    despite = f"because only it takes these settings, although {found.sentence}"
    return _first_taker(likely | dict.fromkeys(unlikely, despite), settings, found)


def _first_taker(
    reasons: Mapping[str, str], settings: Mapping[str, Any], found: Coordinates | None = None
) -> Choice:
    """The first method that has all of the settings. If none has, the first will say so."""
    takers = [name for name in reasons if set(settings) - {"cost"} <= _keys(name)]
    name = next(iter(takers or reasons))
    return Choice(name.split(","), reasons[name], found, name == LEAST_CHANGE)


def _keys(methods: str) -> set[str]:
    return {
        key for name in methods.split(",") for key in maps.method(name).settings_class.model_fields
    }


def _for_pairs(sides: Sequence[Side], pairs: np.ndarray) -> dict[str, str]:
    """An alignment gives directions alone, so only embeddings get one."""
    x, y = (side.numbers()[rows].double() for side, rows in zip(sides, strided(pairs).T))
    target = strided(sides[1].numbers()).double()
    names = sides[1].layout.names
    regression = {"regression": "because it gives the known partners in the target's own units"}
    procrustes = {"procrustes": "because these are embeddings, and it can start from known pairs"}
    if coordinates.meaningful(names):
        return regression
    if y.shape[1] > 2 and equally_long(target[target.any(1)]):
        return procrustes | regression
    off_scale = ranges.off_scale(functional.normalize(target), target, names).float().mean()
    measured = column_correlation(x, y) > SAME_COLUMNS or off_scale > ranges.ROGUE_SHARE
    narrow = min(x.shape[1], y.shape[1]) < coordinates.FEW
    return regression | procrustes if measured or narrow else procrustes | regression


def _compared(sides: Sequence[Side], *, one_input: bool) -> Coordinates:
    """What most domains show of their coordinates, beside those of the largest."""
    first, *others = sorted(sides, key=len, reverse=True) if len(sides) > 2 else sides
    if one_input and first.layout.dimensions < coordinates.WIDE:
        return Coordinates(True, True, "the domains are rows of one input", 1.0)
    rows = first.numbers()
    found = [
        coordinates.compare(rows, other.numbers(), (first.layout.names, other.layout.names))
        for other in others
    ]
    alike = len({side.layout.dimensions for side in sides}) == 1
    shared = alike and 2 * sum(one.shared for one in found) >= len(found)
    return max((one for one in found if one.shared == shared), key=lambda one: one.clear)


def _for_pictures(
    request: Request, settings: Mapping[str, Any], inputs: Sequence[Format]
) -> Choice:
    """`pixels` for photographs, and a map between an autoencoder's codes for other pictures."""
    method, given = "regression" if request.known else "matching", set(settings) - {"cost"}
    coded = "between the codes of an autoencoder, because"
    if given & (_keys("pixels") - _keys(method)):
        return Choice(["pixels"], "because only it takes these settings")
    for_codes = {"image_size", "autoencoder"} & set(request.settings)
    if request.autoencoder or for_codes or given & (_keys(method) - _keys("pixels")):
        return Choice([method], f"{coded} these settings are for one")
    side = min(one.survey().size for one in inputs)
    if side < TINY:
        return Choice([method], f"{coded} these pictures are only {side} pixels a side")
    if side <= SMALL and min(map(_alignment, inputs)) >= ALIGNED:
        return Choice([method], f"{coded} these pictures are small and aligned")
    reason = "are not aligned" if side <= SMALL else f"are {side} pixels a side"
    return Choice(["pixels"], f"a flow on pixels at full size, because these pictures {reason}")


def _alignment(one: Format) -> float:
    """The mean correlation of two pictures' edges, which is about 0 between unrelated scenes."""
    layout = one.survey().replace(size=32, channels=1)
    grey = to_float(torch.from_numpy(one.sample(layout, Selection(scattered=200)).rows))
    smooth = blurred(grey, 1)
    edges = functional.normalize((smooth - blurred(smooth, 2)).flatten(1))
    count = max(2, len(edges))
    return float(edges.sum(0).square().sum() - edges.square().sum()) / (count * (count - 1))
