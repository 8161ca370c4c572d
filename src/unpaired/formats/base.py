"""What every kind of input can do: be surveyed, sampled, and rewritten in its own form."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from unpaired.core import console
from unpaired.core.errors import InputError
from unpaired.formats.columns import Column
from unpaired.formats.layout import Layout
from unpaired.formats.reading import Reading

SAMPLE_BYTES = 2**28  # Of one side's sample, which bounds the memory for an input of any size.
BLOCK_BYTES = 2**24  # Of the numbers in a block that is streamed, before or after it is mapped.

Place = Callable[[int, int], str]


@dataclass(frozen=True)
class Sample:
    """Finite rows of an input: (n, dimensions) numbers, or (n, size, size, channels) bytes.

    Attributes:
        taken: the rising row numbers, from 0, at which they stand among the input's `total` rows.
        place: what a message calls the number at a row and column of `rows`, such as
            `a.csv, line 7, column 'area'`.
        names: the words or the pictures' names, if the rows have any.
    """

    rows: np.ndarray
    taken: np.ndarray
    total: int
    place: Place
    names: list[str] = field(default_factory=list)

    def part(self, positions: np.ndarray) -> "Sample":
        """The rows at these rising positions."""
        place = self.place  # The whole sample must not be kept alive for it.
        return Sample(
            self.rows[positions],
            self.taken[positions],
            self.total,
            lambda row, column: place(int(positions[row]), column),
            [self.names[i] for i in positions] if self.names else [],
        )


@dataclass(frozen=True)
class Selection:
    """Which rows to read: the `leading` ones, `scattered` others at random, and those in `also`."""

    leading: int = 0
    scattered: int = 0
    seed: int = 0
    also: Sequence[int] = ()

    def of(self, total: int, row_bytes: int) -> np.ndarray:
        """Rising row numbers. Both counts shrink alike if the rows would not fit in memory.

        Of `also`, the first ones are kept that fit in a quarter of that memory, or in all
        of it and that quarter if no other rows are read.
        """
        leading = min(self.leading, total)
        scattered = min(self.scattered, total - leading)
        share = min(1.0, SAMPLE_BYTES / max(1, row_bytes * (leading + scattered)))
        leading, scattered = int(share * leading), int(share * scattered)
        others = np.random.default_rng(self.seed).choice(total - leading, scattered, replace=False)
        chosen = np.concatenate([np.arange(leading), leading + others])
        named = np.array(list(dict.fromkeys(row for row in self.also if row < total)), int)
        room = int((0.25 if len(chosen) else 1.25) * SAMPLE_BYTES) // max(1, row_bytes)
        return np.union1d(chosen, named[~np.isin(named, chosen)][:room])


@dataclass(frozen=True)
class Rewriting:
    """How to rewrite an input.

    Attributes:
        layout: the part of this input that is mapped, as `Format.adopt` gave it.
        into: the layout of the domain at which its rows arrive.
        move: from a block to its mapped rows. Numbers come back as float32 or float64.
        reconstruct: if pictures are to keep their detail, from a block to what the model makes
            of it with no map. Only the difference from that is then added to each original.
        time: the share of the way to `into` that `move` goes.
        flags: once every row has been moved, gives columns that say something of each.
    """

    layout: Layout
    into: Layout
    move: Callable[[Sample], np.ndarray]
    reconstruct: Callable[[Sample], np.ndarray] | None = None
    time: float = 1.0
    flags: Callable[[], dict[str, np.ndarray]] | None = None


@dataclass(frozen=True)
class Direction:
    """Which way an input is mapped, so that one that holds earlier results can pick among them.

    Attributes:
        model: a digest that tells this model from others.
        start, end: the domains that the rows leave and reach.
        reverse: whether the user asked for the way back.
    """

    model: str
    start: str
    end: str
    reverse: bool


class Format(ABC):
    """One input, on disk or in memory. Making one reads nothing.

    Attributes:
        noun: what messages call this kind of input, such as `a table`.
        holds_pictures: whether its rows are pictures, and its output a folder.
        holds_words: whether its rows have names and come most frequent first. Such an input is
            sampled from its start alone, whatever the selection says.
        holds_flags: whether its output has a place for them, and so gets them unasked.
        options: the fields of `Reading` that it honours.
        path: where it is, unless it is in memory.
        name: what messages call this input.
        direction: set if it was opened to be mapped.
    """

    noun: ClassVar[str]
    holds_pictures: ClassVar[bool] = False
    holds_words: ClassVar[bool] = False
    holds_flags: ClassVar[bool] = False
    options: ClassVar[tuple[str, ...]] = ()
    direction: Direction | None = None

    def __init__(self, data: Any, reading: Reading, name: str) -> None:
        self.data, self.reading = data, reading
        self.path = data if isinstance(data, Path) else None
        self.name = str(self.path or name)
        self._warned: set[str] = set()

    def warn(self, message: str, *values: object) -> None:
        """Log a warning, unless an earlier pass over this input gave the same `message`."""
        if message not in self._warned:
            self._warned.add(message)
            console.warn(message % values)

    def check_dimensions(self, found: int, fitted: Layout, hint: str = "") -> None:
        """Refuse rows of another width than a model was fitted on."""
        if found != fitted.dimensions:
            raise InputError(
                f"{self.name}: {found} dimensions, but the model takes {fitted.dimensions}.{hint}"
            )

    def column_names(self) -> list[str]:
        """The names of whatever could say something of each row, such as its class."""
        return []

    def find_column(self, name: str) -> str | None:
        """Which of `column_names` a user means: as typed, or the only one in another case."""
        names = self.column_names()
        alike = [own for own in names if own.strip().casefold() == name.strip().casefold()]
        return name if name in names else alike[0] if len(alike) == 1 else None

    def column(self, name: str) -> Column:
        """One of `column_names`, for every row."""
        raise NotImplementedError

    def writes_folder(self, output: Path) -> bool:
        """Whether `rewrite` makes a folder at `output`, rather than a file."""
        return self.holds_pictures

    @classmethod
    @abstractmethod
    def claims(cls, data: Any) -> bool:
        """Whether `data`, a `Path` that exists or an object in memory, is of this kind."""

    @abstractmethod
    def survey(self) -> Layout:
        """What a new model should fit. Whatever is ambiguous is an error or a warning here."""

    @abstractmethod
    def adopt(self, fitted: Layout) -> Layout:
        """The part of this input that stands for what a model was fitted on, in any format.

        It has the `dimensions` of `fitted`, or else the error says why not.
        """

    @abstractmethod
    def sample(self, layout: Layout, selection: Selection) -> Sample:
        """Some rows, in the input's order."""

    @abstractmethod
    def rewrite(self, rewriting: Rewriting, output: Path | None = None) -> Any:
        """Map every row, a block at a time, and keep all else as it was.

        An input on disk is written to `output`, a draft with the name that the user typed. A
        name of another kind is an error. An input in memory is returned as a new one of its type.
        """
