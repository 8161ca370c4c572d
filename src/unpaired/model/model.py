"""The model: what is saved, loaded and applied. Two domains are the smallest case of many."""

import shutil
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from unpaired.checks.verdict import Check, Verdict, joined
from unpaired.core.errors import InputError
from unpaired.core.files import whole
from unpaired.core.outputs import check_output
from unpaired.core.settings import listed, unknown
from unpaired.formats import Direction, Format, Layout, Sample
from unpaired.formats.columns import EMPTY, JOINER, combined, find_value
from unpaired.formats.compressed import stem
from unpaired.maps import Map
from unpaired.model import frames, store
from unpaired.model.coders import Functions
from unpaired.model.domain import Domain, Link, array_place
from unpaired.model.regions import Flags
from unpaired.model.transform import Transform
from unpaired.problem import opposite
from unpaired.spaces import Space, space_of
from unpaired.training.checkpoint import fingerprint
from unpaired.training.loop import choose_device
from unpaired.transport.plugins import OwnCost


@dataclass(repr=False, eq=False)
class Model:
    """Maps between domains: one from each of them to a centre.

    Attributes:
        links: by the name of the domain that each starts from.
        centre: the name of the domain in which they meet, or None for their barycentre.
        by: the column that gives each row's domain, or the columns that do together, if any did.
        two_sided: whether the domains were given as a `source` and a `target`, and have these
            names here.
        keeps_form: whether a table comes back as a table, rather than as an array.
        cost: the user's own cost function. It is not saved.
        checkpoints: the folders from which its fit could be resumed. Saving it removes them.
    """

    links: dict[str, Link]
    device: torch.device
    seed: int = 0
    centre: str | None = "target"
    by: str | list[str] | None = None
    two_sided: bool = True
    keeps_form: bool = False
    cost: OwnCost | None = None
    checkpoints: list[Path] = field(default_factory=list)

    @classmethod
    def read(
        cls,
        path: Path,
        device: str | torch.device = "auto",
        method: str | None = None,
        encoder: Functions = None,
        decoder: Functions = None,
    ) -> Self:
        """The model in a file, with the arguments of `unpaired.load`."""
        return cls(**store.read(path, choose_device(device), method, encoder, decoder))

    @property
    def link(self) -> Link:
        """The only link, or the first of those with the commonest method."""
        methods = [link.map.name for link in self.links.values()]
        return max(self.links.values(), key=lambda link: methods.count(link.map.name))

    @property
    def map(self) -> Map[Any]:
        return self.link.map

    @property
    def space(self) -> Space:
        return space_of(self.map)

    @property
    def method(self) -> str:
        """The method's name, such as `potential`."""
        return self.map.name

    @property
    def settings(self) -> Any:
        """The method's settings, with what the fit worked out from the data."""
        return self.map.settings

    @property
    def findings(self) -> dict[str, Any]:
        return self.link.findings

    @property
    def history(self) -> list[dict[str, Any]]:
        return self.link.history

    @property
    def names(self) -> list[str]:
        """The domains. A source and a target from two files go by the files' stems."""
        return list(self.findings.get("names", self._keys))

    @property
    def assessment(self) -> Verdict:
        """Each check, for the domain that does worst in it."""
        _ = self.map.dimensions  # Refuses a model that is not fitted.
        return joined({name: link.verdict for name, link in self.links.items()})

    @property
    def verdict(self) -> str:
        """`reliable`, `doubtful`, or `unknown` if the data could not tell or were not checked."""
        return self.assessment.answer

    @property
    def reliable(self) -> bool:
        """Whether the verdict is `reliable`."""
        return self.verdict == "reliable"

    @property
    def checks(self) -> list[Check]:
        """What the verdict rests on: each has a name, figure, threshold, answer and sentence."""
        return self.assessment.worded_checks()

    @property
    def proportions(self) -> dict[str, Any] | None:
        """If the groups were unequal: each side's `groups`, and its rows with `no_counterpart`."""
        if self.two_sided:
            return self.findings.get("proportions")
        found = {name: link.findings.get("proportions") for name, link in self.links.items()}
        return {name: own["source"] for name, own in found.items() if own} or None

    def transform(
        self,
        data: Any = None,
        *,
        source: Any = None,
        to: str | None = None,
        time: float = 1.0,
        clip: bool = False,
    ) -> Any:
        """Map rows of the domain `source` to the domain `to`, and return them in their own form.

        Args:
            data: (n, d) rows, one row of shape (d,), or whatever else the model was fitted on.
            source: the name of their domain. By default it is the source, or is read from the
                column `by`. With no `data`, this is the data.
            to: by default the target, or the centre of many domains.
            time: the fraction of the way to go.
            clip: whether to keep each column within the range that it has where it arrives.
        """
        data, source = (source, None) if data is None else (data, source)
        return self.apply(data, None, source, to, time=time, clip=clip)

    def inverse_transform(
        self,
        data: Any = None,
        *,
        target: Any = None,
        source: str | None = None,
        to: str | None = None,
        time: float = 1.0,
        clip: bool = False,
    ) -> Any:
        """Undo `transform` with the same `source` and `to`. `target` is another name for `data`."""
        data = target if data is None else data
        return self.apply(data, None, source, to, reverse=True, time=time, clip=clip)

    def flags(self, data: Any, *, source: Any = None) -> dict[str, np.ndarray]:
        """For each row of what `transform` takes: `no_counterpart`, `moved_far`, `outside_fit`."""
        self.apply(data, None, source, None, flags=(flags := Flags()))
        return flags.columns()

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file, which `unpaired.load` reads. It replaces only a model."""
        store.write(Path(path), self)
        while self.checkpoints:
            shutil.rmtree(self.checkpoints.pop(), ignore_errors=True)

    def domain(self, key: str | None) -> Domain:
        """The domain from which the link `key` starts, or else the centre."""
        return self.links[key].domains[0] if key in self.links else self.link.domains[1]

    def open(
        self,
        data: Any,
        key: str | None,
        changes: Mapping[str, Any],
        direction: Direction | None = None,
    ) -> tuple[Format, Layout]:
        """An input of the domain `key`, and the part of it that is mapped."""
        try:
            return self.domain(key).open(data, key or "input", changes, direction)
        except InputError as error:
            if not self.two_sided:
                raise
            other = opposite(key)
            try:
                self.domain(other).open(data, other, changes)
            except InputError:
                raise error from None
            hint = f"It fits the model's {other}: are the sides swapped? See --reverse."
            raise InputError(f"{error} {hint}") from None

    def ends(self, source: Any, to: Any, *, reverse: bool = False) -> tuple[str | None, str | None]:
        """The keys of the domains between which a user's `--from`, `--to` and `--reverse` map."""
        start, end = self._key(source, "--from"), self._key(to, "--to")
        if self.two_sided:
            start = start or opposite(end)
            end = end or opposite(start)
            if start == end:
                raise InputError("--from and --to name the same domain.")
        end = end or self.centre
        return (end, start) if reverse else (start, end)

    def route(
        self, start: str | None, end: str | None, *, time: float = 1.0, clip: bool = False
    ) -> Transform:
        """The way between two domains, by their keys, through the centre."""
        self.map.check_time(time)
        ways = () if start == end else ((start, False), (end, True))
        legs = [(self.links[key].map, reverse) for key, reverse in ways if key in self.links]
        title = "{}" if self.two_sided else "domain {!r}"
        names = ["centre" if key is None else title.format(key) for key in (start, end)]
        domains = self.domain(start), self.domain(end)
        return Transform(domains, names, legs, self.space, time=time, clip=clip)

    def apply(
        self,
        data: Any,
        output: Path | None,
        source: Any,
        to: Any,
        *,
        reverse: bool = False,
        detail: bool = False,
        changes: Mapping[str, Any] | None = None,
        flags: Flags | None = None,
        **how: Any,
    ) -> Any:
        """Map a whole input to one of its own kind: in memory, or to the file `output`.

        `changes` say how to read it, `flags` gathers those of its rows, and `how` is for `route`.
        """
        sources = self._sources(data, source)
        ends = [self.ends(name, to, reverse=reverse) for name in sources]
        routes = [self.route(*own, **how) for own in ends]
        flagged = any(route.start.regions for route in routes)
        if flags and not flagged:
            raise InputError(
                "--flags: rows have flags on their way from a fitted domain, under a model that "
                "was fitted with no --method, --balanced or --labels. Fit one, or leave it out."
            )
        if not (self.keeps_form or output):
            return _as_array(data, routes[0])
        start, _ = ends[0]
        direction = self._direction(routes, reverse or (self.two_sided and start == "target"))
        given, layout = self.open(data, start, changes or {}, direction)
        rewriting = routes[0].rewriting(given, layout, detail=detail)
        if flags or (flagged and given.holds_flags):
            flags = flags or Flags()
            rewriting = replace(rewriting, flags=flags.columns)
            for route in routes:
                route.flags = flags
        if len(routes) > 1:
            owners = self.owners(given)
            rewriting = replace(rewriting, move=lambda block: _each_its_own(block, owners, routes))
        if output:
            check_output(output, given.path, folder=given.writes_folder(output))
        elif given.path:
            raise InputError(f"{given.path}: read it into memory first, or use `unpaired apply`.")
        with whole(output) if output else nullcontext() as draft:
            result = given.rewrite(rewriting, draft)
        for name, route in zip(sources, routes):
            route.warn(given.name if len(routes) == 1 else f"{given.name}, domain {name}")
        return result

    def owners(self, given: Format) -> np.ndarray:
        """Each row's position among the `names`, by the column `by`."""
        wanted = [self.by] if isinstance(self.by, str) else self.by or [""]
        names = [name for name in map(given.find_column, wanted) if name is not None]
        if len(names) < len(wanted):
            absent = next(name for name in wanted if given.find_column(name) is None)
            raise InputError(
                f"{given.name}: no column {absent!r}, which gives each row's domain. Add it, or "
                "name one domain for all rows with --from NAME."
            )
        column, name = combined([given.column(name) for name in names]), JOINER.join(names)
        owners = column.positions_in(self.names)
        if len(strangers := np.flatnonzero(owners == EMPTY)):
            value = [*column.values, ""][column.codes[strangers[0]]]
            raise InputError(
                f"{given.name}, row {strangers[0]} (from 0), column {name!r}: "
                f"{unknown('domain', value, self.names)}. A new domain needs a new fit."
            )
        return owners

    def __repr__(self) -> str:
        domains = {} if self.two_sided else {"names": self.names, "centre": self.centre}
        return f"Model({listed({'method': self.method} | domains | self.map.requested.changed())})"

    @property
    def _keys(self) -> list[str]:
        return [*self.links, *([] if self.centre is None else [self.centre])]

    def _key(self, name: Any, flag: str) -> str | None:
        """The domain that a user means. Their own names win over `source` and `target`."""
        keys = dict(zip(self._keys, self._keys)) | dict(zip(self.names, self._keys))
        if name is not None and (found := find_value(name, list(keys))) is None:
            raise InputError(f"{flag}: {unknown('domain', str(name), keys)}")
        return None if name is None or found is None else keys[found]

    def _direction(self, routes: list[Transform], reverse: bool) -> Direction:
        """What an output may note of its way, so that this model can map it back."""
        ends = ({route.names[at] for route in routes} for at in (0, 1))
        start, end = (names.pop() if len(names) == 1 else "each row's domain" for names in ends)
        end = end if routes[0].time == 1 else f"{routes[0].time} of the way to the {end}"
        tensors = sorted(self.map.parts.state_dict().items())
        return Direction(fingerprint(tensors), start, end, reverse)

    def _sources(self, data: Any, source: Any) -> list[Any]:
        """The names of the domains that an input's rows may be of."""
        if source is not None or self.two_sided:
            return [source]
        if self.by is not None:
            return self.names
        if isinstance(data, str | PathLike) and stem(Path(data)) in self.names:
            return [stem(Path(data))]
        raise InputError(
            f"say which domain the input is of, with --from NAME: {', '.join(self.names)}."
        )


def _each_its_own(block: Sample, owners: np.ndarray, routes: list[Transform]) -> np.ndarray:
    """Map each row of a block along its own domain's route."""
    own = owners[block.taken]
    parts = [np.flatnonzero(own == number) for number in np.unique(own)]
    moved = np.concatenate([routes[own[rows[0]]](block.part(rows)) for rows in parts])
    return moved[np.concatenate(parts).argsort()]


def _as_array(data: Any, route: Transform) -> Any:
    """Map rows as the five classes do: to an array, or to a tensor for a tensor."""
    name, start, single, rows = route.names[0], route.start, False, data
    if start.plain:
        rows = start.coder.encode(frames.arranged(data, start.layout, name))
        single = rows.shape == (route.input_dimensions,)
    codes = start.encode(rows[None] if single else rows, name)
    result = route.end.coder.decode(route.move(codes, array_place(name)))
    route.warn(name)
    if not isinstance(result, Tensor):
        return result
    result = result[0] if single else result
    return result.to(data.device) if isinstance(data, Tensor) else result.cpu().numpy()
