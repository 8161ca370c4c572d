"""One fitted map with its held-out data, as a family's `score` receives it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from unpaired.autoencoder.model import Autoencoder
from unpaired.maps._base import Map
from unpaired.maps._coders import as_tensor
from unpaired.pipeline.job import Job, read_json

SHOWN_IMAGES, SHOWN_POINTS = 12, 400
FRAMES = 10

Row = dict[str, Any]  # Text says which result it is, and floats are its scores.


@dataclass(frozen=True)
class Trial:
    """`samples` collects arrays for the figures. Only the first seed's are kept."""

    job: Job
    part: str
    model: Map[Any]
    first_seed: bool
    samples: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def about(self) -> dict[str, Any]:
        return read_json(self._folder("dataset") / "about.json")

    @property
    def cost(self) -> str:
        return getattr(self.model.settings, "cost", "none")

    def has(self, name: str) -> bool:
        return (self._folder("dataset") / f"{name}.npy").exists()

    def array(self, name: str) -> np.ndarray:
        return np.load(self._folder("dataset") / f"{name}.npy")

    def rows(self, name: str) -> Tensor:
        """As `array`, but encoded if the dataset is of images."""
        return as_tensor(np.load(self._folder("rows") / f"{name}.npy")).to(self.model.device)

    def decode(self, codes: Tensor) -> np.ndarray:
        return self.model.coders[0].decode(codes).cpu().numpy()

    def show(self, x: Tensor, y: Tensor) -> None:
        """Keep some test samples of each domain, with their paths or else just their ends."""
        pictures = isinstance(self.model.coders[0], Autoencoder)
        count = SHOWN_IMAGES if pictures else SHOWN_POINTS
        times = np.linspace(0, 1, FRAMES) if self.model.has_path else [1.0]
        for side, rows, reverse in (
            (("source", x, False), ("target", y, True)) if self.first_seed else ()
        ):
            path = torch.stack(
                [self.model.move(rows[:count], reverse=reverse, time=t) for t in times]
            )
            self.samples[side] = self.array(f"{side}_test")[:count]
            self.samples[f"{side}_path"] = np.stack([self.decode(frame) for frame in path])

    def _folder(self, role: str) -> Path:
        return self.job.inputs[role] / self.part
