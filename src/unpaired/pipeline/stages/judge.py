"""Train the classifier that scores a dataset's maps."""

import numpy as np

from unpaired.experiments.job import Job
from unpaired.experiments.judge import Judge, JudgeSettings
from unpaired.experiments.networks import network_run, save_network


def run(job: Job) -> None:
    images, labels = (np.load(job.inputs[role], mmap_mode="r") for role in ("images", "labels"))
    training = network_run(job)
    judge = Judge.fit(images, labels, JudgeSettings.parse(job.options["settings"]), training)
    save_network(job.folder("judge"), judge, training)
