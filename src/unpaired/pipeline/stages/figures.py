"""Draw the pictures that go with one table."""

import pandas as pd

from unpaired.experiments.job import Job
from unpaired.experiments.results import Results
from unpaired.report import plots
from unpaired.report.gallery import Gallery


def run(job: Job) -> None:
    names = job.options["experiments"]
    gallery = Gallery(job.folder("figures"))
    job.helper().draw(Results(job), gallery)
    curves = {name: pd.read_csv(job.inputs[f"curves {name}"]) for name in names}
    if trained := {name: curve for name, curve in curves.items() if len(curve)}:
        caption = "Training curves of each experiment's first run, one colour a phase."
        gallery.add("training", plots.training_curves(trained), caption)
    gallery.write_index()
