"""Contact sheets of images."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from torch import Tensor

from unpaired.training.images import to_bytes

GAP = 2
SMALLEST = 64
WIDEST = 1024


def in_lines(lines: Sequence[Sequence[Tensor]]) -> Image.Image:
    """Float pictures (1, 3, h, w) of any sizes. Small ones are enlarged, with square pixels."""
    height, width = np.max([picture.shape[2:] for line in lines for picture in line], 0) + GAP
    sheet = Image.new("RGB", (width * max(map(len, lines)), height * len(lines)), "white")
    for row, line in enumerate(lines):
        for column, picture in enumerate(line):
            sheet.paste(
                Image.fromarray(to_bytes(picture)[0].numpy()), (column * width, row * height)
            )
    zoom = max(1, WIDEST // sheet.width)
    return sheet.resize((zoom * sheet.width, zoom * sheet.height), Image.Resampling.NEAREST)


def labelled(rows: dict[str, np.ndarray]) -> Image.Image:
    """One row for each label, from byte images (n, size, size, channels)."""
    font = ImageFont.load_default(13)
    margin = int(max(map(font.getlength, rows))) + 14
    side = max(SMALLEST, *(images.shape[1] for images in rows.values()))
    columns = max(map(len, rows.values()))
    sheet = Image.new("RGB", (margin + columns * (side + GAP), len(rows) * (side + GAP)), "white")
    for row, (label, images) in enumerate(rows.items()):
        top = row * (side + GAP)
        ImageDraw.Draw(sheet).text((margin - 8, top + side / 2), label, "black", font, anchor="rm")
        for column, image in enumerate(images):
            tile = Image.fromarray(image.squeeze()).resize((side, side), Image.Resampling.NEAREST)
            sheet.paste(tile, (margin + column * (side + GAP), top))
    return sheet
