"""DataFrames for the methods' classes, which fit every column and match them by name."""

from typing import Any

import numpy as np

from unpaired.core.errors import InputError
from unpaired.formats import Layout


def names_of(data: Any, name: str) -> list[str]:
    """A DataFrame's columns, or a Series' labels. Labels that only count up are no names."""
    labels = getattr(data, "columns", data.index if hasattr(data, "iloc") else ())
    names = [str(label) for label in labels]
    if len(set(names)) < len(names):
        twice = next(label for label in names if names.count(label) > 1)
        raise InputError(f"{name}: two columns are called {twice!r}. Rename one.")
    return [] if names == list(map(str, range(len(names)))) else names


def layouts_of(source: Any, target: Any, *, shared: bool) -> tuple[Layout, Layout]:
    """The columns to fit, in the source's order if both sides have the same ones."""
    a, b = names_of(source, "source"), names_of(target, "target")
    numbered = [list(map(str, range(len(a or b))))]
    if set(a) == set(b):
        b = a
    elif sorted(a or b) == sorted(*numbered) and not (a and b):
        a = b = numbered[0]  # The same numbers, on one side in another order.
    elif a and b and shared:
        raise InputError(
            f"the columns differ: only the source has {sorted(set(a) - set(b))[:10]}, and only the "
            f"target has {sorted(set(b) - set(a))[:10]}. Rename them, or pass arrays to match them "
            "by position."
        )
    return Layout(dimensions=len(a), columns=a), Layout(dimensions=len(b), columns=b)


def arranged(data: Any, layout: Layout, name: str) -> Any:
    """A DataFrame's numbers in the order of the fitted columns. Other data is left as it is."""
    if not hasattr(data, "iloc"):
        return data
    if layout.named and (names := names_of(data, name)):
        places = {label: place for place, label in enumerate(names)}
        if missing := [column for column in layout.columns if column not in places]:
            raise InputError(
                f"{name}: lacks the fitted columns {missing[:10]}. Rename its columns, or pass an "
                "array to match them by position."
            )
        data = data.take([places[column] for column in layout.columns], axis=data.ndim - 1)
    if (values := np.asarray(data)).dtype != object:
        return values
    try:
        return data.to_numpy(float, na_value=np.nan)  # Nullable or mixed types.
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name}: not all columns hold numbers ({error}). Use unpaired.fit, which passes the "
            "others through."
        ) from None
