"""Average each experiment's scores over its seeds, into one CSV file a table."""

from unpaired.experiments.job import Job
from unpaired.experiments.results import Results


def run(job: Job) -> None:
    for name, experiments in job.options["tables"].items():
        table = Results({experiment: job.inputs[experiment] for experiment in experiments}).table()
        table["scale"] = job.scale
        if (notes := table["experiment"].map(job.options["notes"])).any():
            table["note"] = notes
        table.to_csv(job.outputs[name], index=False, float_format="%.5g", lineterminator="\n")
