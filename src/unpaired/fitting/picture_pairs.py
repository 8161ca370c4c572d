"""PSNR and SSIM of a model's outputs at full size, where pictures have known partners."""

from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import cast

import numpy as np
import torch
from torch import Tensor

from unpaired.checks.photographs import likeness
from unpaired.core.progress import progress
from unpaired.evaluation.pictures import PairedScores, psnr, ssim
from unpaired.fitting.data import Side
from unpaired.fitting.pairs import Known
from unpaired.formats import Sample, Selection
from unpaired.formats.images import Pictures
from unpaired.formats.images.photo import Photo
from unpaired.model.model import Model
from unpaired.photos import reinhard
from unpaired.photos.photo_set import floats, middle
from unpaired.problem import SIDES

MOST_PAIRS, MOST_PIXELS, MOST_SIDE = 1000, 200_000_000, 4096  # That are scored.
SHOWN = 3
SAME_SCENE = 0.4  # The least `likeness` of two pictures of one scene.
EVERY = Selection(leading=2**62)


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
    photos = _photos(source, rows[0]), outputs, _photos(target, rows[1])
    triples = progress(zip(*(map(_middle, own) for own in photos)), "Scoring pairs", len(pairs))
    found, shown, likenesses, pixels = [], list[tuple[float, dict[str, Tensor]]](), [], 0
    for ((size, before), (_, after), (true_size, truth)), at in zip(triples, pairs[:, 0]):
        if size != true_size:
            continue
        scores, windows, alike = _compare(before, after, truth, model.findings.get("reinhard"))
        found.append((name_of(both[0], at), scores))
        likenesses.append(alike)
        shown = sorted([*shown, (scores["map"][0], windows)], key=lambda one: one[0])[:SHOWN]
        if (pixels := pixels + truth[..., 0].size) > MOST_PIXELS:
            break
    if known and not found:
        given.warn("no pair of pictures has one size, so there is no PSNR or SSIM")
    if not found:
        return None
    same_scenes = bool(known or np.median(likenesses) >= SAME_SCENE)
    if not same_scenes:
        given.warn(
            "pictures of one name seem to show different scenes, so PSNR and SSIM say little"
        )
    names, each = zip(*sorted(found, key=lambda one: one[1]["map"][0]))
    table = {method: np.array([own[method] for own in each]) for method in each[0]}
    return PairedScores(list(names), table, same_scenes, [windows for _, windows in shown])


def name_of(sample: Sample, position: int) -> str:
    return sample.names[position] if sample.names else f"picture {sample.taken[position]}"


def _compare(
    before: np.ndarray, after: np.ndarray, truth: np.ndarray, aim: list[list[float]] | None
) -> tuple[dict[str, tuple[float, float]], dict[str, Tensor], float]:
    """From a pair's levels: each version's scores and middle, and the `likeness` of the pair.

    A large picture takes 200 MB as floats, so the versions are made one at a time.
    """
    partner, scores = floats(truth), {}
    windows = {"partner": middle(torch.from_numpy(truth[None]))}

    def score(method: str, picture: Tensor) -> None:
        scores[method] = psnr(picture, partner), ssim(picture, partner)
        windows[method] = middle(picture.movedim(1, -1)) * 255

    score("map", floats(after))
    score("identity", source := floats(before))
    if aim:
        score("reinhard", reinhard.transfer(source, reinhard.moments(source), torch.tensor(aim)))
    return scores, windows, likeness(source, partner)


def _listing(side: Side) -> Sample:
    """Every picture of a side's input, with none read."""
    return cast(Pictures, side.input).listing(side.layout.replace(size=0), EVERY)


def _by_name(source: Sample, target: Sample) -> np.ndarray:
    """Positions of the pictures whose names are the same, if need be but for their endings.

    Two single pictures pair whatever their names.
    """
    if source.total == target.total == 1:
        return np.zeros((1, 2), int)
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
    """A picture's size, and its levels: all, or as many as memory allows."""
    width, height = photo.size
    left, top = max(0, width - MOST_SIDE) // 2, max(0, height - MOST_SIDE) // 2
    return photo.size, photo.levels((left, top, width - left, height - top))
