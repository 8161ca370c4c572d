"""The model: what is saved, loaded and applied."""

import hashlib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from unpaired.checks.verdict import Check, Verdict
from unpaired.core.errors import InputError
from unpaired.formats import Direction, Format, Journey, Layout, Reading, open_input
from unpaired.maps import Map
from unpaired.maps.pixels import PixelMap
from unpaired.model import frames, photographs, record
from unpaired.model.coders import Plain
from unpaired.model.domain import Domain, array_place
from unpaired.model.outputs import rewritten
from unpaired.model.passage import Passage
from unpaired.problem import SIDES
from unpaired.transport.costs import CostFunction


class Model:
    """A map between two domains, with its coders and what it knows of its inputs.

    Attributes:
        keeps_form: whether a table comes back as a table, rather than as an array.
        assessment: the verdict on the fit, with its checks.
        cost: the user's own cost function. It is not saved.
        home: where the user's data were, and so where the cost is given its tensors.
        findings: what the solver saw, such as the start that it kept.
        history: the training curve. It is not saved.
    """

    def __init__(
        self,
        mapping: Map[Any],
        domains: tuple[Domain, Domain],
        *,
        seed: int = 0,
        device: torch.device,
        keeps_form: bool = False,
    ) -> None:
        self.map, self.domains = mapping, domains
        self.seed, self.device, self.keeps_form = seed, device, keeps_form
        self.assessment = Verdict()
        self.cost: CostFunction | None = None
        self.home = torch.device("cpu")
        self.findings: dict[str, Any] = {}
        self.history: list[dict[str, Any]] = []

    @property
    def method(self) -> str:
        """The method's name, such as `potential`."""
        return self.map.name

    @property
    def settings(self) -> Any:
        """The method's settings, with what the fit worked out from the data."""
        return self.map.settings

    @property
    def verdict(self) -> str:
        """`reliable`, `doubtful`, or `unknown` if the data could not tell or were not checked."""
        _ = self.map.dimensions  # Refuses a model that is not fitted.
        return self.assessment.answer

    @property
    def reliable(self) -> bool:
        """Whether the verdict is `reliable`."""
        return self.verdict == "reliable"

    @property
    def checks(self) -> list[Check]:
        """What the verdict rests on: each has a name, figure, threshold, answer and sentence."""
        return list(self.assessment.checks)

    @property
    def proportions(self) -> dict[str, Any] | None:
        """If the groups were unequal: each side's `groups`, and its rows with `no_counterpart`."""
        return self.findings.get("proportions")

    def transform(self, source: Any, *, time: float = 1.0, clip: bool = False) -> Any:
        """Map to the target domain, or the fraction `time` of the way there.

        `source` is (n, d) rows or one row of shape (d,). With `clip`, the results stay within the
        range of each of the target's columns.
        """
        return self._in_memory(source, Passage(self.map, self.domains, time=time, clip=clip))

    def inverse_transform(self, target: Any, *, time: float = 1.0, clip: bool = False) -> Any:
        """Map back to the source domain, or the fraction `time` of the way there."""
        passage = Passage(self.map, self.domains, reverse=True, time=time, clip=clip)
        return self._in_memory(target, passage)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file, which `unpaired.load` reads."""
        record.write(Path(path), self)

    @property
    def digest(self) -> str:
        """A hash of the map's tensors, which tells this model from others."""
        found = hashlib.sha256()
        for _, tensor in sorted(self.map.parts.state_dict().items()):
            found.update(tensor.cpu().numpy().tobytes())
        return found.hexdigest()[:16]

    def open(
        self,
        data: Any,
        side: int,
        changes: Mapping[str, Any] | None = None,
        direction: Direction | None = None,
    ) -> tuple[Format, Layout]:
        """An input of the source (0) or the target (1), and the part of it that is mapped."""
        domain = self.domains[side]
        # What was chosen for the fit is in the layout, and may not exist in this input.
        kept = domain.reading.model_dump(exclude={"use", "ignore"})
        reading = Reading.parse(kept | dict(changes or {}), "--set")
        given = open_input(data, reading, SIDES[side], direction)
        if given.holds_pictures != domain.pictures:
            wanted = "images" if domain.pictures else "rows of numbers"
            raise InputError(f"{given.name} is {given.noun}, but the model maps {wanted}.")
        try:
            return given, given.adopt(domain.layout)
        except InputError as error:
            try:
                given.adopt(self.domains[not side].layout)
            except InputError:
                raise error from None
            raise InputError(
                f"{error} It fits the model's {SIDES[not side]}: are the sides swapped? "
                "See --reverse."
            ) from None

    def rewrite(
        self,
        data: Any,
        passage: Passage,
        output: Path | None = None,
        *,
        detail: bool = False,
        changes: Mapping[str, Any] | None = None,
    ) -> Any:
        """Map a whole input to one of its own kind: in memory, or to the file `output`."""
        start, end = SIDES[:: -1 if passage.reverse else 1]
        end = end if passage.time == 1 else f"{passage.time} of the way to {end}"
        direction = Direction(self.digest, start, end, passage.reverse)
        given, layout = self.open(data, passage.reverse, changes, direction)
        if detail and not given.holds_pictures:
            raise InputError("--detail is for images.")
        if isinstance(self.map, PixelMap):  # It keeps the detail anyway.
            journey: Journey = photographs.journey(given, layout, passage)
        else:
            reconstruct = passage.reconstruct if detail else None
            journey = Journey(layout, passage.end.layout, passage, reconstruct)
        result = rewritten(given, journey, output)
        passage.warn(given.name)
        return result

    def __repr__(self) -> str:
        return f"Model({listed({'method': self.method} | self.map.requested.changed())})"

    def _in_memory(self, data: Any, passage: Passage) -> Any:
        if self.keeps_form:
            return self.rewrite(data, passage)
        name, start = SIDES[passage.reverse], passage.start
        rows, single = data, False
        if isinstance(start.coder, Plain):
            rows = start.coder.encode(frames.arranged(data, start.layout, name))
            single = rows.shape == (self.map.dimensions[passage.reverse],)
        codes = start.encode(rows[None] if single else rows, name)
        result = passage.end.coder.decode(passage.carry(codes, array_place(name)))
        if not isinstance(result, Tensor):
            return result
        result = result[0] if single else result
        return result.to(data.device) if isinstance(data, Tensor) else result.cpu().numpy()


def listed(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={value!r}" for key, value in settings.items())
