"""Costs, methods, metrics and datasets that a user wrote, found by name."""

import importlib
import inspect
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch import Tensor

from unpaired.core.errors import InputError
from unpaired.transport.costs import CostFunction


@dataclass(frozen=True)
class OwnCost:
    """A user's cost, which gets its tensors on the `device` where the user's own are."""

    function: CostFunction
    device: Any

    def __call__(self, x: Tensor, y: Tensor) -> Tensor:
        return self.function(x.to(self.device), y.to(self.device))


def find(name: str, path: str) -> Any:
    """Import `module:function`, looking in the working folder too."""
    module, _, member = name.partition(":")
    before = list(sys.path)
    sys.path.append(str(Path.cwd()))
    try:
        function = getattr(importlib.import_module(module.removesuffix(".py")), member)
    except Exception as error:  # Importing runs the user's code, which may raise anything.
        raise InputError(
            f"{path}: cannot import {name!r} ({type(error).__name__}: {error}). "
            "For f in the file ./mine.py, write mine:f."
        ) from error
    finally:
        if str(Path.cwd()) not in before:
            sys.path.remove(str(Path.cwd()))
    if not callable(function):
        raise InputError(f"{path}: {name!r} is not a function.")
    return function


def name_of(function: CostFunction) -> str:
    return f"{getattr(function, '__module__', '')}:{getattr(function, '__name__', 'function')}"


def code_of(function: CostFunction) -> list[Any]:
    """What must be unchanged for a checkpoint with this cost or method to be resumed."""
    try:
        code = inspect.getsource(inspect.getmodule(function))  # type: ignore[arg-type]
    except (OSError, TypeError):
        raise InputError("checkpoints need a cost or a method that is defined in a file.") from None
    return [code, [repr(cell.cell_contents) for cell in getattr(function, "__closure__", ()) or ()]]
