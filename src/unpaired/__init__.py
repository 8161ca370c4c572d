"""Maps between two domains from unpaired samples, by optimal transport."""

import importlib
from typing import TYPE_CHECKING, Any

from unpaired.core.errors import ConvergenceWarning, InputError, RunError

if TYPE_CHECKING:
    from unpaired.maps._load import load
    from unpaired.maps.cyclegan import CycleGAN
    from unpaired.maps.flow import Flow
    from unpaired.maps.matching import Matching
    from unpaired.maps.potential import Potential
    from unpaired.maps.procrustes import Procrustes

__all__ = [
    "ConvergenceWarning",
    "CycleGAN",
    "Flow",
    "InputError",
    "Matching",
    "Potential",
    "Procrustes",
    "RunError",
    "load",
]


def __getattr__(name: str) -> Any:
    # The maps need torch, which `unpaired --help` must not wait for.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "_load" if name == "load" else name.lower()
    return getattr(importlib.import_module(f"{__name__}.maps.{module}"), name)


def __dir__() -> list[str]:
    return __all__
