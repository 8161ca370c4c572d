"""A pandas DataFrame. The result has its index, its labels and, where values fit, its types."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from unpaired.formats.tables import nested, store
from unpaired.formats.tables.store import Block, Change, Store, column_of, columns_of


class Frame(Store):
    @cached_property
    def named(self) -> pd.DataFrame:
        """A view whose labels are text."""
        view = self.data.copy(deep=False)
        view.columns = [str(label) for label in view.columns]
        store.check_names(list(view), self.name)
        return view

    def blocks(self, columns: Sequence[str] | None = None) -> Iterator[Block]:
        names = [name for name in columns or self.named if name in self.named]
        first, plain = self.named.head(20)[names], dict[Any, list[str]]()
        for name, kind in first.dtypes.items():
            if isinstance(kind, np.dtype) and kind.kind in "fiu":  # Wide tables gain most.
                plain.setdefault(f"{kind.kind}{min(8, kind.itemsize)}", []).append(name)
        boxed = first.loc[:, first.dtypes == "O"].to_numpy()
        width = len(names) + max((sum(map(_size, row)) for row in boxed), default=0)
        for start in range(0, len(self.named), step := 1 + store.BLOCK_CELLS // max(1, width)):
            rows, found = self.named.iloc[start : start + step], dict[str, pa.Array]()
            for kind, alike in plain.items():
                found.update(zip(alike, columns_of(rows[alike].to_numpy(kind))))
            cells = {name: found.get(name) or _column(rows[name]) for name in names}
            if (
                rows.index.inferred_type == "string"
            ):  # It may name the rows, as a first column does.
                cells = {"__index_level_0__": column_of(list(rows.index))} | cells
            yield Block(cells, np.arange(start, start + len(rows)))

    def write(self, changes: Iterator[Change], output: None) -> pd.DataFrame:
        parts: dict[str, list[pa.Array]] = {}
        for change in changes:
            for name, column in change.new.items():
                parts.setdefault(name, []).append(column)
        kept, added = ~self.named.columns.isin(change.dropped), change.added
        old = self.named.loc[:, kept].reset_index(drop=True)
        fields = {name: parts[name] for name in parts.keys() - set(old) - set(added)}
        columns = [_series(name, own, parts.get(name, []), fields) for name, own in old.items()]
        columns += [pd.Series(np.concatenate(parts[name])) for name in added]
        result = pd.concat(columns, axis=1, ignore_index=True).set_axis(self.data.index)
        labels = self.data.columns
        result.columns = labels[kept].append(pd.Index(added)) if added else labels
        result.attrs = self.data.attrs
        return result


def _series(
    name: str, old: pd.Series, parts: list[pa.Array], fields: dict[str, list[pa.Array]]
) -> pd.Series:
    """The column `old` with the new values in `parts`, or with those of its `fields`."""
    kind, new = old.dtype, {own: one for own, one in fields.items() if own.startswith(f"{name}.")}
    if not parts and not new:
        return old
    if not parts or (kind == "O" and pa.types.is_nested(parts[0].type)):
        new = new or {name: parts}
        cells = [(cell for part in one for cell in part.to_numpy(False)) for one in new.values()]
        rows = (dict(zip(new, row)) for row in zip(*cells))
        changed = [nested.with_values(name, *pair, _like) for pair in zip(old, rows)]
        return pd.Series(changed, dtype=object)
    if isinstance(kind, pd.ArrowDtype):
        tables = [pa.table({"": part}) for part in parts]
        column = pa.concat_tables(tables, promote_options="permissive")[0]
        return pd.Series(pd.arrays.ArrowExtensionArray(column))
    values = np.concatenate([part.to_numpy(zero_copy_only=False) for part in parts])
    if isinstance(kind, pd.SparseDtype):
        return pd.Series(pd.arrays.SparseArray(values, fill_value=kind.fill_value))
    if isinstance(kind, np.dtype | pd.CategoricalDtype):
        return pd.Series(values)
    if any(pa.types.is_floating(part.type) for part in parts):
        kind = "Float32" if values.dtype == np.float32 else "Float64"
    return pd.Series(values, dtype=kind)


def _size(cell: Any) -> int:
    """About how many numbers a cell holds."""
    return len(cell) if isinstance(cell, list | tuple) else int(np.prod(getattr(cell, "shape", 1)))


def _column(series: pd.Series) -> pa.Array:
    if series.dtype != "O":
        with suppress(pa.ArrowException, TypeError):
            return pa.chunked_array(pa.array(series, from_pandas=True)).combine_chunks()
    cells = [None if cell is pd.NA else cell for cell in series.tolist()]
    return column_of([np.asarray(c).ravel() if getattr(c, "ndim", 0) else c for c in cells])


def _like(old: Any, new: Any) -> Any:
    """A vector in the kind of sequence that it came in."""
    if new is None or old is None or (np.isscalar(old) and not np.isscalar(new)):
        return old
    if isinstance(old, list | tuple):
        return type(old)(np.stack(new).tolist() if new.dtype == object else new.tolist())
    if not isinstance(new, np.ndarray):
        return new
    values = new.reshape(old.shape if np.prod(old.shape) == new.size else -1).copy()
    return old.new_tensor(values) if hasattr(old, "new_tensor") else values
