"""The subject of each picture: the parts by which a pretrained network tells its domain."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from unpaired.core.progress import progress
from unpaired.photos.album import Album, floats
from unpaired.photos.colour import ColourTransport
from unpaired.photos.pretrained import Backbone

STAGE, STRIDE = 3, 16  # That stage's features are centred on every 16th pixel, from the first.
RIDGE = 2.0
EVIDENCE = 0.3, 0.8  # As shares of its typical strength: what marks nothing, and what fully.
SHADES = 10  # Of each channel, by which colours are counted.
BELONGING = 0.45, 0.85  # Likewise, for how much of a colour lies inside the subject.


@torch.no_grad()
def marked(
    albums: tuple[Album, Album], colour: ColourTransport, backbone: Backbone
) -> tuple[Album, Album]:
    """The albums with their `subjects`. The sources are seen in the target's colours.

    A linear probe tells the domains apart by each picture's mean features. Applied to the
    features at each place, it shows where its evidence lies: on the horse, and not on the grass.
    """
    features = _features(albums[0], backbone, colour), _features(albums[1], backbone)
    centre, weights = _probe(
        *(torch.stack([f.float().mean((0, 2, 3)) for f in s]) for s in features)
    )
    results = []
    for album, side, sign in zip(albums, features, (1, -1)):
        evidence = [sign * (f.float().movedim(1, -1) - centre) @ weights for f in side]
        own = torch.cat([e.flatten() for e in evidence]).relu()
        # Where the domains differ everywhere, all evidence is typical, and all is subject.
        typical = own.square().sum() / own.sum().clamp(min=1e-9) + 1e-9
        subjects = [_spread(e / typical, kept) for e, kept in zip(evidence, album.patches)]
        results.append(replace(album, subjects=subjects))
    return results[0], results[1]


def _features(
    album: Album, backbone: Backbone, colour: ColourTransport | None = None
) -> list[Tensor]:
    device, found = next(backbone.parameters()).device, []
    for row, kept in progress(enumerate(album.patches), "Finding subjects", len(album.patches)):
        whole, maps = album.palette.statistics[[row]].to(device), []
        for patch in (floats(levels).to(device) for levels in kept):
            maps.append(backbone(colour(patch, whole) if colour else patch, STAGE)[-1].cpu().half())
        found.append(torch.cat(maps))
    return found


def _probe(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """The centre and the weights of a ridge regression of +1 for `x` and −1 for `y`."""
    centre = (x.mean(0) + y.mean(0)) / 2
    moments = sum((rows - centre).T @ (rows - centre) / (2 * len(rows)) for rows in (x, y))
    assert isinstance(moments, Tensor)
    deviations = moments.diagonal().sqrt()
    penalty = RIDGE * (deviations + 0.1 * deviations.mean() + 1e-6).square()
    return centre, torch.linalg.solve(moments + penalty.diag(), x.mean(0) - centre)


def _spread(evidence: Tensor, patches: Tensor) -> Tensor:
    """As (k, h, w, 1) levels over the pixels of the patches."""
    height, width = (STRIDE * (cells - 1) + 1 for cells in evidence.shape[1:])
    wide = functional.interpolate(evidence[:, None], (height, width), None, "bilinear", True)
    wide = functional.pad(
        wide, (0, patches.shape[2] - width, 0, patches.shape[1] - height), "replicate"
    )
    blobs = _ramp(wide[:, 0], *EVIDENCE)
    return (255 * torch.stack(list(map(_trimmed, blobs, patches)))).byte()[..., None]


def _trimmed(blob: Tensor, levels: Tensor) -> Tensor:
    """A blurred subject without the colours that mostly lie outside it, as grass does."""
    steps = (floats(levels)[0] * (SHADES - 0.001)).long()
    shades = ((steps[0] * SHADES + steps[1]) * SHADES + steps[2]).flatten()
    inside = (shades.bincount(blob.flatten()) / shades.bincount().clamp(min=1))[shades].view_as(
        blob
    )
    usual = (inside * blob).sum() / blob.sum().clamp(min=1e-9) + 1e-9
    return blob * _ramp(inside / usual, *BELONGING)


def _ramp(values: Tensor, low: float, high: float) -> Tensor:
    return ((values - low) / (high - low)).clamp(0, 1)
