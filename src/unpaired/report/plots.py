"""The charts. Each takes plain arrays or a table and returns a figure."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.figure import Figure

JOINED = 120  # Samples drawn with a line to their image.


def _grid(
    count: int, columns: int = 4, size: tuple[float, float] = (3.0, 2.6), **shared: Any
) -> tuple[Figure, list[Axes]]:
    columns = min(count, columns)
    rows = math.ceil(count / columns)
    figure = Figure((size[0] * columns, size[1] * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for panel in axes[count:]:
        panel.remove()
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes[:count]


def _title(panel: Axes, text: str) -> None:
    panel.set_title(text, fontsize=9, parse_math=False)


def _scatter(panel: Axes, points: np.ndarray, **style: Any) -> PathCollection:
    return panel.scatter(points[:, 0], points[:, 1], **style)


def _on_a_plane(*clouds: np.ndarray) -> list[np.ndarray]:
    """Clouds of one dimension as two: as they are, padded, or on their first principal axes."""
    dimensions = clouds[0].shape[-1]
    if dimensions <= 2:
        return [cloud @ np.eye(dimensions, 2) for cloud in clouds]
    rows = np.concatenate([cloud.reshape(-1, dimensions) for cloud in clouds])[
        :: max(1, len(clouds[0]) // 400)
    ]
    plane = np.linalg.svd(rows - rows.mean(0), full_matrices=False).Vh[:2].T
    return [cloud @ plane for cloud in clouds]


def displacements(panels: Mapping[str, tuple[np.ndarray, np.ndarray, np.ndarray]]) -> Figure:
    """For each title: the sources, their images and the target, all on one plane.

    Sources of another space have one coordinate, which gives their images' colours.
    """
    figure, axes = _grid(len(panels), sharex=True, sharey=True)
    for panel, (title, (x, mapped, y)) in zip(axes, panels.items()):
        if x.shape[1] == 2:
            x, mapped = x[:JOINED], mapped[:JOINED]
            panel.add_collection(
                LineCollection(list(np.stack([x, mapped], 1)), colors="0.5", lw=0.3)
            )
            _scatter(panel, x, c=x[:, -1], s=9, zorder=3)
        _scatter(panel, y, c="0.8", s=5)
        _scatter(panel, mapped, c=x[:, -1], s=14, marker="x", linewidths=1, zorder=3)
        panel.tick_params(labelbottom=True)
        _title(panel, title)
    return figure


def three_clouds(source: np.ndarray, outputs: np.ndarray, target: np.ndarray) -> Figure:
    """Before and after on one plane: the rows' own two columns, or their first principal axes."""
    figure, axes = _grid(2, size=(5.0, 4.0), sharex=True, sharey=True)
    dimensions = source.shape[1]
    planar = _on_a_plane(source, outputs, target)
    for panel, title, cloud, points, colour in zip(
        axes, ("before", "after"), (source, outputs), planar, ("C0", "C3")
    ):
        label = "source" if title == "before" else "outputs"
        if dimensions == 1:
            bins = np.histogram_bin_edges(np.concatenate([source, outputs, target]), 50).tolist()
            panel.hist(target[:, 0], bins, density=True, color="0.7", label="target")
            panel.hist(cloud[:, 0], bins, density=True, color=colour, histtype="step", label=label)
        else:
            _scatter(panel, planar[2], c="0.7", s=9, linewidths=0, label="target")
            _scatter(panel, points, c=colour, s=7, linewidths=0, alpha=0.7, label=label)
        panel.legend(frameon=False, markerscale=2)
        _title(panel, title)
    return figure


def moving_points(forward: np.ndarray, reverse: np.ndarray) -> Iterator[Figure]:
    """One frame for each time of two paths (times, n, 2). The figure is reused."""
    figure, axes = _grid(2, size=(3.8, 3.0), sharex=True, sharey=True)
    dots = []
    for panel, title, path, goal in zip(
        axes, ("forward", "reverse"), (forward, reverse), (reverse, forward)
    ):
        _scatter(panel, goal[0], c="0.8", s=6)
        dots.append(_scatter(panel, path[0], c=path[0, :, 1], s=6))
        _title(panel, title)
    for frame in zip(forward, reverse):
        for cloud, points in zip(dots, frame):
            cloud.set_offsets(points)
        yield figure
        figure.set_layout_engine("none")


def against(table: pd.DataFrame, x: str, columns: list[str]) -> Figure:
    """Each column against `x`, with its spread, one line a method."""
    figure, axes = _grid(len(columns))
    table = table[table[x] != ""]
    for panel, column in zip(axes, columns):
        for method, rows in table.groupby("method"):
            spread = rows.get(f"{column}_std")
            panel.errorbar(
                rows[x].astype(float), rows[column], spread, marker="o", capsize=3, label=method
            )
        if table[column].max() > 30 * table[column].min() > 0:
            panel.set_yscale("log")
        panel.set_xlabel(x)
        _title(panel, column.replace("_", " "))
    axes[0].legend(frameon=False)
    return figure


def layer_densities(runs: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> Figure:
    """For each title: the samples after each layer (layers + 1, n, 1), and their true images."""
    from scipy.stats import gaussian_kde

    depth = max(len(layers) for layers, _ in runs.values())
    figure, axes = _grid(depth * len(runs), depth, (2.0, 1.9), sharex=True, sharey=True)
    for row, (title, (layers, truth)) in enumerate(runs.items()):
        start, line = layers[0, :, 0], np.linspace(layers.min() - 1, layers.max() + 1, 300)
        for k, (panel, points) in enumerate(zip(axes[row * depth :], layers[..., 0])):
            optimal = start + (truth[:, 0] - start) * k / (len(layers) - 1)
            panel.fill_between(line, gaussian_kde(points)(line), color="lightblue")
            panel.plot(line, gaussian_kde(optimal)(line), color="navy", lw=1)
            panel.scatter(points[:JOINED], np.full(JOINED, -0.08), c=start[:JOINED], marker="|")
            panel.set_ylim(-0.16, 1.1)
            _title(panel, f"block {k}" if k else title)
    return figure


def training_curves(curves: Mapping[str, pd.DataFrame]) -> Figure:
    figure, axes = _grid(len(curves))
    for panel, (title, curve) in zip(axes, curves.items()):
        first = curve[curve["run"] == curve["run"].iloc[0]].reset_index()
        steps = first["step"].diff()
        total = steps.where(
            (steps > 0) & (first["phase"] == first["phase"].shift()), first["step"]
        ).cumsum()
        for phase, rows in first.dropna(subset="loss").groupby("phase", sort=False):
            panel.plot(total[rows.index], rows["loss"], ".", markersize=3, label=phase)
        if first["loss"].max() > 30 * first["loss"].min() > 0:
            panel.set_yscale("log")
        panel.set(xlabel="step", ylabel="loss")
        panel.legend(frameon=False, fontsize=8)
        _title(panel, title)
    return figure


def over_steps(runs: Mapping[str, Mapping[str, np.ndarray]]) -> Figure:
    figure, axes = _grid(2, size=(5.0, 3.4))
    for panel, column in zip(axes, ("accuracy", "objective")):
        for title, run in runs.items():
            panel.plot(run["steps"], run[column], label=title)
        panel.set(xlabel="step", ylabel=column)
    axes[0].legend(frameon=False, fontsize=7)
    return figure


def words(names: np.ndarray, before: np.ndarray, after: np.ndarray, targets: np.ndarray) -> Figure:
    figure, axes = _grid(2, size=(5.0, 4.2), sharex=True, sharey=True)
    for panel, title, sources in zip(axes, ("before", "after"), (before, after)):
        panel.add_collection(
            LineCollection(list(np.stack([sources, targets], 1)), colors="0.7", lw=0.6)
        )
        for labels, points, colour, height in zip(
            names, (sources, targets), ("C0", "C3"), ("bottom", "top")
        ):
            _scatter(panel, points, c=colour, s=12)
            for label, point in zip(labels, points):
                printable = label.encode(errors="replace").decode()
                panel.annotate(
                    printable, point, color=colour, va=height, fontsize=9, parse_math=False
                )
        panel.margins(0.15)
        _title(panel, title)
    return figure
