"""AnnData as an input: which matrix and genes are fitted, and the result under a new key."""

import logging
import sys
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from unpaired.core.errors import InputError
from unpaired.core.settings import unknown
from unpaired.formats.annotated import components, genes, results, stores, tenx
from unpaired.formats.annotated.genes import Naming
from unpaired.formats.arrays import Array, blocks, numbers
from unpaired.formats.base import Rewriting
from unpaired.formats.columns import Column
from unpaired.formats.layout import Layout

MOST_HELD_BYTES = 2**31  # Of a dense result in memory.
KEPT_LOADINGS = 50  # The heaviest ones are enough to know a PCA again.

log = logging.getLogger(__name__)


class Annotated(Array):
    """Rows are cells. `X`, a layer or an `obsm` key is fitted, and columns are matched by name."""

    noun = "an AnnData object"
    holds_flags = True
    options = ("use", "missing")
    _resumed = False  # Whether an earlier result stands in for the fitted matrix.

    @classmethod
    def claims(cls, data: Any) -> bool:
        if isinstance(data, Path):
            h5ad = data.suffix.lower() == ".h5ad" and data.is_file()
            return h5ad or stores.is_zarr(data) or bool(tenx.find(data))
        return "anndata" in sys.modules and isinstance(data, sys.modules["anndata"].AnnData)

    def writes_folder(self, output: Path) -> bool:
        return stores.is_zarr(self.path)

    def column_names(self) -> list[str]:
        return [*map(str, self._obs.columns), self._obs.index.name or "obs_names"]

    def column(self, name: str) -> Column:
        return Column.of(self._obs.get(name, self._obs.index).tolist())

    def survey(self) -> Layout:
        return self._layout(None)

    def adopt(self, fitted: Layout) -> Layout:
        layout = self._layout(fitted)
        self.check_dimensions(layout.dimensions, fitted, " Pick another matrix with --use.")
        if components.differ(fitted.loadings, self._loadings(layout)):
            raise InputError(
                f"{self.name}: by its loadings in varm, obsm[{layout.part!r}] comes from another "
                "PCA than the fitted one. Project the cells on the fitted components, as "
                "scanpy.tl.ingest does, and delete their own loadings from varm."
            )
        return layout

    def rewrite(self, rewriting: Rewriting, output: Path | None = None) -> Any:
        layout, into, part = rewriting.layout, rewriting.into, str(rewriting.layout.part)
        matrix, frame = self._array(part), self._frame(part)
        # Columns stay in their places only if the other domain has the same ones.
        alike = layout.dimensions == into.dimensions and into.columns in ([], layout.columns)
        places = self._columns(layout) if alike else None
        group = "obsm" if places is None else self._store.groups[part]
        shape = (matrix.shape[0], into.dimensions) if places is None else matrix.shape
        dtype = numbers.working(matrix.dtype.name)
        size = shape[0] * shape[1] * dtype.itemsize
        if not output and group == "layers" and size > MOST_HELD_BYTES:
            raise InputError(
                f"{self.name}: mapped genes are dense, and {shape[0]} × {shape[1]} of them "
                "take too much memory. Fit on components, such as use='X_pca', or save the "
                "cells as .h5ad and use `unpaired apply`."
            )
        key = results.SUFFIX if (group, part) == ("layers", "X") else f"{part}_{results.SUFFIX}"
        key = part if self._resumed else key
        while key in self._store.groups:
            key += results.AGAIN
        if frame is not None:  # Text takes more room in HDF5 than in memory.
            size += 4 * frame.memory_usage(deep=True).sum()
        with self._store.copy(output, size + 8 * shape[0]) as root:
            if frame is None:
                result = stores.create(root, group, key, shape, dtype)
            else:
                result = np.empty(shape, dtype)
            for rows, block in self._moved(rewriting):
                if places is not None:  # Columns that were not fitted are copied.
                    whole = blocks.read(matrix, rows).astype(dtype)
                    whole[:, places] = block
                    block = whole
                result[rows[0] : rows[-1] + 1] = block
            if frame is not None:
                stores.put(root, group, key, _framed(result, frame, places, into))
            for name, column in rewriting.flags().items() if rewriting.flags else ():
                stores.put_column(root, f"{results.SUFFIX}_{name}", column)
            if self.direction:
                results.record(self._store, root, part, key, self.direction)
        if output:
            log.info("The mapped rows are in %s[%r].", group, key)
        return None if output else root

    def namings(self, part: str | None) -> list[Naming]:
        """The ways to name a matrix's columns. An array in `obsm` has none."""
        if self._holds_genes(part):
            return self._genes
        if (frame := self._frame(part)) is None:
            return []
        return [Naming(list(map(str, _numeric(frame))), f"obsm[{part!r}]", "columns")]

    def check_one_pca(self, own: Layout, other: "Annotated", theirs: Layout) -> None:
        """Refuse components that the loadings, or else the rows, show to be unrelated."""
        if own.loadings and theirs.loadings:
            separate = components.differ(own.loadings, other._loadings(theirs))
            evidence = "their loadings in varm differ; delete any that are out of date"
        else:
            named = all("pca" in str(layout.part).lower() for layout in (own, theirs))
            separate = named and components.are_separate(self._rows(own), other._rows(theirs))
            evidence = "each is exactly centred and uncorrelated"
        if separate:
            raise InputError(
                f"{self.name} and {other.name} each have a PCA of their own in obsm[{own.part!r}] "
                f"({evidence}), so the components are not the same coordinates. Make one PCA of "
                "all the cells, with anndata.concat and scanpy.pp.pca, or fit the genes with "
                "--use X. For two assays, use --method procrustes."
            )

    @cached_property
    def _store(self) -> stores.Store:
        return stores.Store(self.data)

    @cached_property
    def _obs(self) -> Any:
        return stores.load(self._store.node("obs"))

    @cached_property
    def _genes(self) -> list[Naming]:
        return genes.namings(stores.load(self._store.node("var")))

    def _holds_genes(self, part: str | None) -> bool:
        return self._store.groups[str(part)] == "layers"

    def _frame(self, part: str | None) -> Any:
        return matrix if hasattr(matrix := self._store.matrix(str(part)), "iloc") else None

    def _array(self, part: str | None) -> Any:
        if (frame := self._frame(part)) is None:
            return self._store.matrix(str(part))
        return blocks.as_array(_numeric(frame).to_numpy(na_value=np.nan), self.name)

    def _rows(self, layout: Layout) -> Any:
        return self._array(layout.part)  # Cells are rows, even if the other input is transposed.

    def _choose(self, fitted: Layout | None) -> Layout:
        use, keys = self.reading.use, list(self._store.groups)
        if len(use) > 1:
            raise InputError(f"{self.name}: --use names {len(use)} matrices, but one is fitted.")
        usual = "X" if "X" in keys or len(keys) != 1 else keys[0]
        part = asked = use[0] if use else (fitted and fitted.part) or usual
        if self.direction and not use:
            part = results.starting_key(self._store, asked, self.direction, self.name)
        self._resumed = part != asked
        if part not in keys:
            raise InputError(f"{self.name}: --use: {unknown('matrix', part, keys)}.")
        if part in self._store.node("layers") and part in self._store.node("obsm"):
            raise InputError(f"{self.name}: {part!r} is in both layers and obsm. Rename one.")
        if not (namings := self.namings(part)):
            return Layout(part=part)
        columns = fitted.columns if fitted and fitted.named else genes.ranked(namings)[0].names
        return Layout(part=part, columns=columns)

    def _columns(self, layout: Layout) -> np.ndarray | None:
        if not (wanted := set(layout.columns)):
            return None
        naming = max(self.namings(layout.part), key=lambda one: len(wanted & set(one.names)))
        return naming.positions(layout.columns, self.name)

    def _layout(self, fitted: Layout | None) -> Layout:
        layout = super()._layout(fitted)
        matrix, columns = self._rows(layout), self._columns(layout)
        if not self._holds_genes(layout.part):
            heaviest = sorted(self._loadings(layout).items(), key=lambda pair: -abs(pair[1]))
            return layout.replace(loadings=dict(heaviest[:KEPT_LOADINGS]))
        some = blocks.read(matrix, np.arange(min(100, matrix.shape[0])), columns)
        if some.min() >= 0 and some.max() > 1 and not (some % 1).any():
            others = "".join(f" Or add --use {key}." for key in list(self._store.node("obsm"))[:1])
            raise InputError(
                f"{self._label(layout)}: holds raw counts, in which a cell's depth and a few genes "
                "outweigh all else. Normalise them and take logarithms, as scanpy's "
                f"normalize_total and log1p do.{others}"
            )
        return layout

    def _loadings(self, layout: Layout) -> dict[str, float]:
        """Under each name of each gene, the sum of its loadings on the fitted components."""
        bare, varm = str(layout.part).lower().removeprefix("x_"), self._store.node("varm")
        usual = {f"x_{bare}", bare, f"{bare}_loadings", "pcs" if bare == "pca" else bare}
        keys = [key for key in varm if key.lower() in usual]
        if not keys or self._holds_genes(layout.part):
            return {}
        matrix = blocks.as_array(stores.load(varm[keys[0]]), self.name)
        values = blocks.read(matrix, np.arange(matrix.shape[0]))[:, : layout.dimensions]
        sums = np.nansum(values, 1, float).tolist()
        return dict(pair for one in genes.ranked(self._genes) for pair in zip(one.names, sums))

    def _label(self, layout: Layout) -> str:
        return f"{self.name}, {layout.part}"

    def _place(self, layout: Layout, row: int, column: int) -> str:
        noun = "gene" if self._holds_genes(layout.part) else "column"
        which = repr(layout.columns[column]) if layout.columns else column
        return f"{self._label(layout)}, cell {row} (from 0), {noun} {which}"


def _numeric(frame: Any) -> Any:
    return frame.select_dtypes(["number", "bool"])


def _framed(values: np.ndarray, frame: Any, places: np.ndarray | None, into: Layout) -> Any:
    """The result for a DataFrame in `obsm`: under its own names, or else the other domain's."""
    if places is None:
        return type(frame)(values, frame.index, into.columns) if into.named else values
    result = frame.copy()
    result[_numeric(frame).columns[places]] = values[:, places]
    return result
