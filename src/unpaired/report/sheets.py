"""Contact sheets of images."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw, ImageFont

if TYPE_CHECKING:  # Stages that draw no images must not wait for torch.
    from torch import Tensor

GAP = 2
SMALLEST = 64
WIDEST = 1024


def in_lines(lines: Sequence[Sequence["Tensor"]]) -> Image.Image:
    """Float pictures (1, 3, h, w) of any sizes. Small ones are enlarged, with square pixels."""
    from unpaired.training.images import to_bytes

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
    import torch
    from torchvision.transforms import functional
    from torchvision.utils import make_grid

    font = ImageFont.load_default(13)
    margin = int(max(map(font.getlength, rows))) + 14
    side = max(SMALLEST, *(images.shape[1] for images in rows.values()))
    columns = max(map(len, rows.values()))
    sheet = Image.new("RGB", (margin + columns * (side + GAP), len(rows) * (side + GAP)), "white")
    for row, (label, images) in enumerate(rows.items()):
        top = row * (side + GAP)
        ImageDraw.Draw(sheet).text((margin - 8, top + side / 2), label, "black", font, anchor="rm")
        tiles = torch.tensor(images).permute(0, 3, 1, 2)
        tiles = functional.resize(tiles, [side, side], functional.InterpolationMode.NEAREST_EXACT)
        grid = make_grid(tiles, nrow=len(tiles), padding=GAP, pad_value=255)
        sheet.paste(functional.to_pil_image(grid), (margin - GAP, top - GAP))
    return sheet
