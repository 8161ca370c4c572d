"""The pipeline's front: the only part that knows of params.yaml, DVC and Snakemake.

The files in a project's folder call `main`, `Pipeline` and `Bridge`, so these names do not change.
"""

import importlib
from typing import Any

_HOMES = {"main": "warm", "Pipeline": "bridge", "Bridge": "stamps"}


def __getattr__(name: str) -> Any:
    """A stage must not wait for the engines to be imported."""
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
