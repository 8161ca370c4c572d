"""A pretrained network on disk: a folder with its weights and its training curve."""

from pathlib import Path
from typing import Any

import pandas as pd

from unpaired.core import storage
from unpaired.training.loop import Run, choose_device

WEIGHTS = "weights.safetensors"


def save_network(folder: Path, network: Any, run: Run) -> None:
    storage.write(folder / WEIGHTS, network.state_dict(), network.describe())
    pd.DataFrame(run.history).to_csv(folder / "curve.csv", index=False)


def load_network(folder: Path, kind: Any) -> Any:
    return kind.restore(*storage.read(folder / WEIGHTS)).to(choose_device("auto"))
