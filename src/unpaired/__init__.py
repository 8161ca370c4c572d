"""Maps between two domains from unpaired samples, by optimal transport."""

import importlib
from typing import TYPE_CHECKING, Any

from unpaired.core.errors import ConvergenceWarning, InputError, RunError

if TYPE_CHECKING:
    from unpaired.adapter import Adapter
    from unpaired.api import evaluate, fit, load
    from unpaired.methods import CycleGAN, Flow, Matching, Potential, Procrustes
    from unpaired.model.model import Model

__version__ = "0.3.0"
__all__ = [
    "Adapter",
    "ConvergenceWarning",
    "CycleGAN",
    "Flow",
    "InputError",
    "Matching",
    "Model",
    "Potential",
    "Procrustes",
    "RunError",
    "evaluate",
    "fit",
    "load",
]

_HOMES = {
    "Adapter": "adapter",
    "Model": "model.model",
    "evaluate": "api",
    "fit": "api",
    "load": "api",
}


def __getattr__(name: str) -> Any:
    # These need torch, which `unpaired --help` must not wait for.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES.get(name, 'methods')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
