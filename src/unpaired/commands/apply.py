"""`unpaired apply`: map a whole input, a block at a time, to an output of its own kind."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from PIL import Image

from unpaired.autoencoder.model import Autoencoder
from unpaired.commands.inputs import autoencoder_for, check_width, columns_for
from unpaired.commands.outputs import check_output
from unpaired.core.errors import InputError
from unpaired.core.files import whole
from unpaired.data import arrays, domains, images, tables, vectors
from unpaired.maps._base import Map
from unpaired.maps._load import load

IMAGE_BATCH = 16

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Journey:
    """A model, an input, and which way and how far to go."""

    model: Map[Any]
    path: Path
    reverse: bool
    time: float

    def move(self, rows: np.ndarray) -> np.ndarray:
        check_width(self.model, self.path, self.reverse, rows.shape[1])
        transform = self.model.inverse_transform if self.reverse else self.model.transform
        return transform(rows, time=self.time)


def apply(
    model_path: Path, path: Path, output: Path, *, reverse: bool, time: float, detail: bool
) -> None:
    kind = domains.kind_of(path)
    check_output(output, path, model_path, folder=kind == "images")
    if kind != "images" and domains.kind_of_name(output) != kind:
        raise InputError(
            f"{output}: the output is {domains.NOUNS[kind]}, so end it like {path.name}."
        )
    if detail and kind != "images":
        raise InputError("--detail is for images.")
    model = load(model_path)
    model.check_time(time)
    journey, autoencoder = (
        Journey(model, path, reverse, time),
        autoencoder_for(model, path, reverse),
    )
    with whole(output.resolve()) as draft:
        if autoencoder:
            _images(journey, autoencoder, draft, detail=detail)
        elif kind == "words":
            blocks = (block for block in vectors.blocks(path) if block.words)
            vectors.write(draft, (vectors.Vectors(b.words, journey.move(b.rows)) for b in blocks))
        elif kind == "array":
            arrays.write(draft, map(journey.move, arrays.blocks(path)), len(arrays.mapped(path)))
        else:
            _table(journey, draft)
    print(f"Wrote {output}")


def _table(journey: Journey, output: Path) -> None:
    table = tables.Table(journey.path)
    columns = columns_for(journey.model, journey.path, journey.reverse)
    known = journey.model.notes.get("input", {}).get("columns", ([], []))[not journey.reverse]

    def moved(block: tables.Block) -> pa.Table:
        values = journey.move(table.values(block, columns))
        widths = table.widths(columns)
        if len(columns) == 1 and widths[0] > 1:
            return tables.replace(block.cells, columns, [values.shape[1]], values)
        if list(known or columns) == list(columns) and sum(widths) == values.shape[1]:
            return tables.replace(block.cells, columns, widths, values)
        names = (
            known if len(known) == values.shape[1] else map("x{}".format, range(values.shape[1]))
        )
        cells = block.cells.drop_columns(list(columns))  # The other domain has other columns.
        return pa.table([*cells.columns, *values.T], names=[*cells.column_names, *names])

    table.write(output, map(moved, table.blocks()))


def _images(journey: Journey, autoencoder: Autoencoder, output: Path, *, detail: bool) -> None:
    names, model, larger = images.find(journey.path), journey.model, 0
    decoder = model.coders[not journey.reverse]
    for start in range(0, len(names), IMAGE_BATCH):
        batch = names[start : start + IMAGE_BATCH]
        originals = [images.read(journey.path / name) for name in batch]
        small = np.stack([images.square(original, autoencoder.size) for original in originals])
        codes = autoencoder.encode(images.with_channels(small, autoencoder.channels))
        moved = model.move(codes, reverse=journey.reverse, time=journey.time)
        before, after = autoencoder.decode(codes).cpu().numpy(), decoder.decode(moved).cpu().numpy()
        for name, original, old, new in zip(batch, originals, before, after):
            if detail:
                result = images.add_change(original, old, new)
            else:
                result = images.from_array(new).resize(original.size, Image.Resampling.BICUBIC)
                larger += max(original.size) > autoencoder.size
            images.write(output / name, result)
    if larger:
        log.warning(
            "%d images are larger than the model's %d pixels a side, and lost their finer detail. "
            "--detail keeps it",
            *(larger, autoencoder.size),
        )
