"""A GPU that is only pretended: its tensors lie on the CPU, but obey CUDA's rules on devices.

Unlike fake tensors they hold numbers, so code that branches on its data runs too.
"""

from contextlib import contextmanager
from unittest import mock

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

GPU = torch.device("cuda:1")  # Not the first, so that a bare "cuda" shows too.
CPU = torch.device("cpu")
ACROSS = {"copy_", "__set__", "_has_compatible_shallow_copy_type", "expand_as", "view_as"}
INDEXING = {"__getitem__", "__setitem__", "index_put_", "index_put"}
# These wait for the GPU: they fetch numbers from it, or the size of their result.
READING = {"item", "tolist", "cpu", "equal", "__bool__", "__int__", "__float__", "__index__"}
READING |= {"nonzero", "unique", "masked_select", "allclose", "bincount", "__contains__"}
REAL_GENERATOR = torch.Generator


class Generator(REAL_GENERATOR):
    def __new__(cls, device="cpu"):
        generator = super().__new__(cls)
        generator.there = torch.device(device) != CPU
        return generator

    def __init__(self, device="cpu"):
        pass


def on_gpu(tensor):
    while torch._C._functorch.is_functorch_wrapped_tensor(tensor):
        tensor = torch._C._functorch.get_unwrapped(tensor)
    return tensor.layout == torch.strided and hasattr(tensor.untyped_storage(), "on_gpu")


def tensors(value):
    if isinstance(value, Tensor):
        return [value]
    if isinstance(value, list | tuple):
        return [tensor for part in value for tensor in tensors(part)]
    return []


def mark(result):
    for tensor in tensors(result):
        while torch._C._functorch.is_functorch_wrapped_tensor(tensor):
            tensor = torch._C._functorch.get_unwrapped(tensor)
        tensor.untyped_storage().on_gpu = True
    return result


def wanted(device):
    if torch.device(device) not in (CPU, GPU, torch.device("meta")):
        raise RuntimeError(f"asked for {device}, but the fit is on {GPU}")
    return torch.device(device) == GPU


def moved(tensor, there):
    if on_gpu(tensor) == there:
        return tensor
    return mark(tensor.clone()) if there else tensor.clone()


@contextmanager
def unread():
    """Inside, it is an error to read anything back from the GPU."""
    with mock.patch.object(Mode, "readable", False):
        yield


def reads(name, args):
    masks = [index for index in tensors(args[1:2]) if index.dtype == torch.bool]
    return any(map(on_gpu, tensors(args[:1]) if name in READING else masks * (name in INDEXING)))


class Mode(TorchFunctionMode):
    readable = True

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), func.__name__
        if not self.readable and reads(name, args):
            raise RuntimeError(f"{name} reads from the GPU")
        if name == "__get__" and func.__self__ is Tensor.device:
            return GPU if on_gpu(args[0]) else CPU
        if name == "__get__" and func.__self__ is Tensor.is_cpu:
            return not on_gpu(args[0])
        if name in ("numpy", "__array__") and on_gpu(args[0]):
            raise TypeError("a tensor on the GPU cannot become an array")
        if name == "cpu":
            return moved(args[0], False)
        if name == "to":
            return self.to(args[0], [*args[1:], *kwargs.values()], kwargs.get("copy", False))
        if name == "_parse_to":
            return func(*args, **kwargs)
        given = tensors([*args, *kwargs.values()])
        there = any(map(on_gpu, given))
        if name in INDEXING:
            there, values = on_gpu(args[0]), tensors(args[2:])
            if not there and any(on_gpu(index) and index.ndim for index in tensors(args[1])):
                raise RuntimeError("a tensor on the CPU is indexed by one on the GPU")
            if tensors(args[1]) and any(on_gpu(v) != there and v.ndim for v in values):
                raise RuntimeError("values are put into a tensor on another device")
        elif name in ACROSS:
            return func(*args, **kwargs)
        elif there and any(tensor.ndim and not on_gpu(tensor) for tensor in given):
            raise RuntimeError(f"{name} was given tensors on both the CPU and the GPU")
        if (device := kwargs.get("device")) is not None:
            there = wanted(device)
            kwargs["device"] = CPU if there else device
        if (random := kwargs.get("generator")) and getattr(random, "there", False) != there:
            raise RuntimeError(f"{name} was given a generator of another device")
        result = func(*args, **kwargs)
        if device is not None and name == "as_tensor":
            return moved(result, there)
        return mark(result) if there else result

    def to(self, tensor, options, copy):
        there, dtype, layout = on_gpu(tensor), tensor.dtype, torch.preserve_format
        for option in options:
            if isinstance(option, Tensor):
                there, dtype = on_gpu(option), option.dtype
            elif isinstance(option, torch.dtype):
                dtype = option
            elif isinstance(option, str | torch.device):
                there = wanted(option)
            elif isinstance(option, torch.memory_format):
                layout = option
        if not self.readable and on_gpu(tensor) and not there:
            raise RuntimeError("to reads from the GPU")
        result = tensor.to(dtype, copy=copy or there != on_gpu(tensor), memory_format=layout)
        return mark(result) if there else result


@contextmanager
def pretended():
    with (
        mock.patch.object(torch.cuda, "device_count", lambda: 2),
        mock.patch.object(torch.cuda, "get_device_capability", lambda _: (7, 0)),
        mock.patch.object(torch, "Generator", Generator),
        Mode(),
    ):
        yield GPU
