"""AnnData, as an `.h5ad` file or in memory. The result goes under a new key."""

import logging
import shutil
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from unpaired.core.errors import InputError
from unpaired.core.settings import unknown
from unpaired.formats import base
from unpaired.formats.arrays import Array, numbers
from unpaired.formats.arrays.held import Held
from unpaired.formats.base import Format, Journey, Sample
from unpaired.formats.columns import Column
from unpaired.formats.layout import Layout

SUFFIX = "unpaired"
MOST_HELD_BYTES = 2**31  # Of a dense result in memory.
FEWEST_GENES = 10

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Matrix(Held):
    """A matrix on disk or in memory, dense or sparse, of which some `columns` are read."""

    columns: np.ndarray | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        whole = tuple(self.data.shape)
        return whole if self.columns is None else (whole[0], len(self.columns))

    def read(self, groups: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        span = max(1, base.BLOCK_BYTES // (8 * self.data.shape[1]))
        for rows in groups:
            parts = []
            for near in np.split(rows, np.flatnonzero(np.diff(rows // span)) + 1):
                part = self.data[int(near[0]) : int(near[-1]) + 1][near - near[0]]
                part = part if self.columns is None else part[:, self.columns]
                parts.append(part.toarray() if hasattr(part, "toarray") else np.asarray(part))
            yield np.concatenate(parts)


class Annotated(Array):
    """Rows are cells. `X`, a layer or an `obsm` key is fitted, and genes are matched by name."""

    noun = "an AnnData object"
    options = ("use", "missing")

    @classmethod
    def claims(cls, data: Any) -> bool:
        if isinstance(data, Path):
            return data.suffix.lower() == ".h5ad" and data.is_file()
        return "anndata" in sys.modules and isinstance(data, sys.modules["anndata"].AnnData)

    def column_names(self) -> list[str]:
        return [*map(str, self._cells.columns), self._cells.index.name or "obs_names"]

    def column(self, name: str) -> Column:
        cells = self._cells
        return Column.of((cells[name] if name in cells.columns else cells.index).tolist())

    def survey(self) -> Layout:
        return self._checked_layout(None)

    def adopt(self, fitted: Layout) -> Layout:
        layout = self._checked_layout(fitted)
        self.check_dimensions(layout.dimensions, fitted, " Pick another matrix with --use.")
        return layout

    def rewrite(self, journey: Journey, output: Path | None = None) -> Any:
        layout, into = journey.layout, journey.into
        matrix, part = self._matrices[layout.part or "X"], layout.part or "X"
        # Genes stay genes only if the other domain has the same ones.
        alike = layout.dimensions == into.dimensions and into.columns in ([], layout.columns)
        group = "layers" if layout.columns and alike else "obsm"
        key = SUFFIX if (group, part) == ("layers", "X") else f"{part}_{SUFFIX}"
        while key in self._matrices:
            key += "_again"
        shape = matrix.shape if group == "layers" else (matrix.shape[0], into.dimensions)
        dtype = numbers.working(matrix.number_type)

        def fill(result: Any) -> None:
            for rows, block in self._moved(journey, dtype.name):
                if group == "layers":  # Genes that were not fitted are copied.
                    whole = next(matrix.read([rows])).astype(dtype)
                    whole[:, self._positions(layout.columns)] = block
                    block = whole
                result[rows[0] : rows[-1] + 1] = block

        if output is None:
            if np.prod(shape) * dtype.itemsize > MOST_HELD_BYTES and group == "layers":
                raise InputError(
                    f"{self.name}: mapped genes are dense, and {shape[0]} × {shape[1]} of them "
                    "take too much memory. Fit on components, such as use='X_pca', or save the "
                    "cells as .h5ad and use `unpaired apply`."
                )
            fill(values := np.empty(shape, dtype))
            copy = self.data.to_memory(copy=True)
            getattr(copy, group)[key] = values
            return copy
        if output.suffix.lower() != ".h5ad":
            raise InputError(f"{output.name}: the output is AnnData, so end it in .h5ad.")
        import h5py

        shutil.copyfile(self.data, output)
        with h5py.File(output, "r+") as file:
            parent = file.require_group(group)
            parent.attrs.update({"encoding-type": "dict", "encoding-version": "0.1.0"})
            fill(dataset := parent.create_dataset(key, shape, dtype))
            dataset.attrs.update({"encoding-type": "array", "encoding-version": "0.2.0"})
        log.info("The mapped rows are in %s[%r].", group, key)
        return None

    @cached_property
    def _file(self) -> Any:
        import h5py

        try:
            file = h5py.File(self.data)
            if file.attrs.get("encoding-type") == "anndata":
                return file
            cause = "it may be from before anndata 0.8"
        except OSError as error:
            cause = str(error)
        raise InputError(
            f"{self.name}: cannot be read as AnnData ({cause}). Save it again with write_h5ad."
        )

    def _element(self, name: str) -> Any:
        from anndata.io import read_elem

        return read_elem(self._file[name]) if self.path else getattr(self.data, name)

    @cached_property
    def _cells(self) -> Any:
        return self._element("obs")

    @cached_property
    def _genes(self) -> list[str]:
        return list(map(str, self._element("var").index))

    def _group(self, name: str) -> Any:
        return self._file.get(name, {}) if self.path else getattr(self.data, name)

    @cached_property
    def _matrices(self) -> "_Matrices":
        x = self._file.get("X") if self.path else self.data.X
        own = {} if x is None or getattr(x, "shape", ()) is None else {"X": x}
        return _Matrices({**self._group("layers"), **self._group("obsm"), **own})

    def _positions(self, genes: Sequence[str]) -> np.ndarray:
        places = {gene: place for place, gene in enumerate(self._genes)}
        if absent := [gene for gene in genes if gene not in places]:
            raise InputError(
                f"{self.name}: lacks {len(absent)} of the {len(genes)} fitted genes, such as "
                f"{absent[0]!r}. Fit again on the genes that it has."
            )
        return np.array([places[gene] for gene in genes])

    def _choose(self, fitted: Layout | None) -> Layout:
        use, names = self.reading.use, list(self._matrices)
        if len(use) > 1:
            raise InputError(f"{self.name}: --use names {len(use)} matrices, but one is fitted.")
        usual = "X" if "X" in names or len(names) != 1 else names[0]
        part = use[0] if use else fitted.part if fitted and fitted.part else usual
        if part not in names:
            raise InputError(f"{self.name}: --use: {unknown('matrix', part, names)}.")
        if part in self._group("obsm"):
            return Layout(part=part)
        genes = fitted.columns if fitted and fitted.named else self._genes
        repeated = {gene for gene, count in Counter(self._genes).items() if count > 1}
        for gene in filter(repeated.__contains__, genes):
            raise InputError(
                f"{self.name}: two genes are called {gene!r}. Call var_names_make_unique() first."
            )
        return Layout(part=part, columns=genes)

    def _array(self, part: str | None) -> Matrix:
        return self._matrices[part or "X"]

    def _rows(self, layout: Layout) -> Held:
        matrix = self._array(layout.part)
        return (
            replace(matrix, columns=self._positions(layout.columns)) if layout.columns else matrix
        )

    def _checked_layout(self, fitted: Layout | None) -> Layout:
        layout = self._layout(fitted)
        rows = self._rows(layout)
        some = next(rows.read([np.arange(min(100, rows.shape[0]))]))
        if layout.columns and some.min() >= 0 and some.max() > 1 and not (some % 1).any():
            embeddings = "".join(f" Or add --use {key}." for key in list(self._group("obsm"))[:1])
            raise InputError(
                f"{self._label(layout)}: holds raw counts, in which a cell's depth and a few genes "
                "outweigh all else. Normalise them and take logarithms, as scanpy's "
                f"normalize_total and log1p do.{embeddings}"
            )
        return layout

    def _label(self, layout: Layout) -> str:
        return f"{self.name}, {layout.part}"

    def _sample(self, layout: Layout, rows: np.ndarray, taken: np.ndarray, total: int) -> Sample:
        def place(row: int, column: int) -> str:
            which = f"gene {layout.columns[column]!r}" if layout.columns else f"column {column}"
            return f"{self._label(layout)}, cell {taken[row]} (from 0), {which}"

        return Sample(rows, taken, total, place)


class _Matrices(dict[str, Any]):
    """Matrices by their keys, each made ready for reading rows when it is first asked for."""

    def __getitem__(self, key: str) -> Matrix:
        from anndata.io import read_elem, sparse_dataset

        data = super().__getitem__(key)
        if isinstance(data, Matrix):
            return data
        if "h5py" in type(data).__module__ and not hasattr(data, "dtype"):
            by_rows = data.attrs.get("encoding-type") == "csr_matrix"
            data = sparse_dataset(data) if by_rows else read_elem(data)
        data = data.to_numpy() if hasattr(data, "to_numpy") else data
        self[key] = matrix = Matrix(data.tocsr() if hasattr(data, "tocsr") else data)
        return matrix


def agree_on_genes(source: Format, target: Format) -> tuple[Layout, Layout]:
    """Two layouts with the genes that both have, where both name theirs."""
    first, second = source.survey(), target.survey()
    if not (first.named and second.named) or first.columns == second.columns:
        return first, second
    others = set(second.columns)
    common = [gene for gene in first.columns if gene in others]
    counts = f"{source.name} has {first.dimensions} genes and {target.name} {second.dimensions}"
    if len(common) < min(FEWEST_GENES, first.dimensions, second.dimensions):
        raise InputError(
            f"{counts}, but only {len(common)} have the same name ({first.columns[0]!r} and "
            f"{second.columns[0]!r} come first). Name them alike or, if they are two assays, use "
            "--method procrustes."
        )
    if len(common) < max(first.dimensions, second.dimensions):
        log.warning("%s. The %d that they share are fitted", counts, len(common))
    shared = Layout(dimensions=len(common), columns=common)
    return source.adopt(shared), target.adopt(shared)
