"""A user's two inputs, whatever their kind, as rows to fit or to evaluate on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from unpaired.core.errors import InputError
from unpaired.data import arrays, images, pairs, tables, vectors

Kind = Literal["images", "words", "array", "table"]
NOUNS = {
    "images": "an image folder",
    "words": "word vectors",
    "array": "an array",
    "table": "a table",
}
MOST_NUMBERS = 2**26  # Of one side's sample, which bounds the memory for a file of any size.


@dataclass(frozen=True)
class Sample:
    """Some of an input's `total` rows, at the rising row numbers `taken`.

    `names` are those of the rows taken (words, or file names); `columns` a table's fitted ones.
    """

    rows: np.ndarray
    taken: np.ndarray
    total: int
    names: list[str] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Selection:
    """Which rows to read: up to `count`, the leading ones or at random, and those in `also`."""

    count: int
    leading: bool = False
    seed: int = 0
    also: Sequence[int] = ()

    def of(self, total: int, width: int = 1) -> np.ndarray:
        count = min(total, self.count, max(1000, MOST_NUMBERS // width))
        random = np.random.default_rng(self.seed)
        chosen = np.arange(count) if self.leading else random.choice(total, count, replace=False)
        return np.union1d(chosen, np.array([row for row in self.also if row < total], int))


def kind_of_name(path: Path) -> Kind | None:
    if path.suffix.lower() == ".npy":
        return "array"
    if path.suffix.lower() in tables.SUFFIXES:
        return "table"
    return "words" if path.name.lower().removesuffix(".gz").endswith(vectors.SUFFIXES) else None


def kind_of(path: Path) -> Kind:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder.")
    if kind := "images" if path.is_dir() else kind_of_name(path):
        return kind
    raise InputError(
        f"{path}: not a kind of input that is known by its name. Give a folder of images, word "
        f"vectors ({', '.join(vectors.SUFFIXES)}, also .gz), a .npy array, or a table "
        f"({', '.join(tables.SUFFIXES)})."
    )


def common_kind(source: Path, target: Path) -> Kind:
    first, second = kind_of(source), kind_of(target)
    if first != second:
        raise InputError(
            f"{source} is {NOUNS[first]} but {target} is {NOUNS[second]}. Give two of one kind."
        )
    return first


def table_columns(
    source: Path, target: Path, ignore: Sequence[str], *, shared: bool
) -> tuple[list[str], list[str]]:
    """The columns to fit. With `shared` they must match by name, unless they hold vectors."""
    first, second = tables.Table(source), tables.Table(target)
    a, b = tables.shared_columns(first, second, ignore)
    lists = [
        [n for n, width in zip(c, t.widths(c)) if width > 1] for t, c in ((first, a), (second, b))
    ]
    if len(lists[0]) == len(lists[1]) == 1:  # An embedding beside its ids and other facts.
        return lists[0], lists[1]
    if shared and a != b:
        raise InputError(
            f"the columns of numbers differ: only {source} has {sorted(set(a) - set(b))}, and "
            f"only {target} has {sorted(set(b) - set(a))}. Rename them, set them aside with the "
            "setting ignore, or use the method procrustes if the sides share no coordinates."
        )
    return a, b


def read(path: Path, selection: Selection, *, columns: Sequence[str] = (), size: int = 0) -> Sample:
    """Read a selection. A table needs its `columns`, and images the `size` to bring them to."""
    kind = kind_of(path)
    if kind == "words":
        found = vectors.read(path, selection.count)
        return Sample(found.rows, np.arange(len(found.words)), len(found.words), found.words)
    if kind == "array":
        total, width = arrays.mapped(path).shape
        taken = selection.of(total, width)
        return Sample(arrays.take(path, taken), taken, total)
    if kind == "images":
        names = images.find(path)
        taken = selection.of(len(names))
        chosen = [names[row] for row in taken]
        pixels = images.read_all(path, chosen, size)
        return Sample(pixels, taken, len(names), [name.as_posix() for name in chosen])
    table = tables.Table(path)
    total = sum(len(block.cells) for block in table.blocks())
    taken, parts, start = selection.of(total, 2 * sum(table.widths(columns))), [], 0
    for block in table.blocks():
        inside = taken[(taken >= start) & (taken < start + len(block.cells))]
        parts.append(table.values(block, columns)[inside - start])
        start += len(block.cells)
    return Sample(np.concatenate(parts), taken, total, columns=list(columns))


def paired_rows(path: Path | None, side: int) -> list[int]:
    """The row numbers that a file of pairs names on one side, so that they can be read."""
    entries = pairs.read_entries(path) if path else []
    return [int(entry[side]) for entry in entries if entry[side].isdecimal()]


def read_pairs(path: Path, source: Sample, target: Sample) -> pairs.Pairs:
    """Known pairs, as positions in the two samples."""
    entries = pairs.read_entries(path)
    if source.names:
        return pairs.of_words(entries, source.names, target.names)
    found = pairs.of_rows(entries, (source.total, target.total), path)
    places = [
        np.searchsorted(side.taken, rows) for side, rows in zip((source, target), found.rows.T)
    ]
    return pairs.Pairs(np.stack(places, axis=1), found.coverage)
