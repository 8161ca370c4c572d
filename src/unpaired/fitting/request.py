"""What a fit or an evaluation is asked to do."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from unpaired.autoencoder.model import Autoencoder
from unpaired.core.errors import InputError
from unpaired.fitting.data import Side
from unpaired.fitting.options import Use
from unpaired.fitting.pairs import Known
from unpaired.formats.compressed import stem
from unpaired.problem import SIDES


@dataclass(frozen=True)
class Request:
    """The arguments of `unpaired.fit` and `unpaired.evaluate`, and some for their other callers.

    Attributes:
        inputs: a list of them, or a dict by their domains' names. A list of two is a source and
            a target, unless there is a `by` or a `to`.
        settings: whatever `--set` takes.
        defaults: settings that hold if the method has them, unless they are among `settings`.
        optional_labels: whether the labels are left aside if the method cannot use them.
        aside: columns that are not fitted, since the caller will score the model by them.
        autoencoder: one that is already trained on these pictures.
        keep: says which of the rows that were read from a domain to use.
        only: for a source and a target, the numbers of the only rows to read.
        conditions: the columns whose effect must survive the map, which users give as `keep`.
    """

    inputs: Sequence[Any] | Mapping[Any, Any]
    method: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    known: Known = field(default_factory=Known)
    labels: Any = None
    balanced: bool | None = None
    by: str | list[str] | None = None
    to: Any = None
    queries: Any = None
    relevance: Path | None = None
    old_queries: Any = None
    use: Use = None
    defaults: Mapping[str, Any] = field(default_factory=dict)
    optional_labels: bool = False
    aside: tuple[str, ...] = ()
    autoencoder: Autoencoder | None = None
    keep: Callable[[Side], np.ndarray] | None = None
    only: Sequence[np.ndarray] | None = None
    conditions: Sequence[str] = ()

    @property
    def two_sided(self) -> bool:
        listed = not isinstance(self.inputs, Mapping)
        return listed and len(self.inputs) == 2 and self.by is None and self.to is None

    def named(self, *, two_sided: bool) -> dict[str, Any]:
        """The inputs as `source` and `target`; or else by their keys, or by their files' stems."""
        if isinstance(self.inputs, Mapping):
            return {str(name): data for name, data in self.inputs.items()}
        if two_sided:
            return dict(zip(SIDES, self.inputs))
        if len(self.inputs) == 1 and not isinstance(self.inputs[0], str | PathLike):
            return {"input": self.inputs[0]}
        if not all(isinstance(data, str | PathLike) for data in self.inputs):
            raise InputError("name the domains: give a dict from each name to its rows.")
        names = [stem(Path(data)) for data in self.inputs]
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(
                f"two inputs are called {twice[0]!r}, and a domain is named by its file. "
                "Rename one."
            )
        return dict(zip(names, self.inputs))


def balance(balanced: bool, unbalanced: bool) -> bool | None:
    """What the two flags say of the domains' proportions."""
    if balanced and unbalanced:
        raise InputError("give --balanced or --unbalanced, not both.")
    return True if balanced else False if unbalanced else None
