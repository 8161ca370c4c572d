"""One fitted map with its held-out data, as a family's `score` receives it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from torch import Tensor

from unpaired.core.errors import InputError
from unpaired.experiments.job import Job, read_json
from unpaired.experiments.networks import drawn
from unpaired.maps.identity import Identity
from unpaired.model.coders import as_tensor
from unpaired.model.domain import Link
from unpaired.model.model import Model
from unpaired.problem import SIDES, Problem
from unpaired.training.loop import Run
from unpaired.transport.normalisation import principal_plane
from unpaired.transport.plugins import find

SHOWN_IMAGES, SHOWN_POINTS = 12, 400
FRAMES = 10

Row = dict[str, Any]  # Text says which result it is, and floats are its scores.


@dataclass(frozen=True)
class Trial:
    """`samples` collects what the figures draw.

    Only the first seed is drawn, and only the experiment's first run along its whole path.
    """

    job: Job
    part: str
    model: Model
    first_seed: bool
    first_run: bool = False
    draw: int = 0  # Which of the dataset's autoencoders made the codes.
    samples: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def about(self) -> dict[str, Any]:
        return read_json(self.folder("dataset") / "about.json")

    @property
    def cost(self) -> str:
        return getattr(self.model.settings, "cost", "none")

    @property
    def times(self) -> Sequence[float]:
        moving = self.first_run and self.model.map.has_path
        return np.linspace(0, 1, FRAMES).tolist() if moving else [1.0]

    def folder(self, role: str) -> Path:
        return self.job.inputs[role] / self.part

    def array(self, name: str) -> np.ndarray:
        return np.load(self.folder("dataset") / f"{name}.npy")

    def codes(self, name: str) -> Tensor:
        """As `array`, but encoded if the dataset is of images."""
        folder = drawn(self.job.inputs["codes"], self.draw) / self.part
        return as_tensor(np.load(folder / f"{name}.npy")).to(self.model.device)

    def decode(self, codes: Tensor) -> np.ndarray:
        return self.model.domain(None).coder.decode(codes).cpu().numpy()

    def without_map(self) -> Self | None:
        """The same trial of a map that does nothing, unless the dimensions differ."""
        x, y = self.codes("source"), self.codes("target")
        if x.shape[1] != y.shape[1]:
            return None
        mapping = Identity().fit(Problem(x, y), Run(0, self.model.device))
        model = Model({SIDES[0]: Link(mapping, self.model.link.domains)}, self.model.device)
        return replace(self, model=model, first_seed=False, first_run=False, samples={})

    def own_scores(self, x: Tensor, y: Tensor, *, moved: bool = True) -> dict[str, float]:
        """The user's metrics of these codes."""
        if not self.job.options["metrics"]:
            return {}
        return self.measure(*map(self.decode, (x, self.model.map.move(x) if moved else x, y)))

    def measure(self, *arrays: np.ndarray) -> dict[str, float]:
        """The user's metrics of the sources, their outputs and the targets."""
        scores = {}
        for name in self.job.options["metrics"]:
            value = find(name, "metrics")(*(array.copy() for array in arrays))
            if np.ndim(value) or not hasattr(value, "__float__"):
                raise InputError(f"metrics: {name} must return one number, not {value!r:.60}.")
            scores[name.partition(":")[2]] = float(value)
        return scores

    def add_own_scores(self, row: Row, scores: dict[str, float]) -> Row:
        if both := set(row) & set(scores):
            raise InputError(
                f"metrics: a column is called {min(both)!r} already. Rename the function."
            )
        return row | scores

    def show(self, x: Tensor, y: Tensor, originals: list[np.ndarray] | None = None) -> None:
        """Keep some test samples of each domain, with their paths or else just their ends."""
        if not self.first_seed:
            return
        pictures = self.model.domain(None).pictures
        count, found = SHOWN_IMAGES if pictures else SHOWN_POINTS, {}
        for side, (name, rows) in enumerate(zip(SIDES, (x[:count], y[:count]))):
            found[name] = (originals[side] if originals else self.array(f"{name}_test"))[:count]
            if not side or len(self.times) > 1:
                path = (self.model.map.move(rows, reverse=bool(side), time=t) for t in self.times)
                found[f"{name}_path"] = np.stack([self.decode(frame) for frame in path])
        if pictures:
            self.samples.update(found)
        else:
            self.show_points(found, found["source"], found["target"])

    def show_points(self, found: dict[str, np.ndarray], *unmapped: np.ndarray) -> None:
        """Keep rows on a plane that depends on the data alone, so that all methods share it."""
        stored, width = self.folder("dataset") / "plane.npy", found["target"].shape[1]
        plane = np.load(stored) if stored.exists() else np.empty(0)
        if len(plane) != width:
            plane = principal_plane([rows for rows in unmapped if rows.shape[1] == width])
        for name, rows in found.items():
            # Rows of another space are drawn only as their outputs' colours.
            own = plane if rows.shape[-1] == width else principal_plane([found["source"]])[:, :1]
            self.samples[name] = (rows @ own).astype(np.float32)
        self.samples["dimensions"] = np.array(width)
