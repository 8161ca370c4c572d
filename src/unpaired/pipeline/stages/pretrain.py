"""Train a dataset's autoencoder."""

import numpy as np

from unpaired.autoencoder.model import Autoencoder, AutoencoderSettings, settings_for
from unpaired.experiments.job import Job
from unpaired.experiments.networks import network_run, save_network


def run(job: Job) -> None:
    images = np.load(job.inputs["images"], mmap_mode="r")
    chosen = settings_for(len(images)) if job.options["choose"] else {}
    settings = AutoencoderSettings.parse(chosen | job.options["settings"])
    training = network_run(job)
    save_network(job.folder("autoencoder"), Autoencoder.fit(images, settings, training), training)
