"""Opening two inputs, choosing the method, and reading the rows that it needs."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from unpaired.autoencoder.model import size_for
from unpaired.checks import coordinates
from unpaired.core.errors import InputError
from unpaired.fitting import choice, columns, holding, options, pictures
from unpaired.fitting.choice import Choice
from unpaired.fitting.options import DataSettings
from unpaired.fitting.request import Request
from unpaired.fitting.rows import Side, read_classes, read_sides, screened
from unpaired.fitting.searching import refuse_documents
from unpaired.formats import Format, Layout, Reading, Selection, matching
from unpaired.maps import Aligner, Map
from unpaired.maps.pixels import PixelMap
from unpaired.model.domain import Domain
from unpaired.problem import SIDES
from unpaired.transport import plugins

PAIRED_WORDS = 200_000  # Known pairs may name words this far down the list.
LATER_ROWS = 2000  # Of those that an alignment leaves unfitted, how many are judged.
QUERIES, FEWEST_QUERIES = 5000, 20
LISTED = 50


class Gathering:
    """Made from a request, it holds all that a fit needs.

    Attributes:
        choice, map: the method with its reason, and its unfitted map.
        sides, pairs: the rows of each input, and the known pairs as positions among them.
            For a flow on pixels there are none: `photographs.fit` reads the pictures.
        labels, classes, attribute: the rows' classes, their names, and what the probe reads.
        queries: a sample of the source's queries.
        cost: the user's own cost function.
        uncovered: sentences on rows that were left out.
    """

    def __init__(self, request: Request, seed: int, device: torch.device) -> None:
        self.request, self.seed, self.device = request, seed, device
        self.settings, self.uncovered = dict(request.settings), list[str]()
        self.cost = cost if callable(cost := self.settings.get("cost")) else None
        if self.cost:
            self.settings["cost"] = plugins.name_of(self.cost)
        given = dict(zip((*SIDES, "queries"), (request.source, request.target, request.queries)))
        asked = request.queries is not None
        readings = options.for_each_side(
            options.take(self.settings, Reading), request.use, queries=asked
        )
        data, probed = options.take(self.settings, DataSettings), self.settings.pop("probe", None)
        if probed is not None and self.settings.setdefault("cost", "probe") != "probe":
            raise InputError("--set: probe names the attribute for --cost probe alone.")
        self.data = DataSettings.parse(data, "--set")
        aside = columns.names_in(request.labels, request.known.on, probed, request.aside)
        opened = options.open_inputs(given, readings, aside)
        self.inputs = opened[:2]
        options.refuse_idle(readings[0] | data, opened)
        self.known = request.known.numbered(self.inputs)
        # Before the rows, so that a misspelt name is not taken for a column to fit.
        labels, probed = (
            None if named is None else columns.read_each(self.inputs, named, flag)
            for named, flag in ((request.labels, "--labels"), (probed, "--set probe"))
        )
        self.choice, self.map, self.sides = self._choose_and_read()
        for name, side in zip(SIDES, self.sides):
            _describe(name, side, request.say)
        self.pairs = self._locate_pairs(self.sides) if self.sides else None
        self.labels, self.classes = read_classes(self.sides, labels, "--labels")
        self.attribute = read_classes(self.sides, probed, "--set probe")[0]
        self.queries = self._read_queries(opened[2]) if asked else None
        if self.labels:
            counts = (
                f"{(own >= 0).sum()} of the {side}'s rows" for own, side in zip(self.labels, SIDES)
            )
            request.say(f"Labels: {len(self.classes)} classes, for {' and '.join(counts)}.")

    def _choose_and_read(self) -> tuple[Choice, Map[Any], list[Side]]:
        request, paired = self.request, bool(self.request.known)
        chosen = choice.by_request(request.method, self.settings, self.inputs, paired=paired)
        if chosen is None and request.queries is not None:
            chosen = Choice("procrustes", "because queries are embeddings")
        if chosen is None and all(one.holds_pictures for one in self.inputs):
            chosen = pictures.choose(self.inputs, request)
        mapping = self._make(chosen) if chosen else None
        if chosen and isinstance(mapping, PixelMap):
            if request.labels is not None or request.balanced is False:
                raise InputError("pixels takes neither --labels nor --unbalanced. Leave it out.")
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
            if request.labels is not None:
                count = min(len(side.sample.rows) for side in sides)
                chosen = choice.with_labels(chosen, count, self.layouts[0].dimensions)
            mapping = self._make(chosen)
        if isinstance(mapping, Aligner):
            widths = self.layouts[0].dimensions, self.layouts[1].dimensions
            mapping.check_memory(widths)
            count = mapping.rows_for(widths) if all(widths) else mapping.requested.rows
            return chosen, mapping, self._read_to_align(count, sides)
        sides = sides or self._read(Selection(scattered=self.data.max_rows))
        if not self.inputs[0].holds_pictures:
            sides, self.uncovered = screened(sides, [Domain(), Domain()])
        return chosen, mapping, sides

    def _make(self, chosen: Choice) -> Map[Any]:
        words = any(one.holds_words for one in self.inputs)
        asked = self.request.method is not None and self.request.queries is None
        if chosen.method == "procrustes" and not (asked or words):
            self.settings.setdefault("orthogonal", False)
        if self.request.queries is not None and chosen.method != "procrustes":
            raise InputError(f"--queries: {chosen.method} takes none. Use --method procrustes.")
        mapping = options.make_map(chosen.method, self.settings, paired=bool(self.request.known))
        if not self.cost and ":" in (name := self.settings.get("cost", "")):
            self.cost = plugins.find(name, "--cost")
        self.request.say(f"Method: {chosen.method}, {chosen.reason}.")
        return mapping

    def _read(self, selection: Selection) -> list[Side]:
        selection = replace(selection, seed=self.seed % 2**64)
        sides = read_sides(self.inputs, self.layouts, selection, self.known)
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

    def _read_queries(self, given: Format) -> torch.Tensor:
        layout = given.adopt(self.sides[0].layout)
        refuse_documents(given, layout, self.sides)
        sample = given.sample(layout, Selection(scattered=QUERIES))
        if len(sample.rows) < FEWEST_QUERIES:
            raise InputError(
                f"--queries: {len(sample.rows)} are too few to find their centre. Give at least "
                f"{FEWEST_QUERIES}, or none."
            )
        return Domain().encode(sample.rows, given.name, sample.place)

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
        found = self.known.among(sides[0].sample, sides[1].sample)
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
    describe_layout(layout, say)


def describe_layout(layout: Layout, say: Callable[[str], None]) -> None:
    passed = [f"{column} ({reason})" for column, reason in layout.passed.items()]
    for title, entries in (("Fitted columns", layout.columns), ("Passed through", passed)):
        if entries:
            more = f" and {len(entries) - LISTED} more" if len(entries) > LISTED else ""
            say(f"  {title}: {', '.join(entries[:LISTED])}{more}")
