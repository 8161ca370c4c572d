"""The charts. Each takes plain arrays or a table and returns a figure."""

import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.figure import Figure

JOINED = 120  # Samples drawn with a line to their image.
COLOURS = ("C0", "C3")

Size = tuple[float, float]
Runs = Mapping[str, Mapping[str, np.ndarray]]  # Named arrays, by title.


def _grid(
    titles: Collection[str], size: Size = (3.0, 2.6), columns: int = 4, *, shared: bool = False
) -> tuple[Figure, list[Axes]]:
    """A panel of `size` inches for each title. `shared` gives them all the same limits."""
    columns = min(len(titles), columns)
    rows = math.ceil(len(titles) / columns)
    figure = Figure((size[0] * columns, size[1] * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, sharex=shared, sharey=shared).flat)
    for panel in axes[len(titles) :]:
        panel.remove()
    for panel, title in zip(axes, titles):
        panel.spines[["top", "right"]].set_visible(False)
        panel.set_title(title, fontsize=9, parse_math=False)
    return figure, axes[: len(titles)]


def _scatter(panel: Axes, points: np.ndarray, **style: Any) -> PathCollection:
    return panel.scatter(points[:, 0], points[:, 1], **style)


def _join(panel: Axes, starts: np.ndarray, ends: np.ndarray, **style: Any) -> None:
    panel.add_collection(LineCollection(list(np.stack([starts, ends], 1)), **style))


def displacements(runs: Runs) -> Figure:
    """For each run: its `source`, the end of its `source_path` and its `target`, on one plane.

    Sources of another space have one coordinate, which gives their images' colours.
    """
    figure, axes = _grid(runs, shared=True)
    for panel, run in zip(axes, runs.values()):
        x, mapped = run["source"], run["source_path"][-1]
        if x.shape[1] == 2:
            x, mapped = x[:JOINED], mapped[:JOINED]
            _join(panel, x, mapped, colors="0.5", lw=0.3)
            _scatter(panel, x, c=x[:, -1], s=9, zorder=3)
        _scatter(panel, run["target"], c="0.8", s=5)
        _scatter(panel, mapped, c=x[:, -1], s=14, marker="x", linewidths=1, zorder=3)
        panel.tick_params(labelbottom=True)
    return figure


def three_clouds(source: np.ndarray, outputs: np.ndarray, target: np.ndarray) -> Figure:
    """Before and after, for rows of one or two columns."""
    figure, axes = _grid(["before", "after"], (5.0, 4.0), shared=True)
    rows = np.concatenate([source, outputs, target])
    for panel, label, cloud, colour in zip(axes, ("source", "outputs"), (source, outputs), COLOURS):
        if rows.shape[1] == 1:
            bins = np.histogram_bin_edges(rows, 50).tolist()
            panel.hist(target[:, 0], bins, density=True, color="0.7", label="target")
            panel.hist(cloud[:, 0], bins, density=True, color=colour, histtype="step", label=label)
        else:
            _scatter(panel, target, c="0.7", s=9, linewidths=0, label="target")
            _scatter(panel, cloud, c=colour, s=7, linewidths=0, alpha=0.7, label=label)
        panel.legend(frameon=False, markerscale=2)
    return figure


def moving_points(forward: np.ndarray, reverse: np.ndarray) -> Iterator[Figure]:
    """One frame for each time of two paths (times, n, 2). The figure is reused."""
    figure, axes = _grid(["forward", "reverse"], (3.8, 3.0), shared=True)
    dots = []
    for panel, start, goal in zip(axes, (forward[0], reverse[0]), (reverse[0], forward[0])):
        _scatter(panel, goal, c="0.8", s=6)
        dots.append(_scatter(panel, start, c=start[:, 1], s=6))
    for frame in zip(forward, reverse):
        for cloud, points in zip(dots, frame):
            cloud.set_offsets(points)
        yield figure
        figure.set_layout_engine("none")


def against(table: pd.DataFrame, x: str, columns: list[str]) -> Figure:
    """Each column against `x`, with its spread, one line a method."""
    figure, axes = _grid([column.replace("_", " ") for column in columns])
    table = table[table[x] != ""].astype({x: float})
    for panel, column in zip(axes, columns):
        for method, rows in table.groupby("method"):
            spread = rows.get(f"{column}_std")
            panel.errorbar(rows[x], rows[column], spread, marker="o", capsize=3, label=method)
        panel.set(xlabel=x, yscale=_scale(table[column]))
    axes[0].legend(frameon=False)
    return figure


def layer_densities(runs: Runs) -> Figure:
    """For each run: the samples after its `layers` (layers + 1, n, 1), against their `truth`."""
    from scipy.stats import gaussian_kde

    depth = max(len(run["layers"]) for run in runs.values())
    titles = [f"block {k}" if k else title for title in runs for k in range(depth)]
    figure, axes = _grid(titles, (2.0, 1.9), depth, shared=True)
    for row, run in enumerate(runs.values()):
        layers, truth = run["layers"][..., 0], run["truth"][:, 0]
        start, line = layers[0], np.linspace(layers.min() - 1, layers.max() + 1, 300)
        for k, (panel, points) in enumerate(zip(axes[row * depth :], layers)):
            optimal = start + (truth - start) * k / (len(layers) - 1)
            panel.fill_between(line, gaussian_kde(points)(line), color="lightblue")
            panel.plot(line, gaussian_kde(optimal)(line), color="navy", lw=1)
            panel.scatter(points[:JOINED], np.full(JOINED, -0.08), c=start[:JOINED], marker="|")
            panel.set_ylim(-0.16, 1.1)
    return figure


def training_curves(curves: Mapping[str, pd.DataFrame]) -> Figure:
    """The loss of each table's first run, with its phases one after another."""
    figure, axes = _grid(curves)
    for panel, curve in zip(axes, curves.values()):
        first = curve[curve["run"] == curve["run"].iloc[0]].reset_index()
        steps, same_phase = first["step"].diff(), first["phase"] == first["phase"].shift()
        total = steps.where((steps > 0) & same_phase, first["step"]).cumsum()
        for phase, rows in first.dropna(subset="loss").groupby("phase", sort=False):
            panel.plot(total[rows.index], rows["loss"], ".", markersize=3, label=phase)
        panel.set(xlabel="step", ylabel="loss", yscale=_scale(first["loss"]))
        panel.legend(frameon=False, fontsize=8)
    return figure


def over_steps(runs: Runs) -> Figure:
    figure, axes = _grid(["", ""], (5.0, 3.4))
    for panel, column in zip(axes, ("accuracy", "objective")):
        for title, run in runs.items():
            panel.plot(run["steps"], run[column], label=title)
        panel.set(xlabel="step", ylabel=column)
    axes[0].legend(frameon=False, fontsize=7)
    return figure


def words(names: np.ndarray, before: np.ndarray, after: np.ndarray, targets: np.ndarray) -> Figure:
    """Words (2, n) at their points (n, 2), each joined to its translation."""
    figure, axes = _grid(["before", "after"], (5.0, 4.2), shared=True)
    for panel, sources in zip(axes, (before, after)):
        _join(panel, sources, targets, colors="0.7", lw=0.6)
        for labels, points, colour, va in zip(
            names, (sources, targets), COLOURS, ("bottom", "top")
        ):
            _scatter(panel, points, c=colour, s=12)
            for label, point in zip(labels, points):
                text = label.encode(errors="replace").decode()
                panel.annotate(text, point, color=colour, va=va, fontsize=9, parse_math=False)
        panel.margins(0.15)
    return figure


def _scale(values: pd.Series) -> str:
    return "log" if values.max() > 30 * values.min() > 0 else "linear"
