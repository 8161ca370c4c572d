"""Maps between two domains from unpaired samples, by optimal transport."""

import importlib
from typing import TYPE_CHECKING, Any

from unpaired.core.errors import ConvergenceWarning, InputError, RunError

if TYPE_CHECKING:
    from unpaired.adapter import Adapter
    from unpaired.fitting.functions import evaluate, fit
    from unpaired.model.loading import load
    from unpaired.model.methods import CycleGAN, Flow, Matching, Potential, Procrustes

__version__ = "0.2.0"
__all__ = [
    "Adapter",
    "ConvergenceWarning",
    "CycleGAN",
    "Flow",
    "InputError",
    "Matching",
    "Potential",
    "Procrustes",
    "RunError",
    "evaluate",
    "fit",
    "load",
]

_HOMES = {
    "Adapter": "adapter",
    "evaluate": "fitting.functions",
    "fit": "fitting.functions",
    "load": "model.loading",
}


def __getattr__(name: str) -> Any:
    # These need torch, which `unpaired --help` must not wait for.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES.get(name, 'model.methods')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
