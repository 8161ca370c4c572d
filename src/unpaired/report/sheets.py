"""Contact sheets of images."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

GAP = 2
SMALLEST = 64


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
