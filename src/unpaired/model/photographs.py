"""Photographs on their way through a flow on pixels, and what is noticed as they pass."""

from collections.abc import Iterator

import numpy as np

from unpaired.formats import Format, Layout
from unpaired.formats.images.photo import Photo, WholeJourney
from unpaired.formats.images.pixels import Box
from unpaired.maps.pixels import PixelMap
from unpaired.model.passage import Passage
from unpaired.photos.album import floats, whole_statistics
from unpaired.photos.colour import level
from unpaired.problem import SIDES

MARGIN = 1.0  # How far a picture's level may lie beyond all that were fitted, with no warning.


def journey(given: Format, layout: Layout, passage: Passage) -> WholeJourney:
    """How to rewrite `given` with the passage's flow on pixels."""
    mapping, reverse = passage.map, passage.reverse
    assert isinstance(mapping, PixelMap)
    translator = mapping.whole_picture(reverse)
    least, greatest = mapping.whole_picture(not reverse).colour.levels

    def tiles(photo: Photo) -> Iterator[tuple[Box, np.ndarray]]:
        whole = whole_statistics(photo).to(mapping.device)
        own = float(level(whole[0, 0]))
        if not least - MARGIN <= own <= greatest + MARGIN:
            given.warn(
                "%s: some pictures are much %s than any that was fitted as the %s, so their "
                "results are guesses. Check the direction (--reverse)",
                *(given.name, "brighter" if own > greatest else "darker", SIDES[reverse]),
            )
        pieces = translator.tiles(
            lambda box: floats(photo.levels(box)).to(whole), photo.size, whole, passage.time
        )
        return ((box, piece[0].cpu().numpy()) for box, piece in pieces)

    return WholeJourney(layout, passage.end.layout, passage, tiles=tiles, time=passage.time)
