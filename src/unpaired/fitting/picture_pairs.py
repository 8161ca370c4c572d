"""PSNR and SSIM of a model's outputs at full size, where pictures have known partners."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, cast

import numpy as np
from torch import Tensor

from unpaired.checks.photographs import likeness
from unpaired.core.progress import progress
from unpaired.evaluation.pictures import psnr, ssim
from unpaired.fitting.data import Side
from unpaired.fitting.pairs import Known
from unpaired.formats import Sample, Selection
from unpaired.formats.images import Pictures
from unpaired.formats.images.photo import Photo
from unpaired.model.model import Model
from unpaired.photos.photo_set import floats
from unpaired.problem import SIDES

MOST_PAIRS, MOST_PIXELS, MOST_SIDE = 1000, 200_000_000, 4096  # That are scored.
SAME_SCENE = 0.4  # The least `likeness` of two pictures of one scene.
EVERY = Selection(leading=2**62)


@dataclass(frozen=True)
class PairedScores:
    """Means over `count` pairs, with the map and without. True pairs give a `gain` in dB."""

    scores: dict[str, dict[str, float]]
    count: int
    gain: float | None

    def add_to(self, summary: dict[str, Any]) -> None:
        summary["paired_pictures"] = self.count
        for name, scores in self.scores.items():
            summary[name] |= scores


def paired_scores(
    model: Model, sides: list[Side], known: Known, *, whole: bool
) -> PairedScores | None:
    """Score the known pairs, or else pictures of one name.

    With `whole`, partners are sought in all of the inputs, and not only in the sides' samples.
    """
    source, target = sides
    given = cast(Pictures, source.input)
    both = [_listing(side) if whole else side.sample for side in sides]
    pairs = known.among(*both).rows if known else _by_name(*both)
    pairs = np.random.default_rng(0).permutation(pairs)[:MOST_PAIRS]
    rows = both[0].taken[pairs[:, 0]], both[1].taken[pairs[:, 1]]
    rewriting = model.route(*SIDES).rewriting(given, source.layout)
    outputs = model.space.pictures(given, rewriting, rows[0])
    found, pixels = [], 0
    photos = _photos(source, rows[0]), outputs, _photos(target, rows[1])
    triples = progress(zip(*(map(_middle, own) for own in photos)), "Scoring pairs", len(pairs))
    for (size, before), (_, after), (true_size, truth) in triples:
        if size == true_size:
            found.append(_scores(floats(before), floats(after), floats(truth)))
            pixels += truth.shape[0] * truth.shape[1]
        if pixels > MOST_PIXELS:
            break
    if known and not found:
        given.warn("no pair of pictures has one size, so there is no PSNR or SSIM")
    if not found:
        return None
    same_scenes = bool(known) or np.median([row[-1] for row in found]) >= SAME_SCENE
    if not same_scenes:
        given.warn(
            "pictures of one name seem to show different scenes, so PSNR and SSIM say little"
        )
    means = np.mean(found, 0).tolist()
    ours, plain = ({"psnr": means[at], "ssim": means[at + 1]} for at in (0, 2))
    gain = ours["psnr"] - plain["psnr"] if same_scenes else None
    return PairedScores({"map": ours, "identity": plain}, len(found), gain)


def _listing(side: Side) -> Sample:
    """Every picture of a side's input, with none read."""
    return cast(Pictures, side.input).listing(side.layout.replace(size=0), EVERY)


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
    return (cast(Pictures, side.input).photo(row, side.layout)[0] for row in rows)


def _middle(photo: Photo) -> tuple[tuple[int, int], np.ndarray]:
    """A picture's size, and the levels of all of it, or of as much as memory allows."""
    width, height = photo.size
    left, top = max(0, width - MOST_SIDE) // 2, max(0, height - MOST_SIDE) // 2
    return photo.size, photo.levels((left, top, width - left, height - top))


def _scores(before: Tensor, after: Tensor, truth: Tensor) -> list[float]:
    """PSNR and SSIM with the map, the same without it, and the `likeness` of the scenes."""
    scores = [score(x, truth) for x in (after, before) for score in (psnr, ssim)]
    return [*scores, likeness(before, truth)]
