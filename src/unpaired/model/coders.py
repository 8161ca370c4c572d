"""What turns a domain's data into rows and back: nothing, an autoencoder, or a user's functions."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from unpaired.autoencoder.model import Autoencoder
from unpaired.core.errors import InputError

Function = Callable[[Any], Any]
Functions = Function | tuple[Function, Function] | None


def as_tensor(data: Any) -> Tensor:
    """Numbers as a tensor of single or, if single would lose digits, double precision."""
    if not isinstance(data, Tensor):
        try:
            array = np.asarray(data.toarray() if hasattr(data, "tocsr") else data)
            wide = array.dtype.itemsize > (4 if array.dtype.kind == "f" else 2)
            array = array.astype("f8" if wide else "f4", casting="same_kind", copy=False)
        except (TypeError, ValueError) as error:
            raise InputError(f"expected an array of real numbers: {error}") from None
        return torch.from_numpy(np.require(array, requirements=["C", "W"]))
    dense = data.detach().to_dense()
    return dense if dense.dtype == torch.float64 else dense.float()


@dataclass(frozen=True)
class Plain:
    """Rows that are their own codes."""

    def encode(self, data: Any) -> Tensor:
        return as_tensor(data)

    def decode(self, codes: Tensor) -> Tensor:
        return codes

    render = decode


@dataclass(frozen=True)
class UserCoder:
    """A user's encoder and decoder. Arrays reach them as tensors; anything else as it is.

    A module gets its tensors on its own device. Any other decoder gets its codes where the last
    encoder left some, which `home` remembers for both domains.
    """

    encoder: Function
    decoder: Function
    home: dict[str, torch.device] = field(default_factory=dict)

    @torch.no_grad()
    def encode(self, data: Any) -> Tensor:
        if isinstance(data, np.ndarray) and data.dtype.kind in "fiu":
            data = torch.tensor(data, dtype=torch.float32 if data.dtype.kind == "f" else None)
        if isinstance(data, Tensor):
            data = data.to(_device_of(self.encoder) or data.device)
        codes = as_tensor(self.encoder(data))
        self.home["codes"] = codes.device
        return codes

    @torch.no_grad()
    def decode(self, codes: Tensor) -> Any:
        return self._decoded(codes)

    def render(self, codes: Tensor) -> Tensor:
        return torch.as_tensor(self._decoded(codes)).to(codes.device)

    def _decoded(self, codes: Tensor) -> Any:
        device = _device_of(self.decoder) or self.home.get("codes", torch.device("cpu"))
        return self.decoder(codes.to(device))


def _device_of(function: Function) -> torch.device | None:
    """That of a module, or of the module whose method this is."""
    owner = getattr(function, "__self__", function)
    held = owner.state_dict().values() if isinstance(owner, torch.nn.Module) else ()
    return next((value.device for value in held if isinstance(value, Tensor)), None)


Coder = Plain | UserCoder | Autoencoder


def user_coders(encoder: Functions, decoder: Functions) -> tuple[Coder, Coder]:
    """The source's and the target's coder, from one function for both or a pair."""
    if encoder is None and decoder is None:
        return Plain(), Plain()
    if encoder is None or decoder is None:
        raise InputError("encoder and decoder go together: give both, or neither.")
    encoders = encoder if isinstance(encoder, tuple) else (encoder, encoder)
    decoders = decoder if isinstance(decoder, tuple) else (decoder, decoder)
    first = UserCoder(encoders[0], decoders[0])
    return first, UserCoder(encoders[1], decoders[1], first.home)
