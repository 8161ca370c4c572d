"""Train the classifier that scores a dataset's maps."""

import numpy as np

from unpaired.experiments.job import Job
from unpaired.experiments.judge import Judge, JudgeSettings
from unpaired.experiments.networks import save_network
from unpaired.training.loop import Run


def run(job: Job) -> None:
    images, labels = (np.load(job.inputs[role], mmap_mode="r") for role in ("images", "labels"))
    training = Run(job.options["seed"], folder=job.scratch)
    judge = Judge.fit(images, labels, JudgeSettings.parse(job.options["settings"]), training)
    save_network(job.folder("judge"), judge, training)
