"""The page of `--report` for a model of many domains."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from unpaired.checks.verdict import Verdict
from unpaired.fitting.domains import Member
from unpaired.fitting.many import centre_rows
from unpaired.fitting.rows import Side
from unpaired.model.hub import Hub
from unpaired.report.fit_page import Part, embedded, render

POINTS, NAMED = 3000, 10


def write_page(path: Path, hub: Hub, verdict: Verdict, members: Mapping[str, Member]) -> None:
    panels = {"before": [member.sample.rows for member in members.values()]}
    if len({rows.shape[1] for rows in panels["before"]}) > 1:
        panels.clear()
    panels["after"] = list(centre_rows(hub, members).values())
    text = "Each panel shows the rows on its own two main axes. Afterwards, the domains should mix."
    table = [["Domain", "Rows read", "Method", "Verdict of the fit"]]
    for name, member in members.items():
        spoke = hub.spokes.get(name)
        how = [spoke.method, spoke.verdict] if spoke else ["the centre", ""]
        table.append([name, str(len(member)), *how])
    parts = [
        Part("The domains", text, embedded(_scatter(panels, list(members)))),
        Part("The maps", f"Each goes to {hub.centre or 'the barycentre'}.", table=table),
    ]
    first = next(iter(members.values()))
    sides = {"First domain": Side(first.rows, first.rows.layout, first.sample)}
    model = next(spoke for spoke in hub.spokes.values() if spoke.method == hub.method)
    render(path, model, verdict, sides, parts)


def _scatter(panels: Mapping[str, list[np.ndarray]], names: list[str]) -> Figure:
    figure, random = Figure(figsize=(10, 4.2), layout="constrained"), np.random.default_rng(0)
    for axes, (title, clouds) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items()
    ):
        owners = np.repeat(np.arange(len(clouds)), list(map(len, clouds)))
        shown = random.permutation(len(owners))[:POINTS]
        rows = np.concatenate(clouds)[shown]
        rows = np.column_stack([rows - rows.mean(0), np.zeros(len(rows))])
        points = rows @ np.linalg.svd(rows[:500], full_matrices=False).Vh[:2].T
        axes.scatter(*points.T, c=[f"C{owner}" for owner in owners[shown]], s=6, linewidths=0)
        axes.set_title(title)
    marks = [axes.scatter([], [], c=f"C{number}") for number in range(min(NAMED, len(names)))]
    legend = figure.legend(marks, [f" {name}" for name in names[:NAMED]], loc="outside right upper")
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure
