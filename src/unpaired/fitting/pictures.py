"""Whether a user's pictures suit an autoencoder, and training one if so."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from unpaired.autoencoder.model import Autoencoder, AutoencoderSettings, settings_for
from unpaired.fitting.choice import Choice
from unpaired.fitting.request import Request
from unpaired.fitting.rows import Side
from unpaired.formats import Format, Selection
from unpaired.maps.matching import MatchingSettings
from unpaired.maps.pixels import PixelSettings
from unpaired.model.learning import training
from unpaired.model.model import listed
from unpaired.photos.field import blurred
from unpaired.training import checkpoint
from unpaired.training.images import to_float
from unpaired.training.loop import Run

TINY, SMALL = 48, 256  # Sides below which any pictures, and up to which aligned ones, are coded.
ALIGNED = 0.04  # The share of their outlines that aligned pictures have in common.


def choose(inputs: Sequence[Format], request: Request) -> Choice:
    """`pixels` for photographs, and a map between an autoencoder's codes for other pictures."""
    given = set(request.settings) - {"cost"}  # Any but the default has been chosen for already.
    coded = "between the codes of an autoencoder, because"
    of_pixels, of_codes = set(PixelSettings.model_fields), set(MatchingSettings.model_fields)
    if given & (of_pixels - of_codes):
        return Choice("pixels", "because only it takes these settings")
    if request.autoencoder or given & ({"image_size", "autoencoder"} | of_codes - of_pixels):
        return Choice("matching", f"{coded} these settings are for one")
    side = min(one.survey().size for one in inputs)
    if side < TINY:
        return Choice("matching", f"{coded} these pictures are only {side} pixels a side")
    if side <= SMALL and min(map(_alignment, inputs)) >= ALIGNED:
        return Choice("matching", f"{coded} these pictures are small and aligned")
    reason = "are not aligned" if side <= SMALL else f"are {side} pixels a side"
    return Choice("pixels", f"a flow on pixels at full size, because these pictures {reason}")


def _alignment(one: Format) -> float:
    """The mean correlation of two pictures' edges, which is about 0 between unrelated scenes."""
    layout = one.survey().replace(size=32, channels=1)
    grey = to_float(torch.from_numpy(one.sample(layout, Selection(scattered=200)).rows))
    smooth = blurred(grey, 1)
    edges = functional.normalize((smooth - blurred(smooth, 2)).flatten(1))
    count = max(2, len(edges))
    return float(edges.sum(0).square().sum() - edges.square().sum()) / (count * (count - 1))


def joined(sides: list[Side]) -> np.ndarray:
    """Both sides' pictures in one array. The sides then hold views of it, in place of their own."""
    both = np.concatenate([side.sample.rows for side in sides])
    for number, rows in enumerate(np.split(both, [len(sides[0].sample.rows)])):
        sides[number] = replace(sides[number], sample=replace(sides[number].sample, rows=rows))
    return both


def pretrain(
    pictures: np.ndarray,
    changes: Mapping[str, Any],
    run: Run,
    seed: int,
    say: Callable[[str], None],
) -> Autoencoder:
    """Train on byte pictures, with a folder of checkpoints of its own inside the run's."""
    settings = AutoencoderSettings.parse(
        settings_for(len(pictures)) | dict(changes), "--set autoencoder"
    )
    say(f"Autoencoder: {listed(settings.model_dump())}")
    if run.folder:
        identity = settings.model_dump(), seed, run.device.type
        run.folder = Path(run.folder, checkpoint.fingerprint(torch.from_numpy(pictures), *identity))
    with training(settings):
        autoencoder = Autoencoder.fit(pictures, settings, run)
    some = pictures[:: len(pictures) // 100 + 1]
    again = autoencoder.decode(autoencoder.encode(some)).cpu().numpy()
    error = np.mean(np.square((again.astype(np.float32) - some) / 255))
    say(f"  Its reconstructions reach {-10 * np.log10(error + 1e-10):.1f} dB.")
    return autoencoder
