"""A pretrained network on disk: a folder with its weights and its training curve."""

from pathlib import Path
from typing import Any

import pandas as pd

from unpaired.core import storage
from unpaired.experiments.job import Job
from unpaired.training.loop import Run, choose_device

WEIGHTS = "weights.safetensors"


def drawn(folder: Path, draw: int) -> Path:
    """Where a dataset with several autoencoders keeps this one, or its codes."""
    return folder / f"draw-{draw}" if draw else folder


def network_run(job: Job, draw: int = 0) -> Run:
    """The run that trains a network. No kind of device can resume another's random stream."""
    device = choose_device(job.device)
    return Run(job.options["seed"] + draw, device, drawn(job.scratch / device.type, draw))


def save_network(folder: Path, network: Any, run: Run) -> None:
    storage.write(folder / WEIGHTS, network.state_dict(), network.describe())
    pd.DataFrame(run.history).to_csv(folder / "curve.csv", index=False)


def load_network(job: Job, role: str, kind: Any, draw: int = 0) -> Any:
    """The network of this `kind` among the job's inputs, on the job's device."""
    network = kind.restore(*storage.read(drawn(job.inputs[role], draw) / WEIGHTS))
    return network.to(choose_device(job.device))
