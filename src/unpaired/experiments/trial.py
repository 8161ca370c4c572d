"""One fitted map with its held-out data, as a family's `score` receives it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from unpaired.experiments.job import Job, read_json
from unpaired.model.coders import as_tensor
from unpaired.model.model import Model
from unpaired.problem import SIDES

SHOWN_IMAGES, SHOWN_POINTS = 12, 400
FRAMES = 10

Row = dict[str, Any]  # Text says which result it is, and floats are its scores.


@dataclass(frozen=True)
class Trial:
    """`samples` collects arrays for the figures. Only the first seed's are kept."""

    job: Job
    part: str
    model: Model
    first_seed: bool
    samples: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def about(self) -> dict[str, Any]:
        return read_json(self._folder("dataset") / "about.json")

    @property
    def cost(self) -> str:
        return getattr(self.model.settings, "cost", "none")

    def array(self, name: str) -> np.ndarray:
        return np.load(self._folder("dataset") / f"{name}.npy")

    def codes(self, name: str) -> Tensor:
        """As `array`, but encoded if the dataset is of images."""
        return as_tensor(np.load(self._folder("codes") / f"{name}.npy")).to(self.model.device)

    def decode(self, codes: Tensor) -> np.ndarray:
        return self.model.domains[0].coder.decode(codes).cpu().numpy()

    def show(self, x: Tensor, y: Tensor, originals: list[np.ndarray] | None = None) -> None:
        """Keep some test samples of each domain, with their paths or else just their ends."""
        mapping = self.model.map
        count = SHOWN_IMAGES if self.model.domains[0].pictures else SHOWN_POINTS
        times = np.linspace(0, 1, FRAMES) if mapping.has_path else [1.0]
        for side, (name, rows) in enumerate(zip(SIDES, (x, y))) if self.first_seed else ():
            path = [mapping.move(rows[:count], reverse=bool(side), time=t) for t in times]
            shown = originals[side] if originals else self.array(f"{name}_test")
            self.samples[name] = shown[:count]
            self.samples[f"{name}_path"] = np.stack([self.decode(frame) for frame in path])

    def _folder(self, role: str) -> Path:
        return self.job.inputs[role] / self.part
