"""Opening two inputs, choosing the method, and reading the rows that it needs."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from unpaired.autoencoder.model import size_for
from unpaired.checks import coordinates
from unpaired.core.errors import InputError
from unpaired.fitting import choice, holding, options, pictures
from unpaired.fitting.choice import Choice
from unpaired.fitting.options import DataSettings
from unpaired.fitting.request import Request
from unpaired.fitting.rows import Side, read_sides
from unpaired.formats import Reading, Selection, matching, open_input
from unpaired.maps import Aligner, Map
from unpaired.maps.pixels import PixelMap
from unpaired.model.domain import Domain
from unpaired.problem import SIDES
from unpaired.transport import plugins

PAIRED_WORDS = 200_000  # Known pairs may name words this far down the list.
LATER_ROWS = 2000  # Of those that an alignment leaves unfitted, how many are judged.
LISTED = 50


class Gathering:
    """Made from a request, it holds all that a fit needs.

    Attributes:
        choice, map: the method with its reason, and its unfitted map.
        sides, pairs: the rows of each input, and the known pairs as positions among them.
            For a flow on pixels there are none: `photographs.fit` reads the pictures.
        cost: the user's own cost function.
        uncovered: sentences on rows that were left out.
    """

    def __init__(self, request: Request, seed: int, device: torch.device) -> None:
        self.request, self.seed, self.device = request, seed, device
        self.settings, self.uncovered = dict(request.settings), list[str]()
        self.cost = cost if callable(cost := self.settings.get("cost")) else None
        if self.cost:
            self.settings["cost"] = plugins.name_of(self.cost)
        readings = options.for_each_side(options.take(self.settings, Reading), request.use)
        data = options.take(self.settings, DataSettings)
        self.data = DataSettings.parse(data, "--set")
        self.inputs = [
            open_input(given, Reading.parse(reading, "--set"), name)
            for given, reading, name in zip((request.source, request.target), readings, SIDES)
        ]
        options.refuse_idle(readings[0] | data, self.inputs)
        self.choice, self.map, self.sides = self._choose_and_read()
        for name, side in zip(SIDES, self.sides):
            _describe(name, side, request.say)
        self.pairs = self._locate_pairs(self.sides) if self.sides else None

    def _choose_and_read(self) -> tuple[Choice, Map[Any], list[Side]]:
        request, paired = self.request, bool(self.request.known)
        chosen = choice.by_request(request.method, self.settings, self.inputs, paired=paired)
        if chosen is None and all(one.holds_pictures for one in self.inputs):
            chosen = pictures.choose(self.inputs, request)
        mapping = self._make(chosen) if chosen else None
        if chosen and isinstance(mapping, PixelMap):
            return chosen, mapping, []
        self.layouts = list(
            matching.agree(*self.inputs, shared=not isinstance(mapping, Aligner), paired=paired)
        )
        if self.inputs[0].reading.bits and not any(layout.bits for layout in self.layouts):
            raise InputError("--set: bits unpacks bytes, and neither input holds bytes.")
        if self.inputs[0].holds_pictures:
            size = self.data.image_size or size_for(self.layouts[0].size, self.device)
            self.layouts = [layout.replace(size=size) for layout in self.layouts]
        sides = None
        if chosen is None or mapping is None:
            sides = self._read(Selection(scattered=self.data.max_rows))
            chosen = choice.by_evidence(self._compare(sides), self.settings)
            mapping = self._make(chosen)
        if isinstance(mapping, Aligner):
            widths = self.layouts[0].dimensions, self.layouts[1].dimensions
            mapping.check_memory(widths)
            count = mapping.rows_for(widths) if all(widths) else mapping.requested.rows
            return chosen, mapping, self._read_to_align(count, sides)
        sides = sides or self._read(Selection(scattered=self.data.max_rows))
        for number, side in enumerate(sides) if not self.inputs[0].holds_pictures else ():
            self._encode_plainly(side)
            sides[number], said = side.without_far_rows()
            self.uncovered += said
        return chosen, mapping, sides

    def _make(self, chosen: Choice) -> Map[Any]:
        mapping = options.make_map(chosen.method, self.settings, paired=bool(self.request.known))
        if not self.cost and ":" in (name := self.settings.get("cost", "")):
            self.cost = plugins.find_cost(name, "--cost")
        self.request.say(f"Method: {chosen.method}, {chosen.reason}.")
        return mapping

    def _read(self, selection: Selection) -> list[Side]:
        selection = replace(selection, seed=self.seed % 2**64)
        sides = read_sides(self.inputs, self.layouts, selection, self.request.known)
        if self.request.test_rows is None:
            return sides
        return [
            side.keeping(np.flatnonzero(~np.isin(side.sample.taken, unseen)))
            for side, unseen in zip(sides, self.request.test_rows)
        ]

    def _read_to_align(self, count: int, sides: list[Side] | None) -> list[Side]:
        """The leading rows, which may be the most frequent, unless an input is sorted by group."""
        if sides and all(len(side.sample.rows) == side.sample.total <= count for side in sides):
            return sides
        if any(one.holds_words for one in self.inputs):
            return self._read(Selection(max(count, PAIRED_WORDS) if self.request.known else count))
        if sides:
            sides.clear()
        sides = self._read(Selection(count, LATER_ROWS))
        partial = [side for side in sides if len(side.sample.rows) < side.sample.total]
        if any(holding.sorted_by_group(self._encode_plainly(side)) for side in partial):
            del sides, partial
            return self._read(Selection(scattered=count))
        return sides

    def _compare(self, sides: list[Side]) -> coordinates.Coordinates:
        x, y = map(self._encode_plainly, sides)
        return coordinates.compare(
            x, y, [side.layout.columns if side.layout.named else [] for side in sides]
        )

    def _encode_plainly(self, side: Side) -> torch.Tensor:
        return Domain().encode(side.sample.rows, side.input.name, side.sample.place)

    def _locate_pairs(self, sides: list[Side]) -> np.ndarray | None:
        if not self.request.known:
            return None
        found = self.request.known.among(sides[0].sample, sides[1].sample)
        self.request.say(
            f"Known pairs: {len(found.rows)}, covering {found.coverage:.1f}% of the listed sources."
        )
        return found.rows


def _describe(name: str, side: Side, say: Callable[[str], None]) -> None:
    sample, layout = side.sample, side.layout
    count, shape = len(sample.rows), " × ".join(map(str, sample.rows.shape[1:]))
    share = f" of {sample.total}" if count < sample.total else ""
    part = f", {layout.part}" if layout.part else ""
    say(f"{name.title()}: {count}{share} samples of size {shape} from {side.input.name}{part}")
    passed = [f"{column} ({reason})" for column, reason in layout.passed.items()]
    for title, entries in (("Fitted columns", layout.columns), ("Passed through", passed)):
        if entries:
            more = f" and {len(entries) - LISTED} more" if len(entries) > LISTED else ""
            say(f"  {title}: {', '.join(entries[:LISTED])}{more}")
