"""What a fit is asked to do."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch

from unpaired.autoencoder.model import Autoencoder
from unpaired.checks.coordinates import Coordinates
from unpaired.core.errors import InputError
from unpaired.fitting.options import Use
from unpaired.fitting.rows import Known

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    """The arguments of `fit`, and some that only its other callers need.

    Attributes:
        say: is told what is read and chosen, a line at a time.
        autoencoder: one that is already trained on these pictures.
        test_rows: for each input, the row numbers that a caller will score the model on.
        coordinates: whether the inputs share their coordinates, if that is known already.
        aside: columns that are not fitted, since a caller will score the model by them.
    """

    source: Any
    target: Any
    method: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    known: Known = field(default_factory=Known)
    use: Use = None
    seed: int | None = 0
    device: str | torch.device = "auto"
    checkpoints: Path | None = None
    say: Callable[[str], None] = log.info
    autoencoder: Autoencoder | None = None
    test_rows: tuple[np.ndarray, np.ndarray] | None = None
    labels: Any = None
    balanced: bool | None = None
    queries: Any = None
    coordinates: Coordinates | None = None
    aside: tuple[str, ...] = ()


def balance(balanced: bool, unbalanced: bool) -> bool | None:
    """What the two flags say of the domains' proportions."""
    if balanced and unbalanced:
        raise InputError("give --balanced or --unbalanced, not both.")
    return True if balanced else False if unbalanced else None
