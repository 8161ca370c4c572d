"""Make one table: for a paper as CSV and LaTeX, and in full with a row for each seed's scores."""

from unpaired.experiments import tables
from unpaired.experiments.job import Job
from unpaired.experiments.results import Results


def run(job: Job) -> None:
    options, long = job.options, Results(job).long()
    long.insert(long.columns.get_loc("seed"), "scale", job.scale)
    notes = long["experiment"].map(options["notes"]).where(long["method"] != tables.NO_MAP)
    if notes.notna().any():
        long.insert(long.columns.get_loc("seed"), "note", notes.fillna(""))
    scores = options["columns"] or tables.headlines(long, options["family"], options["extra"])
    table = tables.chosen(long, scores, f"params.yaml: columns.{job.subject}")
    for role, frame in (("table", table), ("seeds", long)):
        frame.to_csv(job.outputs[role], index=False, float_format="%.5g", lineterminator="\n")
    job.outputs["latex"].write_text(tables.latex(table), encoding="utf-8")
