"""PSNR and SSIM of a model's outputs at full size, where pictures have known partners."""

from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from torch import Tensor

from unpaired.checks.photographs import likeness
from unpaired.checks.verdict import Check, at_least
from unpaired.core.progress import progress
from unpaired.evaluation.pictures import psnr, ssim
from unpaired.fitting.rows import Known, Side
from unpaired.formats import Format, Journey, Layout, Sample, Selection
from unpaired.formats.images import Pictures
from unpaired.formats.images.photo import Photo
from unpaired.maps.pixels import PixelMap
from unpaired.model import photographs
from unpaired.model.model import Model
from unpaired.model.passage import Passage
from unpaired.photos.album import floats

MOST_PAIRS, MOST_PIXELS = 1000, 200_000_000  # That are scored.
SAME_SCENE = 0.4  # The least `likeness` of two pictures of one scene.
LEAST_GAIN = 1.0  # In dB.
EVERY = Selection(leading=2**62)


def listed(one: Format, layout: Layout, selection: Selection, kept: int = 0) -> Side:
    """Pictures that are not read yet: no more than fit in memory at `kept` pixels a side."""
    assert isinstance(one, Pictures)
    room = layout.replace(size=min(layout.size, kept), channels=3)
    return Side(one, layout, one.listing(room, selection))


def add_paired_scores(
    summary: dict[str, Any], model: Model, sides: list[Side], known: Known, *, whole: bool = False
) -> bool:
    """Score the known pairs, or else pictures of one name. Say if they show the same scenes.

    With `whole`, partners are sought in all of the inputs, and not only in the sides' samples.
    """
    source, target = (listed(s.input, s.layout, EVERY) for s in sides) if whole else sides
    both = source.sample, target.sample
    pairs = known.among(*both).rows if known else _by_name(*both)
    pairs = np.random.default_rng(0).permutation(pairs)[:MOST_PAIRS]
    rows = source.sample.taken[pairs[:, 0]], target.sample.taken[pairs[:, 1]]
    found, pixels = [], 0
    triples = zip(
        _photos(source, rows[0]), _outputs(model, source, rows[0]), _photos(target, rows[1])
    )
    for photos in progress(triples, "Scoring pairs", len(pairs)):
        if photos[0].size != photos[2].size:
            continue
        before, after, truth = map(_whole, photos)
        scores = [score(x, truth) for x in (after, before) for score in (psnr, ssim)]
        found.append([*scores, likeness(before, truth)])
        if (pixels := pixels + truth.numel() // 3) > MOST_PIXELS:
            break
    if known and not found:
        source.input.warn("no pair of pictures has one size, so there is no PSNR or SSIM")
    if not found:
        return False
    means = np.mean(found, 0).tolist()
    summary["map"] |= {"psnr": means[0], "ssim": means[1]}
    summary["identity"] |= {"psnr": means[2], "ssim": means[3]}
    summary["paired_pictures"] = len(found)
    same_scenes = bool(known) or bool(np.median([row[-1] for row in found]) >= SAME_SCENE)
    if not same_scenes:
        source.input.warn(
            "pictures of one name seem to show different scenes, so PSNR and SSIM say little"
        )
    return same_scenes


def check_pairs(summary: dict[str, Any]) -> Check:
    return at_least(
        "pairs",
        summary["map"]["psnr"] - summary["identity"]["psnr"],
        LEAST_GAIN,
        "The outputs are nearer to their partners than the inputs are.",
        "The outputs are hardly nearer to their partners than the inputs are. Give more pictures "
        "to the fit, or check that these are of its domains.",
    )


def _by_name(source: Sample, target: Sample) -> np.ndarray:
    """Positions of the pictures whose names are the same, if need be but for their endings."""
    exact = {name: at for at, name in enumerate(target.names)}
    stems = [PurePosixPath(name).with_suffix("") for name in target.names]
    counts = Counter(stems)
    loose = {stem: at for at, stem in enumerate(stems) if counts[stem] == 1}
    partners = (exact.get(n, loose.get(PurePosixPath(n).with_suffix(""))) for n in source.names)
    pairs = [(at, other) for at, other in enumerate(partners) if other is not None]
    return np.array(pairs, int).reshape(-1, 2)


def _photos(side: Side, rows: np.ndarray) -> Iterator[Photo]:
    assert isinstance(side.input, Pictures)
    return (side.input.photo(row, side.layout)[0] for row in rows)


def _outputs(model: Model, source: Side, rows: np.ndarray) -> Iterator[Photo]:
    """What `apply` would write."""
    assert isinstance(source.input, Pictures)
    passage = Passage(model.map, model.domains)
    if not isinstance(model.map, PixelMap):
        return source.input.enlarged(Journey(source.layout, passage.end.layout, passage), rows)
    journey = photographs.journey(source.input, source.layout, passage)
    return (journey.translate(photo, photo.values.dtype.name) for photo in _photos(source, rows))


def _whole(photo: Photo) -> Tensor:
    return floats(photo.levels((0, 0, *photo.size)))
