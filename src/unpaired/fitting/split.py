"""The one split of a fit's rows and pairs, made before any coder or barycentre is fitted."""

from typing import Any

import numpy as np
import torch

from unpaired.fitting.data import Data, Part, Side
from unpaired.maps import Map
from unpaired.spaces import space_of
from unpaired.transport.copies import first_copies

CHECK_SHARE, PICK_SHARE, MOST_HELD = 0.1, 0.2, 1000
FEW_TO_STOP, MOST_TO_STOP = 150, 600
ENOUGH_PAIRS, FEW_HELD_PAIRS, MOST_HELD_PAIRS = 100, 40, 200


def split(data: Data, random: np.random.Generator, *, hold_out: bool) -> np.ndarray:
    """Give each row its `Part`, and return those of the pairs.

    Rows for the checks move to the end of their side, so that the others are fitted with no
    copy. Without `hold_out` there are none.
    """
    if data.pairs is None:
        for side in data.sides:
            split_side(side, data, random, hold_out=hold_out)
        return np.empty(0, int)
    parts = _split_pairs(data, data.pairs[:, 0], random, hold_out=hold_out)
    moved = [
        split_side(side, data, random, rows[parts != Part.CHECK], hold_out=hold_out).argsort()[rows]
        for side, rows in zip(data.sides, data.pairs.T)
    ]
    data.pairs = np.stack(moved, axis=1)
    return parts


def split_side(
    side: Side,
    data: Data,
    random: np.random.Generator,
    paired: np.ndarray | None = None,
    *,
    hold_out: bool,
) -> np.ndarray:
    """Split one side, whose `paired` rows are trained on. Returns where its rows were before."""
    count, mapping = len(side), data.candidates[0]
    hold_out &= not side.ranked  # A frequent word that is held out would be missed.
    sizes = _sizes(data.candidates, count, hold_out=hold_out)
    parts = np.full(count, Part.TRAIN)
    if not side.ranked or any(sizes.values()):
        ranks = _ranks(side, random, sum(sizes.values()))
        for part, end in reversed(list(zip(sizes, np.cumsum(list(sizes.values()))))):
            parts[ranks < end] = part
    order = np.arange(count)
    if hold_out:
        widest = max(other.layout.dimensions for other in data.sides if other is not side)
        widths = side.layout.dimensions, widest
        taken = space_of(mapping).fitted_order(mapping, side.sample.rows, widths, random)
        spare = np.setdiff1d(order, taken)
        order, parts[spare] = np.concatenate([taken, spare]), Part.CHECK
    if paired is not None:
        parts[paired] = Part.TRAIN
    order = order[(parts[order] == Part.CHECK).argsort(stable=True)]
    side.take(order)
    side.parts = parts[order]
    return order


def _sizes(candidates: list[Map[Any]], count: int, *, hold_out: bool) -> dict[Part, float]:
    """How many of `count` rows each part has. What no candidate needs has none."""
    checked = hold_out and count >= space_of(candidates[0]).enough_rows
    checked &= any(mapping.can_overfit for mapping in candidates)
    stopping = min(MOST_TO_STOP, max(2, min(count // 6, FEW_TO_STOP), count // 12))
    return {
        Part.CHECK: min(MOST_HELD, CHECK_SHARE * count) * checked,
        Part.PICK: min(MOST_HELD, PICK_SHARE * count) * (len(candidates) > 1),
        Part.STOP: stopping * any(mapping.stops_early for mapping in candidates),
    }


def _ranks(side: Side, random: np.random.Generator, held: float) -> np.ndarray:
    """A random number for each row. Copies share theirs, unless they would fill a part."""
    ranks = random.permutation(len(side))
    if not held:
        return ranks
    firsts = first_copies(torch.as_tensor(side.sample.rows).flatten(1)).cpu().numpy()
    if np.bincount(firsts).max() > held / 4:
        return ranks
    return np.sort(ranks[firsts]).searchsorted(ranks[firsts])


def _split_pairs(
    data: Data, sources: np.ndarray, random: np.random.Generator, *, hold_out: bool
) -> np.ndarray:
    """Each pair's part, from its source, so that a word's translations stay together."""
    distinct, parts = np.unique(sources), np.full(len(sources), Part.TRAIN)
    widths = data.sides[0].layout.dimensions, data.sides[1].layout.dimensions
    own = not data.sides[0].ranked and all(one.cross_validates(widths) for one in data.candidates)
    checked = hold_out and not own and any(mapping.can_overfit for mapping in data.candidates)
    count = min(MOST_HELD, int(CHECK_SHARE * len(distinct)))
    if not data.sides[0].ranked:  # A dictionary is long, but each pair of documents counts.
        count = min(count, max(FEW_HELD_PAIRS, count // 2), MOST_HELD_PAIRS)
    count *= checked and len(distinct) >= ENOUGH_PAIRS
    picking = min(MOST_HELD, int(PICK_SHARE * len(distinct))) * (len(data.candidates) > 1)
    if count or picking:
        drawn = random.permutation(distinct)
        parts[np.isin(sources, drawn[:count])] = Part.CHECK
        parts[np.isin(sources, drawn[count : count + picking])] = Part.PICK
    return parts
