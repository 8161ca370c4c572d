"""From two inputs to a model. The command, Python and the pipeline all come this way."""

import logging
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch

from unpaired.autoencoder.model import Autoencoder, size_for
from unpaired.checks import coordinates
from unpaired.checks.case import Case
from unpaired.checks.examination import examine
from unpaired.core.errors import InputError
from unpaired.fitting import choice, holding, options, pictures
from unpaired.fitting.choice import Choice
from unpaired.fitting.evaluating import case_of, doubt
from unpaired.fitting.options import DataSettings, Use
from unpaired.fitting.rows import Known, Side, read_sides
from unpaired.formats import Reading, Selection, matching, open_input
from unpaired.maps import Aligner, Map
from unpaired.model.coders import Coder, Plain
from unpaired.model.domain import Domain
from unpaired.model.estimator import Keywords
from unpaired.model.learning import draw_seed, learn, note_extents, pose
from unpaired.model.model import Model
from unpaired.model.passage import Passage
from unpaired.problem import SIDES
from unpaired.training.loop import Run, choose_device
from unpaired.transport import plugins
from unpaired.transport.costs import CostFunction

PAIRED_WORDS = 200_000  # Known pairs may name words this far down the list.
LATER_ROWS = 2000  # Of those that an alignment leaves unfitted, how many are judged.
LISTED = 50

log = logging.getLogger(__name__)


def fit(
    source: Any,
    target: Any,
    method: str | None = None,
    *,
    cost: str | CostFunction | None = None,
    pairs: Any = None,
    paired: bool = False,
    use: Use = None,
    seed: int | None = 0,
    device: str | torch.device = "auto",
    checkpoints: str | PathLike[str] | None = None,
    **settings: Any,
) -> Model:
    """Learn a map from `source` to `target`, check it, and warn unless it is reliable.

    Args:
        source, target: paths, DataFrames, arrays, tensors or sparse matrices, a sample a row.
        method: `potential`, `matching`, `flow`, `cyclegan`, `procrustes` or a baseline. By
            default it is chosen from the data, as `unpaired fit` chooses.
        cost: a cost's name, or a function from (n, d) and (m, d) tensors to (n, m) costs.
        pairs: known pairs to start from: a file, or (k, 2) row numbers.
        paired: whether row i of the source matches row i of the target.
        use: the columns, array or sheet to fit; or a pair of lists, one for each input.
        seed: fixes every random draw. None: a new one.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        checkpoints: a folder through which an interrupted fit resumes when called again.
        settings: whatever `unpaired fit --set` takes, such as `steps` or `ignore`. The methods'
            classes list their own.

    Returns:
        A model whose `transform` gives back what it is given, such as a DataFrame with its
        index and its other columns. Its `verdict` and `checks` say whether to trust it.

    Example:
        >>> import numpy as np
        >>> x, y = np.random.default_rng(0).normal(size=(2, 500, 2))
        >>> fit(x, 2 * y + 5, "linear").verdict
        'reliable'
    """
    settings |= {"cost": cost} if cost else {}
    folder = None if checkpoints is None else Path(checkpoints)
    request = Request(source, target, method, settings, Known(pairs, paired), use, seed, device)
    model = fit_inputs(replace(request, checkpoints=folder)).model
    if not model.reliable:
        warnings.warn(doubt(model.assessment), stacklevel=2)
    return model


@dataclass(frozen=True)
class Request:
    """The arguments of `fit`, and three that only its other callers need.

    Attributes:
        say: is told what is read and chosen, a line at a time.
        autoencoder: one that is already trained on these pictures.
        test_rows: for each input, the row numbers that a caller will score the model on.
    """

    source: Any
    target: Any
    method: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    known: Known = field(default_factory=Known)
    use: Use = None
    seed: int | None = 0
    device: str | torch.device = "auto"
    checkpoints: Path | None = None
    say: Callable[[str], None] = log.info
    autoencoder: Autoencoder | None = None
    test_rows: tuple[np.ndarray, np.ndarray] | None = None


@dataclass(frozen=True)
class Fitted:
    """A model, with the rows that it was fitted and checked on."""

    model: Model
    sides: list[Side]
    case: Case


def fit_inputs(request: Request) -> Fitted:
    """Read, choose, encode, fit and check."""
    keywords = Keywords.parse({"seed": request.seed, "device": request.device})
    with torch.inference_mode(False):
        return _Fit(request, draw_seed(keywords.seed), choose_device(keywords.device)).run()


class _Fit:
    def __init__(self, request: Request, seed: int, device: torch.device) -> None:
        self.request, self.seed, self.device = request, seed, device
        self.random = np.random.default_rng(seed % 2**64)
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

    def run(self) -> Fitted:
        chosen, mapping, sides = self._choose_and_read()
        for name, side in zip(SIDES, sides):
            _describe(name, side, self.request.say)
        pairs = self._locate_pairs(sides)
        coder = self._coder(sides)
        source, target = (Domain(coder, side.layout, side.input.reading) for side in sides)
        model = Model(
            mapping, (source, target), seed=self.seed, device=self.device, keeps_form=True
        )
        model.cost = self.cost
        x, y = (
            domain.encode(side.sample.rows, side.input.name, side.sample.place)
            for domain, side in zip(model.domains, sides)
        )
        self._warn_before_fitting(model, sides, x, y)

        used, spared = (None, None) if pairs is None else holding.split_pairs(pairs, self.random)
        (first, held_x), (second, held_y) = (
            self._split(mapping, sides[side], rows, None if used is None else used[:, side])
            for side, rows in enumerate((x, y))
        )
        if used is not None:
            used = np.stack([_positions(o, rows) for o, rows in zip((first, second), used.T)], 1)
        learn(
            model, pose(model, _taken(x, first), _taken(y, second), used), self.request.checkpoints
        )
        note_extents(model, x, y)
        self.request.say(f"Settings: {_settings_line(mapping)}")

        case = replace(
            case_of(model, sides, pose(model, x, y, pairs if spared is None else spared)),
            held=(held_x, held_y),
            pairs_fitted=spared is None,
            coordinates=chosen.coordinates,
            uncovered=self.uncovered,
        )
        model.assessment = examine(case)
        _warn_of_range(model, sides[0], x)
        return Fitted(model, sides, case)

    def _choose_and_read(self) -> tuple[Choice, Map[Any], list[Side]]:
        request, paired = self.request, bool(self.request.known)
        chosen = choice.by_request(request.method, self.settings, self.inputs, paired=paired)
        mapping = self._make(chosen) if chosen else None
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
            return chosen, mapping, self._read_to_align(mapping.requested.rows, sides)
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

    def _coder(self, sides: list[Side]) -> Coder:
        if not self.inputs[0].holds_pictures:
            return Plain()
        return self.request.autoencoder or pictures.pretrain(
            np.concatenate([side.sample.rows for side in sides]),
            self.data.autoencoder,
            Run(self.seed, self.device, self.request.checkpoints),
            self.seed,
            self.request.say,
        )

    def _split(
        self, mapping: Map[Any], side: Side, rows: torch.Tensor, paired: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the rows to fit, in the order to fit them, and of those held back."""
        order = np.arange(len(rows))
        if side.input.holds_words:  # A frequent word that is held back would be missed.
            return order, order[:0]
        held = holding.held_rows(mapping, len(rows), self.random)
        if isinstance(mapping, Aligner):
            if holding.sorted_by_group(rows):
                order = self.random.permutation(order)
            held[order[mapping.requested.rows :]] = True
        if paired is not None:
            held[paired] = False
        return order[~held[order]], np.flatnonzero(held)

    def _warn_before_fitting(
        self, model: Model, sides: list[Side], x: torch.Tensor, y: torch.Tensor
    ) -> None:
        if isinstance(model.map, Aligner):
            for side, rows in zip(sides, (x, y)):
                if zeros := int((~rows.any(1)).sum()):
                    log.warning("%s: %d all-zero rows are left out", side.input.name, zeros)
        elif not model.domains[0].pictures and not model.settings.standardise:
            spreads = x[:: len(x) // 2000 + 1].std(0)
            spreads = spreads[spreads > 0]
            if len(spreads) and spreads.max() > 100 * spreads.min():
                log.warning(
                    "the columns' spreads differ by a factor of %.0f, so the widest decide the "
                    "map. If their units are unrelated, add --set standardise=true",
                    spreads.max() / spreads.min(),
                )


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


def _settings_line(mapping: Map[Any]) -> str:
    values = mapping.settings.model_dump(exclude_none=True, exclude={"weights"})
    return " ".join(f"{key}={value}" for key, value in values.items())


def _taken(rows: torch.Tensor, order: np.ndarray) -> torch.Tensor:
    return rows if np.array_equal(order, np.arange(len(rows))) else rows[order]


def _positions(order: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Where each of `rows` stands in `order`."""
    sorter = order.argsort()
    return sorter[order.searchsorted(rows, sorter=sorter)]


def _warn_of_range(model: Model, side: Side, x: torch.Tensor) -> None:
    if not isinstance(model.map, Aligner) and not model.domains[0].pictures:
        passage, step = Passage(model.map, model.domains), x.numel() // 2**20 + 1
        passage.carry(x[::step], lambda row, column: side.sample.place(row * step, column))
        passage.warn(side.input.name)
