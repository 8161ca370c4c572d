"""Make a dataset: for each of its parts, `source` and `target` to fit on, and a test set."""

from unpaired.experiments.job import Job


def run(job: Job) -> None:
    job.helper().prepare(job.options, job.inputs, job.folder("dataset"))
