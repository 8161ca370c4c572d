"""The headline tables, for a terminal."""

from collections.abc import Iterable

import pandas as pd

from unpaired.experiments.job import Job

HEADLINE_COLUMNS = 6


def print_summary(jobs: Iterable[Job]) -> None:
    last = {job.rule: job for job in jobs}
    for path in last["tables"].outputs.values():
        table = pd.read_csv(path, keep_default_na=False)
        print(f"\n{path}\n{table.iloc[:, :HEADLINE_COLUMNS].to_string(index=False)}")
    print(f"\nPictures: {last['figures'].outputs['figures'].parent}")
    print(f"Report:   {last['report'].outputs['report']}")
