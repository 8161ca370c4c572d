"""Make one table: for a paper as CSV and LaTeX, and in full with a row for each seed's scores.

Reads   its experiments' scores and times
Writes  results/<scale>/tables/<table>.csv, .tex and .seeds.csv
"""

from unpaired.core.errors import InputError
from unpaired.core.settings import unknown
from unpaired.experiments import tables
from unpaired.experiments.job import Job
from unpaired.experiments.results import long_table, read_records
from unpaired.pipeline import main


def run(job: Job) -> None:
    options, long = job.options, long_table(read_records(job))
    long.insert(long.columns.get_loc("seed"), "scale", job.scale)
    notes = long["experiment"].map(options["notes"]).where(long["method"] != tables.NO_MAP)
    if notes.notna().any():
        long.insert(long.columns.get_loc("seed"), "note", notes.fillna(""))
    scores = options["columns"] or tables.headlines(long, options["family"], options["extra"])
    if absent := sorted(set(scores) - {*long["score"], "seconds"}):
        problem = unknown("score", absent[0], set(long["score"]))
        raise InputError(f"params.yaml: columns.{job.subject}: {problem}")
    table = tables.averaged(long, scores)
    for role, frame in (("table", table), ("seeds", long)):
        frame.to_csv(job.outputs[role], index=False, float_format="%.5g", lineterminator="\n")
    job.outputs["latex"].write_text(tables.latex(table), encoding="utf-8")


if __name__ == "__main__":
    main()
