"""The headline tables, for a terminal."""

from collections.abc import Iterable

import pandas as pd

from unpaired.experiments import tables
from unpaired.experiments.job import Job


def print_summary(jobs: Iterable[Job]) -> None:
    for job in jobs:
        if job.rule == "tables":
            table = tables.bare(pd.read_csv(job.outputs["table"]))
            print(f"\n{job.outputs['table']}\n{table.to_string(index=False)}")
        elif job.rule == "report":
            print(f"\nPictures: {job.outputs['report'].with_name('figures')}")
            print(f"Report:   {job.outputs['report']}")
