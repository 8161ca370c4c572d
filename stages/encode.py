"""Turn a dataset's pictures into codes.

Reads   the dataset and its autoencoders
Writes  data/<scale>/codes/<dataset>/
"""

import shutil
from pathlib import Path

import numpy as np

from unpaired.autoencoder.model import Autoencoder
from unpaired.experiments.job import Job
from unpaired.experiments.networks import drawn, load_network
from unpaired.pipeline import main


def run(job: Job) -> None:
    for draw in range(job.options["autoencoders"]):
        autoencoder = load_network(job, "autoencoder", Autoencoder, draw)
        _encode(
            autoencoder, job.inputs["dataset"] / "all", drawn(job.folder("codes"), draw) / "all"
        )


def _encode(autoencoder: Autoencoder, images: Path, codes: Path) -> None:
    codes.mkdir(parents=True)
    for name in ("source.npy", "target.npy", "source_test.npy", "target_test.npy"):
        encoded = autoencoder.encode(np.load(images / name, mmap_mode="r"))
        np.save(codes / name, encoded.cpu().numpy())
    for name in ("about.json", "probe_labels.npy"):
        if (images / name).exists():
            shutil.copyfile(images / name, codes / name)


if __name__ == "__main__":
    main()
