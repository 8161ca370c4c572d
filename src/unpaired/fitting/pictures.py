"""The autoencoder for a user's pictures."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from unpaired.autoencoder.model import Autoencoder, AutoencoderSettings, settings_for
from unpaired.fitting.choice import Choice
from unpaired.fitting.request import Request
from unpaired.fitting.rows import Side
from unpaired.formats import Format
from unpaired.model.learning import training
from unpaired.model.model import listed
from unpaired.training import checkpoint
from unpaired.training.loop import Run


def choose(inputs: Sequence[Format], request: Request) -> Choice:
    reason = "a flow between the codes of an autoencoder, because these are images"
    return Choice("matching", reason)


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
