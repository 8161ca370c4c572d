"""A pandas DataFrame. The result has its index, its labels and, where values fit, its types."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from unpaired.formats.tables import nested
from unpaired.formats.tables.store import (
    BLOCK_CELLS,
    Block,
    Change,
    Store,
    check_names,
    column_of,
    columns_of,
)

INDEX = "__index_level_0__"  # Under this name, an index of text shows among the columns.


class Frame(Store):
    @cached_property
    def positions(self) -> dict[str, int]:
        names = [str(label) for label in self.data.columns]
        check_names(names, self.name)
        return {name: at for at, name in enumerate(names)}

    @cached_property
    def kinds(self) -> dict[str, Any]:
        return dict(zip(self.positions, self.data.dtypes))

    @cached_property
    def hidden(self) -> set[str]:
        return {INDEX}

    def declared(self) -> dict[str, str]:
        categories = [n for n, kind in self.kinds.items() if isinstance(kind, pd.CategoricalDtype)]
        return dict.fromkeys(categories, "categories")

    def blocks(self, columns: Sequence[str] | None = None) -> Iterator[Block]:
        names = [name for name in columns or self.positions if name in self.positions]
        plain: dict[Any, list[str]] = {}
        for name in names:
            if isinstance(kind := self.kinds[name], np.dtype) and kind.kind in "fiu":
                plain.setdefault(kind, []).append(name)
        boxed = self.data.iloc[:20, [self.positions[n] for n in names if self.kinds[n] == "O"]]
        cells = len(names) + sum(
            max(map(_size, boxed.iloc[:, at]), default=0) for at in range(boxed.shape[1])
        )
        step = max(1, BLOCK_CELLS // max(1, cells))
        for start in range(0, len(self.data), step):
            rows = self.data.iloc[start : start + step]
            found: dict[str, Any] = {}
            for kind, alike in plain.items():
                matrix = rows.iloc[:, [self.positions[name] for name in alike]]
                found |= dict(
                    zip(alike, columns_of(matrix.to_numpy(f"{kind.kind}{min(8, kind.itemsize)}")))
                )
            found = {
                n: found[n] if n in found else _column(rows.iloc[:, self.positions[n]])
                for n in names
            }
            if rows.index.inferred_type == "string":
                found = {INDEX: column_of(list(rows.index))} | found
            yield Block(pa.table(found), np.arange(start, start + len(rows)))

    def write(self, changes: Iterator[Change], output: None) -> pd.DataFrame:
        parts: dict[str, list[pa.Array]] = {}
        for change in changes:
            for name, column in change.new.items():
                parts.setdefault(name, []).append(column)
        dropped, added, old = set(change.dropped), change.added, self.data.reset_index(drop=True)
        kept = [name for name in self.positions if name not in dropped]
        fields = {name: parts[name] for name in parts.keys() - self.positions - set(added)}
        columns = [
            _series(name, old.iloc[:, self.positions[name]], parts.get(name, []), fields)
            for name in kept
        ]
        columns += [pd.Series(np.concatenate(parts[name])) for name in added]
        result = pd.concat(columns, axis=1, ignore_index=True).set_axis(self.data.index)
        labels = self.data.columns[[self.positions[name] for name in kept]]
        result.columns = labels.append(pd.Index(added)) if added else self.data.columns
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
    if isinstance(kind, np.dtype | pd.CategoricalDtype):
        return pd.Series(values)
    if isinstance(kind, pd.SparseDtype):
        return pd.Series(pd.arrays.SparseArray(values, fill_value=kind.fill_value))
    if all(part.type == parts[0].type and not pa.types.is_floating(part.type) for part in parts):
        return pd.Series(values, dtype=kind)
    return pd.Series(values, dtype="Float32" if values.dtype == np.float32 else "Float64")


def _size(cell: Any) -> int:
    """About how many numbers a cell holds."""
    return len(cell) if isinstance(cell, list | tuple) else int(np.prod(getattr(cell, "shape", 1)))


def _column(series: pd.Series) -> Any:
    if series.dtype != "O":
        try:
            return pa.array(series, from_pandas=True)
        except (pa.ArrowException, TypeError):
            pass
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
