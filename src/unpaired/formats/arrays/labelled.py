"""Arrays in memory whose columns have names, and so are matched by name."""

import sys
from pathlib import Path
from typing import Any

from unpaired.core.errors import InputError
from unpaired.formats.arrays.array import Array
from unpaired.formats.arrays.blocks import as_array
from unpaired.formats.base import Rewriting
from unpaired.formats.layout import Layout


def as_pandas(data: Any) -> Any:
    """A structured array, records or a labelled xarray as pandas holds it; else `data`."""
    if hasattr(data, "indexes") and 0 < data.ndim < 3 and data.dims[-1] in data.indexes:
        return data.to_pandas()
    first = data[0] if isinstance(data, list | tuple) and data else None
    structured = getattr(getattr(data, "dtype", None), "names", None) and data.ndim == 1
    if structured or isinstance(first, dict) or hasattr(first, "_fields") or Series.claims(first):
        import pandas

        return pandas.DataFrame(data)
    return data


class Series(Array):
    """A pandas Series. Where it is one row of a model's named columns, its labels say which."""

    @classmethod
    def claims(cls, data: Any) -> bool:
        return "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].Series)

    def adopt(self, fitted: Layout) -> Layout:
        counting = list(self.data.index) == list(range(len(self.data)))
        if counting or not fitted.named or fitted.dimensions == 1:
            return super().adopt(fitted)
        row = self.data.rename(str)
        if absent := [name for name in fitted.columns if name not in row.index]:
            raise InputError(
                f"{self.name}: lacks the fitted columns {absent[:10]}. Rename its labels, or pass "
                "an array to match them by position."
            )
        self._arrays = {"array": as_array(row[fitted.columns], self.name)}
        return super().adopt(fitted).replace(columns=fitted.columns)

    def rewrite(self, rewriting: Rewriting, output: Path | None = None) -> Any:
        values = super().rewrite(rewriting, output)
        if rewriting.layout.named and rewriting.into.named:
            return type(self.data)(values, rewriting.into.columns, name=self.data.name)
        return values
