"""Contact sheets of images."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

GAP, SMALLEST, WIDEST = 2, 64, 1024


def in_lines(lines: Sequence[Sequence[Any]]) -> Image.Image:
    """Float tensors (1, 3, h, w) of any sizes. Small ones are enlarged, with square pixels."""
    from unpaired.training.images import to_bytes

    sheet = _sheet([[Image.fromarray(to_bytes(p)[0].numpy()) for p in line] for line in lines])
    zoom = max(1, WIDEST // sheet.width)
    return sheet.resize((zoom * sheet.width, zoom * sheet.height), Image.Resampling.NEAREST)


def labelled(rows: dict[str, np.ndarray]) -> Image.Image:
    """One row for each label, from byte images (n, size, size, channels)."""
    font, side = ImageFont.load_default(13), max(SMALLEST, *(r.shape[1] for r in rows.values()))
    margin, size = int(max(map(font.getlength, rows))) + 14, (side, side)
    lines = ([Image.fromarray(image.squeeze()) for image in row] for row in rows.values())
    sheet = _sheet([[i.resize(size, Image.Resampling.NEAREST) for i in x] for x in lines], margin)
    for row, label in enumerate(rows):
        middle = row * (side + GAP) + side / 2
        ImageDraw.Draw(sheet).text((margin - 8, middle), label, "black", font, anchor="rm")
    return sheet


def _sheet(lines: list[list[Image.Image]], margin: int = 0) -> Image.Image:
    width, height = np.max([image.size for line in lines for image in line], 0) + GAP
    sheet = Image.new("RGB", (margin + width * max(map(len, lines)), height * len(lines)), "white")
    for row, line in enumerate(lines):
        for column, image in enumerate(line):
            sheet.paste(image, (margin + column * width, row * height))
    return sheet
