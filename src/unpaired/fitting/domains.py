"""Reading many domains: from an input each, or from one input and a column that names them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from unpaired.core.errors import InputError
from unpaired.core.limits import MOST_DOMAINS
from unpaired.fitting import columns
from unpaired.fitting.rows import Side, screened
from unpaired.formats import Format, Layout, Sample, Selection, base
from unpaired.formats.columns import EMPTY, Column
from unpaired.formats.compressed import stem
from unpaired.formats.sampled import Sampled
from unpaired.model.domain import Domain


@dataclass(frozen=True)
class Member:
    """One domain's rows, with their labels if any domain has some."""

    rows: Sampled
    labels: Column | None

    def __len__(self) -> int:
        return len(self.sample.rows)

    @property
    def sample(self) -> Sample:
        return self.rows.data

    def screened(self) -> Self:
        """Without the few rows that lie far from all others, which would drag the centre along."""
        side = Side(self.rows, self.rows.layout, self.sample)
        sample = screened([side], [Domain()])[0][0].sample
        return self.keeping(np.isin(self.sample.taken, sample.taken))

    def keeping(self, kept: np.ndarray) -> Self:
        """With only the rows where `kept` is true."""
        sample = self.sample.part(np.flatnonzero(kept))
        labels = self.labels and Column(self.labels.codes[kept], self.labels.values)
        return type(self)(Sampled(self.rows, self.rows.layout, sample, self.rows.name), labels)

    def moved(self, rows: np.ndarray, labels: Column | None, name: str) -> Self:
        """Other rows in this one's coordinates."""
        sample = Sample(rows, np.arange(len(rows)), len(rows), f"{name}, at [{{}}, {{}}]".format)
        return type(self)(Sampled(self.rows, self.rows.layout, sample, name), labels)


Keep = Callable[[Sample], np.ndarray] | None  # Says which rows of a domain to take.


def kept(members: dict[str, Member], keep: Keep) -> dict[str, Member]:
    if keep is None:
        return members
    return {name: m.keeping(rows) for name, m in members.items() if (rows := keep(m.sample)).any()}


def named(given: Any) -> dict[str, Any]:
    """Inputs by their domains' names: as given, or else the stems of their paths."""
    if isinstance(given, Mapping):
        return {str(name): data for name, data in given.items()}
    paths = [Path(data) for data in given if isinstance(data, str | PathLike)]
    if len(paths) < len(given):
        raise InputError("name the domains: give a dict from each name to its rows.")
    names = [stem(path) for path in paths]
    for name in names:
        if names.count(name) > 1:
            raise InputError(
                f"two inputs are called {name!r}, and a domain is named by its file. Rename one."
            )
    return dict(zip(names, paths))


def refuse_pictures(inputs: Sequence[Format]) -> None:
    for one in inputs:
        if one.holds_pictures:
            raise InputError(f"{one.name}: pictures go between two domains only. Fit each pair.")


def read_inputs(
    inputs: Mapping[str, Format], layouts: Sequence[Layout], selection: Selection, labels: Any
) -> dict[str, Member]:
    """A domain for each input."""
    found = columns.read_each(list(inputs.values()), labels, "--labels")
    members = {}
    for (name, one), layout, column in zip(inputs.items(), layouts, found):
        sample = one.sample(layout, selection)
        cells = None if labels is None else columns.at(column, one, sample, "--labels")
        members[name] = Member(Sampled(one, layout, sample, one.name), cells)
    return members


def read_by(
    one: Format, layout: Layout, by: str, most: int, seed: int, labels: Any
) -> dict[str, Member]:
    """A domain for each value of the column `by`, with up to `most` of its rows."""
    column = columns.read(one, by, "--by")
    for row in np.flatnonzero(column.codes == EMPTY)[:1]:
        raise InputError(f"{one.name}, row {row} (from 0): column {by!r} names no domain. Fill it.")
    if len(column.values) > MOST_DOMAINS:
        raise InputError(
            f"--by: column {by!r} has {len(column.values)} different values, over the limit of "
            f"{MOST_DOMAINS} domains. Name a column of batches or conditions."
        )
    # Each domain's rows are numbered at random, so that any cut keeps the same number of each.
    order = np.random.default_rng(seed % 2**64).permutation(len(column.codes))
    order = order[column.codes[order].argsort(stable=True)]
    ranks = np.arange(len(order)) - column.codes[order].searchsorted(column.codes[order])
    wanted = order[ranks.argsort(stable=True)][: (ranks < most).sum()]
    room = base.SAMPLE_BYTES // (4 * layout.dimensions)
    sample = one.sample(layout, Selection(also=wanted[:room].tolist()))
    (known,) = columns.read_each([one], labels, "--labels")
    members = {}
    for code, name in enumerate(column.values):
        part = sample.part(np.flatnonzero(column.codes[sample.taken] == code))
        if not len(part.rows):
            raise InputError(f"{one.name}: every row of the domain {name!r} has a missing value.")
        cells = None if known is None else columns.at(known, one, part, "--labels")
        members[name] = Member(Sampled(one, layout, part, f"{one.name}, domain {name}"), cells)
    return members


def pooled_labels(members: Sequence[Member], rows: np.ndarray) -> Column | None:
    """The labels of some of all these domains' rows, taken one after another."""
    found = [member.labels for member in members if member.labels is not None]
    if not found:
        return None
    values = sorted({value for column in found for value in column.values})
    return Column(np.concatenate([column.positions_in(values) for column in found])[rows], values)


def labels_for(source: Member, target: Member) -> tuple[Column, Column] | None:
    """Both domains' labels, unless neither has any."""
    if source.labels is None or target.labels is None:
        return None
    both = source.labels, target.labels
    return both if len(columns.class_names(both)) > 1 else None


def in_own_numbers(found: dict[str, Any], member: Member) -> dict[str, Any]:
    """A spoke's proportions, with the source's rows numbered as in their input."""
    taken, source = member.sample.taken, found["source"]
    groups = [g | {"first_rows": taken[g["first_rows"]].tolist()} for g in source["groups"]]
    return {"groups": groups, "no_counterpart": taken[source["no_counterpart"]].tolist()}
