"""The figures that go with each family's tables."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from unpaired.experiments.results import Example, long_table, read_examples
from unpaired.experiments.tables import averaged
from unpaired.report import plots, sheets

# Each has a name, a caption, and a picture or else an iterator over the frames of a slider.
Figures = Iterator[tuple[str, str, Any]]

DIGITS = "Figure 8: held-out digits and their images. Task 1 changes the digit, Task 2 its side."
FACES = "The first held-out faces, translated. CelebA's terms forbid sharing them."
POINTS = "Sources (dots) are joined to their images (crosses). The target is grey."
SLIDER = "{}: drag to move along the flow."


def draw(family: str, records: list[dict[str, Any]]) -> Figures:
    examples, table = read_examples(records), averaged(long_table(records))
    if family == "words":
        yield from _words(examples, table)
    elif family == "known":
        yield from _known_maps(examples, table)
    elif examples[0].arrays["source"].ndim == 4:
        captions = {"digits": DIGITS, "faces": FACES}
        yield from _images(
            examples, captions.get(family, "Held-out images and their translations.")
        )
    else:
        yield from _points(examples, POINTS)
    if family == "faces" and "gain" in table:
        caption = "Table 1: the mean and standard deviation over seeds at each gain."
        yield "gain", caption, plots.against(table, "gain", ["transport_cost", "success"])


def _images(examples: list[Example], caption: str) -> Figures:
    """All methods side by side, then each flow's interpolations and its slider."""
    rows = {"input": examples[0].arrays["source"]}
    for _, names, arrays, title in examples:
        rows[title] = arrays["source_path"][-1]
        if "detailed" in arrays and "gain" not in names:
            rows[f"{title} + detail"] = arrays["detailed"]
    yield "comparison", caption, sheets.labelled(rows)
    for experiment, _, arrays, title in examples:
        forward, reverse = arrays["source_path"], arrays.get("target_path")
        if reverse is None or (forward[0] == forward[-1]).all():
            continue
        strips = {
            f"{direction} {i + 1}": path[:, i]
            for direction, path in (("forward", forward), ("reverse", reverse))
            for i in range(min(4, path.shape[1]))
        }
        caption = f"{title}: held-out samples from time 0 (left) to 1 (right)."
        yield f"interpolation-{experiment}", caption, sheets.labelled(strips)
        frames = (sheets.labelled({"forward": a, "reverse": b}) for a, b in zip(forward, reverse))
        yield f"slider-{experiment}", SLIDER.format(title), frames


def _points(examples: list[Example], caption: str) -> Figures:
    """Where each map sends its samples, on one plane a dataset; and a slider for the last path."""
    for dataset in dict.fromkeys(e.names.get("dataset") for e in examples):
        panels = {e.title: e.arrays for e in examples if e.names.get("dataset") == dataset}
        yield f"maps-{dataset}" if dataset else "maps", caption, plots.displacements(panels)
    if moving := [e for e in examples if len(e.arrays["source_path"]) > 1]:
        paths = (moving[-1].arrays[f"{side}_path"] for side in ("source", "target"))
        yield "slider", SLIDER.format(moving[-1].title), plots.moving_points(*paths)


def _known_maps(examples: list[Example], table: pd.DataFrame) -> Figures:
    """Figures 1, 2 and 7 of the first paper."""
    if layered := {e.title: e.arrays for e in examples if "layers" in e.arrays}:
        caption = (
            "Figure 7: the density after each residual block (filled) and under optimal transport "
            "(line). Below it the samples, coloured by where they started."
        )
        yield "layers", caption, plots.layer_densities(layered)
        return
    lowest = min(e.arrays["dimensions"] for e in examples)
    shown = [e for e in examples if e.arrays["dimensions"] == lowest]
    yield from _points(shown, f"Figure 1. {POINTS}")
    if "gain" in table:
        columns = ["l2_uvp", "discrepancy", "transport_cost_before", "transport_cost"]
        caption = (
            "Figure 2: distance to the optimal map, coherence (as a discrepancy), and cost "
            "before and after training; the mean and standard deviation over seeds."
        )
        yield "gain", caption, plots.against(table, "gain", columns)


def _words(examples: list[Example], table: pd.DataFrame) -> Figures:
    """The figures of the slides."""
    last_pair = [e for e in examples if e.names["pair"] == examples[-1].names["pair"]]
    if traced := {e.title: e.arrays for e in last_pair if "accuracy" in e.arrays}:
        caption = "Nearest-neighbour P@1 and the objective, from snapshots of Q."
        yield "steps", caption, plots.over_steps(traced)
        if "batch_size" in table:
            table["method"] = table["pair"] + ", " + table["method"]  # A line for each.
            columns = [name for name in ("nn_p_at_1", "seconds") if name in table]
            figure = plots.against(table, "batch_size", columns)
            yield "batch_size", "Nearest-neighbour P@1 by batch size.", figure
        return
    for experiment, names, arrays, title in examples:
        if names["method"] == "procrustes":
            caption = f"{title}: a few test words and their translations, before and after."
            figure = plots.words(arrays["words"], *arrays["points"])
            yield f"words-{experiment}-{names['pair']}", caption, figure
