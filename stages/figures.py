"""Draw the figures that go with one table, and list them with their captions.

Reads   its experiments' scores, samples and training curves
Writes  results/<scale>/figures/<table>/
"""

from collections.abc import Iterator
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from unpaired.experiments.figures import draw
from unpaired.experiments.job import Job, write_json
from unpaired.experiments.results import read_records
from unpaired.pipeline import main
from unpaired.report import plots


def run(job: Job) -> None:
    folder, index = job.folder("figures"), []
    figures = list(draw(job.options["family"], read_records(job)))
    curves = {n: pd.read_csv(job.inputs[f"curves {n}"]) for n in job.options["experiments"]}
    if trained := {name: curve for name, curve in curves.items() if len(curve)}:
        caption = "Training curves of each experiment's first run, one colour a phase."
        figures.append(("training", caption, plots.training_curves(trained)))
    for name, caption, content in figures:
        files, slider = [], isinstance(content, Iterator)
        for number, frame in enumerate(content if slider else [content]):
            files.append(f"{name}/{number}.png" if slider else f"{name}.png")
            (folder / files[-1]).parent.mkdir(exist_ok=True)
            save = partial(frame.savefig, dpi=90) if isinstance(frame, Figure) else frame.save
            save(folder / files[-1])
        index.append({"caption": caption, "frames": files})
    write_json(folder / "captions.json", index)


if __name__ == "__main__":
    main()
