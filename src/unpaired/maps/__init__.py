"""The methods. Each is the module of its name here, and defines one `Map` with that `name`."""

import importlib
import pkgutil
from typing import Any

from unpaired.core.errors import InputError
from unpaired.core.settings import unknown
from unpaired.maps._aligner import Aligner
from unpaired.maps._base import Map
from unpaired.maps._euler_map import EulerMap
from unpaired.maps._exported import Affine, Alignment
from unpaired.maps._groups import evened, thinned
from unpaired.maps._own import own_method
from unpaired.maps._shared_space import CostMap, SharedSpaceMap
from unpaired.maps._stackable import Batch, Stackable

__all__ = [
    "Affine",
    "Aligner",
    "Alignment",
    "Batch",
    "CostMap",
    "EulerMap",
    "Map",
    "SharedSpaceMap",
    "Stackable",
    "evened",
    "method",
    "method_names",
    "thinned",
]


def method_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__) if module.name[0] != "_"]


def method(name: str, path: str = "method") -> type[Map[Any]]:
    """The class of the method `name`, which the user wrote at `path`."""
    if ":" in name:
        return own_method(name, path)
    if name not in method_names():
        raise InputError(f"{path}: {unknown('method', name, method_names())}")
    members = vars(importlib.import_module(f"{__name__}.{name}")).values()
    return next(m for m in members if isinstance(m, type) and getattr(m, "name", None) == name)
