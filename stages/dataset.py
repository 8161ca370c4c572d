"""Make a dataset: for each of its parts, `source` and `target` to fit on, and a test set.

Reads   what `download` got, or your own files
Writes  data/<scale>/datasets/<dataset>/<part>/

Each `kind` has its own `prepare` in unpaired/experiments, such as digits/swap.py.
"""

from unpaired.experiments.job import Job
from unpaired.pipeline import main


def run(job: Job) -> None:
    job.helper().prepare(job.options, job.inputs, job.folder("dataset"))


if __name__ == "__main__":
    main()
