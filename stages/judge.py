"""Train the classifier that scores a dataset's maps, and takes no part in fitting them.

Reads   the dataset's pool of pictures, with their labels
Writes  results/<scale>/networks/<dataset>/judge/
"""

import numpy as np

from unpaired.experiments.job import Job
from unpaired.experiments.judge import Judge, JudgeSettings
from unpaired.experiments.networks import network_run, save_network
from unpaired.pipeline import main


def run(job: Job) -> None:
    images, labels = (np.load(job.inputs[role], mmap_mode="r") for role in ("images", "labels"))
    training = network_run(job)
    judge = Judge.fit(images, labels, JudgeSettings.parse(job.options["settings"]), training)
    save_network(job.folder("judge"), judge, training)


if __name__ == "__main__":
    main()
