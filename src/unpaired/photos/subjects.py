"""The subject of each picture: the parts by which a pretrained network tells its domain."""

from collections.abc import Iterable
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from unpaired.core.progress import progress
from unpaired.photos.colour import ColourTransport
from unpaired.photos.field import OPPONENT, blurred, in_basis
from unpaired.photos.photo_set import PhotoSet, floats
from unpaired.photos.pretrained import Backbone

STUDIED = 250  # Pictures a side to which the probes are fitted.
SIDE = 192  # Smaller pictures are enlarged towards this, since the network was trained on 224.
RIDGE, FINE_RIDGE = 2.0, 0.3
EVIDENCE = 0.2, 0.7  # As shares of its typical strength: what marks nothing, and what fully.
LIKENESS = 0.48  # From here on, a place looks like those that were marked.
SHADES = 14  # Along each direction of colour, by which pixels are counted.
BELONGING = 0.3, 0.6  # The chances at which a pixel starts to count as subject, and counts fully.


@torch.no_grad()
def with_subjects(
    photo_sets: tuple[PhotoSet, PhotoSet], colour: ColourTransport, backbone: Backbone
) -> tuple[PhotoSet, PhotoSet]:
    """The sets with their `subjects`. The sources are seen in the target's colours.

    A linear probe tells the domains apart by each picture's mean features at the last stage.
    Applied at each place, it shows where its evidence lies: on the horse, and not on the grass.
    That is coarse and favours heads, so a second probe learns those places from the stage before.
    """
    device = next(backbone.parameters()).device
    zoom = min(2.0, max(1.0, SIDE / min(photo_set.side for photo_set in photo_sets)))

    def features(side: int, row: int, patch: Tensor, stages: int) -> list[Tensor]:
        """(h, w, channels) from the third stage on."""
        picture = floats(patch).to(device)
        if side == 0:
            picture = colour(picture, photo_sets[0].palette.statistics[[row]].to(device))
        picture = functional.interpolate(picture, scale_factor=zoom, mode="bicubic")
        found = (own[0].movedim(0, -1).cpu().numpy() for own in backbone(picture, stages)[2:])
        # In NumPy's memory, since what is kept among torch's temporaries fragments the heap.
        return [torch.from_numpy(own.astype("f2")) for own in found]

    def seen(patch: Tensor, likeness: Tensor) -> tuple[Tensor, Tensor]:
        """Each pixel's shade, and the log-odds that it is subject by its likeness alone."""
        shades = _shades(patch)
        return shades, 10 * (_spread(likeness, 16 / zoom, shades.shape) - LIKENESS)

    studied = [
        [
            features(side, row, photo_set.patches[row][0], 4)
            for row in progress(photo_set.evenly_spaced(STUDIED), "Comparing contents")
        ]
        for side, photo_set in enumerate(photo_sets)
    ]
    centre, weights = _probe(
        *(torch.stack([last.float().mean((0, 1)) for _, last in own]) for own in studied)
    )
    results = []
    for side, (photo_set, own, sign) in enumerate(zip(photo_sets, studied, (1, -1))):
        evidence = [sign * (last.float() - centre) @ weights for _, last in own]
        slopes, constant = _fine_probe([fine for fine, _ in own], evidence)
        firsts = (photo_set.patches[row][0] for row in photo_set.evenly_spaced(STUDIED))
        likenesses = (fine.float() @ slopes + constant for fine, _ in own)
        usual = _usual_odds(map(seen, firsts, likenesses))
        # Filled in place, since small results between large temporaries keep those from reuse.
        subjects = [
            torch.empty(*kept.shape[:3], 1, dtype=torch.uint8) for kept in photo_set.patches
        ]
        for row, kept in enumerate(progress(photo_set.patches, "Finding subjects", len(subjects))):
            for patch, subject in zip(kept, subjects[row]):
                likeness = features(side, row, patch, 3)[0].float() @ slopes + constant
                subject[..., 0] = _outline(*seen(patch, likeness), usual)
        results.append(replace(photo_set, subjects=subjects))
    return results[0], results[1]


def _probe(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """The centre and the weights of a ridge regression of +1 for `x` and −1 for `y`."""
    centre = (x.mean(0) + y.mean(0)) / 2
    moments = sum((rows - centre).T @ (rows - centre) / (2 * len(rows)) for rows in (x, y))
    assert isinstance(moments, Tensor)
    deviations = moments.diagonal().sqrt()
    penalty = RIDGE * (deviations + 0.1 * deviations.mean() + 1e-6).square()
    return centre, torch.linalg.solve(moments + penalty.diag(), x.mean(0) - centre)


def _fine_probe(features: list[Tensor], evidence: list[Tensor]) -> tuple[Tensor, Tensor]:
    """The slopes and the constant of a ridge regression of the marks on each place's features."""
    own = torch.cat([e.flatten() for e in evidence]).relu()
    # Where the domains differ everywhere, all evidence is typical, and all is subject.
    typical = own.square().sum() / own.sum().clamp(min=1e-9) + 1e-9
    marks = (
        _ramp(_spread(e / typical, 2, f.shape[:2]), *EVIDENCE) for e, f in zip(evidence, features)
    )
    x = torch.cat([f.flatten(0, 1) for f in features]).float()
    y = torch.cat([mark.flatten() for mark in marks])
    centre = x.mean(0)
    moments = x.sub_(centre).T @ x / len(x)
    penalty = FINE_RIDGE * (moments.diagonal().sqrt() + 1e-3).square()
    slopes = torch.linalg.solve(moments + penalty.diag(), x.T @ y / len(x))
    return slopes, y.mean() - centre @ slopes


def _spread(values: Tensor, stride: float, shape: torch.Size) -> Tensor:
    """Over a finer grid of this shape. The values lie `stride` places apart, from the first."""
    height, width = (min(n, int(stride * (cells - 1)) + 1) for cells, n in zip(values.shape, shape))
    wide = functional.interpolate(values[None, None], (height, width), None, "bilinear", True)
    return functional.pad(wide, (0, shape[1] - width, 0, shape[0] - height), "replicate")[0, 0]


def _usual_odds(pictures: Iterable[tuple[Tensor, Tensor]]) -> Tensor:
    """From pictures' shades and prior log-odds: the log of how much commoner each is inside."""
    counts = torch.stack([_counts(shades, prior.sigmoid()) for shades, prior in pictures]).sum(0)
    shares = counts / (counts.sum(1, keepdim=True) + 1) + 1e-4
    return (shares[0] / shares[1]).log()


def _outline(shades: Tensor, prior: Tensor, usual: Tensor) -> Tensor:
    """A picture's subject as (h, w) levels, from prior log-odds that blur over its edges.

    Colours leave a subject if they are commoner outside than inside, as those of grass are: in
    the whole set, by the `usual` odds, and in its own picture.
    """
    chances = (prior.clamp(max=2) + usual[shades]).sigmoid()
    for _ in range(3):
        areas = torch.stack([chances.sum(), (1 - chances).sum()])[:, None] + 1
        inside, outside = _counts(shades, chances) / areas**0.35 + 0.1
        odds = ((inside / outside).log() + usual / 2)[shades]
        chances = (prior.clamp(max=0.5) + blurred(odds[None, None], 1)[0, 0]).sigmoid()
    return (255 * _ramp(chances, *BELONGING)).byte()


def _shades(levels: Tensor) -> Tensor:
    """Each pixel's colour, as one of SHADES³ numbers."""
    opponent = in_basis(blurred(floats(levels), 1).sqrt(), OPPONENT)[0]
    unit = torch.stack([opponent[0] / 3**0.5, 2 * opponent[1] + 0.5, 3 * opponent[2] + 0.5])
    steps = (SHADES * unit.clamp(0, 0.999)).long()
    return (steps[0] * SHADES + steps[1]) * SHADES + steps[2]


def _counts(shades: Tensor, chances: Tensor) -> Tensor:
    """(2, SHADES³): the pixels near each shade, inside the subject and outside it."""
    near = torch.exp(-((torch.arange(SHADES)[:, None] - torch.arange(SHADES)) ** 2.0))
    counts = [shades.flatten().bincount(c.flatten(), SHADES**3) for c in (chances, 1 - chances)]
    cubes = torch.stack(counts).view(2, SHADES, SHADES, SHADES)
    return torch.einsum("nabc,ai,bj,ck->nijk", cubes, near, near, near).flatten(1)


def _ramp(values: Tensor, low: float, high: float) -> Tensor:
    return ((values - low) / (high - low)).clamp(0, 1)
