"""The methods. Each is the module of its name here, and defines one `Map` with that `name`."""

import importlib
import pkgutil
from typing import TYPE_CHECKING

from unpaired.core.errors import InputError
from unpaired.core.settings import unknown

if TYPE_CHECKING:
    from unpaired.maps._base import Map


def method_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__) if module.name[0] != "_"]


def method(name: str, path: str = "method") -> "type[Map]":
    """The class of the method `name`, which the user wrote at `path`."""
    if name not in method_names():
        raise InputError(f"{path}: {unknown('method', name, method_names())}")
    members = vars(importlib.import_module(f"{__name__}.{name}")).values()
    return next(m for m in members if isinstance(m, type) and getattr(m, "name", None) == name)
