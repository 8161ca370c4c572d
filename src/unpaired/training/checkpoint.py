"""Checkpoints: the state of a loop as one safetensors file, in a folder that one run owns."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from unpaired.core import storage

State = Mapping[str, nn.Module | Tensor]


def fingerprint(*parts: Any) -> str:
    """A short hash of tensors, of what JSON can hold, and of lists and dataclasses of those."""
    total = hashlib.sha256()
    for part in parts:
        if isinstance(part, list | tuple) or is_dataclass(part):
            members = part if isinstance(part, list | tuple) else vars(part).values()
            total.update(fingerprint(*members).encode())
        elif isinstance(part, Tensor):
            total.update(str(part.shape).encode())
            total.update(part.detach().cpu().contiguous().numpy().data)
        else:
            total.update(json.dumps(part, sort_keys=True).encode())
    return total.hexdigest()[:16]


def save(path: Path, state: State, record: Mapping[str, Any]) -> None:
    """Write every module and tensor of `state`."""
    tensors: dict[str, Tensor] = {}
    for name, part in state.items():
        if isinstance(part, nn.Module):
            tensors |= storage.prefixed(name, part.state_dict())
        else:
            tensors[name] = part
    storage.write(path, tensors, record)


def restore(path: Path, state: State) -> dict[str, Any]:
    """Put what `save` wrote back into `state`, in place, and return the record."""
    tensors, record = storage.read(path)
    for name, part in state.items():
        if isinstance(part, nn.Module):
            part.load_state_dict(storage.under(name, tensors))
        else:
            part.copy_(tensors[name])
    return record
