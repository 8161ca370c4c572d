"""Get the files that a dataset is made from. This is the only stage that uses the network."""

from unpaired.experiments.job import Job


def run(job: Job) -> None:
    job.helper().download(job.options, job.folder("files"))
