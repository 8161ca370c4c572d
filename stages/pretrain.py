"""Train a dataset's autoencoders.

Reads   the dataset's pool of pictures
Writes  results/<scale>/networks/<dataset>/autoencoder/
"""

import numpy as np

from unpaired.autoencoder.model import Autoencoder, AutoencoderSettings, settings_for
from unpaired.experiments.job import Job
from unpaired.experiments.networks import drawn, network_run, save_network
from unpaired.pipeline import main


def run(job: Job) -> None:
    images = np.load(job.inputs["images"], mmap_mode="r")
    chosen = settings_for(len(images)) if job.options["choose"] else {}
    settings = AutoencoderSettings.parse(chosen | job.options["settings"])
    for draw in range(job.options["autoencoders"]):
        training = network_run(job, draw)
        autoencoder = Autoencoder.fit(images, settings, training)
        save_network(drawn(job.folder("autoencoder"), draw), autoencoder, training)


if __name__ == "__main__":
    main()
