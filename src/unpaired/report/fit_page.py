"""One page on a user's own fit, which needs no other file."""

import base64
import io
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
import torch
from matplotlib.figure import Figure
from PIL import Image
from torch import Tensor
from torch.nn import functional

from unpaired import __version__
from unpaired.checks.case import Case
from unpaired.checks.outputs import units_of
from unpaired.checks.photographs import COUNT, Comparison, likeness
from unpaired.checks.verdict import Verdict
from unpaired.core.files import whole
from unpaired.evaluation.retrieval import Retrieval
from unpaired.fitting.rows import Side
from unpaired.maps import Aligner
from unpaired.model.model import Model
from unpaired.report import plots, sheets

POINTS, MOST_NUMBERS = 1000, 2**21
COLUMNS, EXAMPLES, EXAMPLE_COLUMNS = 10, 8, 5
SEARCHED = 20_000
PHOTOGRAPHS, WINDOW = 5, 336  # Three windows fill the page's width.


@dataclass(frozen=True)
class Part:
    """A heading and a sentence, over a picture or a table whose first row names its columns."""

    title: str
    text: str
    picture: str = ""
    table: list[list[Any]] = field(default_factory=list)


def write_page(
    path: Path, model: Model, verdict: Verdict, sides: list[Side], case: Case | Comparison
) -> None:
    parts = _photographs(case) if isinstance(case, Comparison) else _rows(model, sides, case)
    render(path, model, verdict, dict(zip(("Source", "Target"), sides)), parts)


def render(
    path: Path, model: Model, verdict: Verdict, sides: Mapping[str, Side], parts: list[Part]
) -> None:
    """Write the verdict, the `sides` under their titles, the `parts`, and the model's settings."""
    template = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    page = (
        jinja2.Environment(autoescape=True)
        .from_string(template)
        .render(
            model=model,
            verdict=verdict,
            sides=sides.items(),
            parts=[*parts, _training(model)],
            settings=model.settings.model_dump(exclude_none=True, exclude={"weights"}),
            version=__version__,
        )
    )
    with whole(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")


def _rows(model: Model, sides: list[Side], case: Case) -> list[Part]:
    random = torch.Generator().manual_seed(0)
    count = max(2 * EXAMPLES, min(POINTS, MOST_NUMBERS // max(model.map.dimensions)))
    i, j = (torch.randperm(len(rows), generator=random)[:count] for rows in case.problem.domains)
    x, y = case.problem.source[i], case.problem.target[j]
    mapped = model.map.move(x)
    parts = [_projection(model, x, mapped, y)]
    if model.domains[0].pictures:
        parts.append(_pictures(model, sides, mapped, i, j))
    elif isinstance(model.map, Aligner):
        parts.append(_matches(model, sides, case))
    else:
        parts += _columns(model, sides[0], x, mapped, y, i)
    return parts


def _photographs(seen: Comparison) -> list[Part]:
    """Evenly spaced examples, and the picture whose outlines changed most."""
    rows = seen.albums[0].spread(COUNT)
    changed = np.argsort([likeness(*pair) for pair in zip(seen.sources, seen.outputs)])[0]
    shown = {"Before and after": seen.albums[0].spread(PHOTOGRAPHS)}
    shown["The picture that changed most"] = [rows[changed]]
    text = (
        f"Pixel for pixel, so that faults show: the middle {WINDOW} pixels of a picture or of a "
        "part of it, then the same in the target's colours, and then the output."
    )
    parts = [
        Part(title, text, embedded(sheets.in_lines([seen.stages(row, WINDOW) for row in taken])))
        for title, taken in shown.items()
    ]
    targets = [window for window, _ in map(seen.albums[1].window, seen.albums[1].spread(3))]
    text = "Some real pictures of the target, at the same scale."
    return [*parts, Part("The target", text, embedded(sheets.in_lines([targets])))]


def _projection(model: Model, x: Tensor, mapped: Tensor, y: Tensor) -> Part:
    if isinstance(model.map, Aligner):
        padded = functional.pad(x, (0, max(0, y.shape[1] - x.shape[1])))[:, : y.shape[1]]
        clouds = [functional.normalize(rows.float()) for rows in (padded, mapped, y)]
        scale = "at unit length"
    else:
        units = units_of(y, x, each_column=not model.domains[0].pictures)
        clouds = [(rows - y.mean(0)) / units for rows in (x, mapped, y)]
        scale = "in the target's standard deviations"
    plane = "on their two main axes" if y.shape[1] > 2 else "as they are"
    text = f"{len(x)} sources {plane}, {scale}. The outputs should cover the target."
    figure = plots.three_clouds(*(rows.float().cpu().numpy() for rows in clouds))
    return Part("Source, outputs and target", text, embedded(figure))


def _columns(
    model: Model, source: Side, x: Tensor, mapped: Tensor, y: Tensor, taken: Tensor
) -> list[Part]:
    moves = (mapped - x).double().square().mean(0).sqrt() / units_of(x, y, each_column=True)
    order = moves.argsort(descending=True)[:COLUMNS].tolist()
    layout = source.layout
    names = [layout.columns[c] if layout.named else f"column {c}" for c in order]
    columns: list[list[Any]] = [["Column", "Move", "Source", "Outputs", "Target"]]
    for name, c in zip(names, order):
        spreads = [f"{rows[:, c].mean():.4g} ± {rows[:, c].std():.3g}" for rows in (x, mapped, y)]
        columns.append([name, f"{moves[c]:.3g}", *spreads])
    examples: list[list[Any]] = [["Row, from 0", *names[:EXAMPLE_COLUMNS]]]
    for row, position in enumerate(taken[:EXAMPLES].tolist()):
        cells = [f"{x[row, c]:.4g} → {mapped[row, c]:.4g}" for c in order[:EXAMPLE_COLUMNS]]
        examples.append([source.sample.taken[position], *cells])
    text = "The typical move in the source's standard deviations, and each mean ± deviation."
    return [
        Part("The columns that moved most", text, table=columns),
        Part("Examples", "Random rows of the source, before → after.", table=examples),
    ]


def _matches(model: Model, sides: list[Side], case: Case) -> Part:
    search = Retrieval.through(model.map, *(rows[:SEARCHED] for rows in case.problem.domains))
    queries = np.linspace(0, min(len(search.mapped), 3000) - 1, 2 * EXAMPLES + 1, dtype=int)[1:]
    found = search.best(queries, 3)[1].tolist()

    def name(side: Side, row: int) -> str:
        return side.sample.names[row] if side.sample.names else f"row {side.sample.taken[row]}"

    table: list[list[Any]] = [["Source", "Nearest target", "Cosine", "Second", "Third"]]
    for query, rows in zip(queries, found):
        best, *others = (name(sides[1], row) for row in rows)
        cosine = search.mapped[query] @ search.targets[rows[0]]
        table.append([name(sides[0], query), best, f"{cosine:.2f}", *others])
    text = "Some sources, and the targets nearest to their outputs. A rotation moves every column."
    return Part("Examples", text, table=table)


def _pictures(model: Model, sides: list[Side], mapped: Tensor, i: Tensor, j: Tensor) -> Part:
    coder = model.domains[0].coder
    inputs, targets = (side.sample.rows[t[:EXAMPLES].numpy()] for side, t in zip(sides, (i, j)))
    rows = {
        "source": inputs,
        "with no map": coder.decode(coder.encode(inputs)).cpu().numpy(),
        "outputs": coder.decode(mapped[:EXAMPLES]).cpu().numpy(),
        "other targets": targets,
    }
    text = "Random pictures at the model's size. The second row shows what the autoencoder keeps."
    return Part("Examples", text, embedded(sheets.labelled(rows)))


def _training(model: Model) -> Part:
    curve = pd.DataFrame(model.history).assign(run="fit")
    if "loss" not in curve:
        text = "There is no curve: this method takes no steps, or the model was read from a file."
        return Part("Training", text)
    figure = plots.training_curves({model.method: curve})
    figure.set_size_inches(7, 3)
    return Part("Training", "The loss at each step, a colour for each phase.", embedded(figure))


def embedded(picture: Figure | Image.Image) -> str:
    content = io.BytesIO()
    if isinstance(picture, Figure):
        picture.savefig(content, format="png", dpi=100)
    else:
        picture.save(content, "PNG")
    return base64.b64encode(content.getvalue()).decode()
