"""Turn a dataset's images into codes."""

import shutil

import numpy as np

from unpaired.autoencoder.model import Autoencoder
from unpaired.experiments.job import Job
from unpaired.experiments.networks import load_network


def run(job: Job) -> None:
    autoencoder = load_network(job, "autoencoder", Autoencoder)
    images, codes = job.inputs["dataset"] / "all", job.folder("codes") / "all"
    codes.mkdir()
    for name in ("source.npy", "target.npy", "source_test.npy", "target_test.npy"):
        encoded = autoencoder.encode(np.load(images / name, mmap_mode="r"))
        np.save(codes / name, encoded.cpu().numpy())
    for name in ("about.json", "probe_labels.npy"):
        if (images / name).exists():
            shutil.copyfile(images / name, codes / name)
