"""The model file: safetensors, with one JSON record that describes the tensors."""

import json
import math
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from unpaired.core.errors import InputError
from unpaired.core.files import whole

FORMAT_VERSION = 3
KEY = "unpaired"  # A single key, because safetensors writes several in varying order.
MISMATCH = "its tensors do not have the sizes that its header gives"

Network = TypeVar("Network", bound=nn.Module)


def write(path: Path, tensors: Mapping[str, Tensor], record: Mapping[str, Any]) -> None:
    """Store `tensors` and `record`. Equal arguments give equal bytes."""
    plain = {name: value.detach().cpu().contiguous().clone() for name, value in tensors.items()}
    full = {**record, "format_version": FORMAT_VERSION, "checksum": _checksum(plain, record)}
    content = safetensors.torch.save(plain, {KEY: json.dumps(full, sort_keys=True)})
    with whole(path) as draft:
        draft.write_bytes(content)


def read(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tensors, on the CPU, and the record that `write` stored, with its `format_version`."""
    if not path.is_file():
        raise InputError(f"{path}: no such model file. Make one with `unpaired fit`.")
    try:
        with safe_open(path, "pt") as file:
            text = (file.metadata() or {}).get(KEY)
            if text is None:
                raise InputError(f"{path}: a safetensors file, but not a model made by unpaired.")
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        record = json.loads(text)
        version = int(record["format_version"])
    except InputError:
        raise
    except (SafetensorError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path}: damaged, or not a model made by unpaired ({error}). Copy or fit it again."
        ) from None
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path}: written in format {version}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade unpaired."
        )
    if record.pop("checksum", None) != _checksum(tensors, record):
        raise InputError(f"{path}: damaged (its checksum is wrong). Copy or fit it again.")
    return tensors, record


def is_model(path: Path) -> bool:
    """Whether the file's header is that of a model, of any release."""
    try:
        with safe_open(path, "pt") as file:
            return KEY in (file.metadata() or {})
    except SafetensorError:
        return False


def restore(build: Callable[[], Network], tensors: Mapping[str, Tensor]) -> Network:
    """The network that `build` makes, holding `tensors`, ready for use."""
    with torch.random.fork_rng(devices=[]), _Allowance(sum(t.numel() for t in tensors.values())):
        network = build()
    try:
        network.load_state_dict(tensors)
    except RuntimeError:
        raise InputError(MISMATCH) from None
    return network.eval().requires_grad_(False)


class _Allowance(TorchFunctionMode):
    """Stops a header from allocating much more than its file holds."""

    def __init__(self, stored: int) -> None:
        super().__init__()
        self.left = 2 * stored + 1000

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in (torch.empty, torch.zeros, torch.ones, torch.full, torch.randn, torch.eye):
            shape = args * 2 if func is torch.eye else args if isinstance(args[0], int) else args[0]
            self.left -= math.prod(shape)
            if self.left < 0:
                raise InputError(MISMATCH)
        return func(*args, **kwargs or {})


def prefixed(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """`tensors` with each name put under `prefix`."""
    return {f"{prefix}.{name}": value for name, value in tensors.items()}


def under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The inverse of `prefixed`: the tensors under `prefix`, by their own names."""
    start = f"{prefix}."
    return {name.removeprefix(start): t for name, t in tensors.items() if name.startswith(start)}


def _checksum(tensors: Mapping[str, Tensor], record: Mapping[str, Any]) -> int:
    content = {key: value for key, value in record.items() if key != "format_version"}
    total = zlib.crc32(json.dumps(content, sort_keys=True).encode())
    for name in sorted(tensors):
        total = zlib.crc32(tensors[name].numpy().data, zlib.crc32(name.encode(), total))
    return total
