"""Blocks of rows of any array: NumPy's, torch's, a sparse one, or one on disk."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from unpaired.core.errors import InputError
from unpaired.formats import base
from unpaired.formats.arrays import numbers


def is_tensor(data: Any) -> bool:
    """Whoever holds a tensor has imported torch, so nobody else waits for it."""
    return "torch" in sys.modules and isinstance(data, sys.modules["torch"].Tensor)


def is_sparse(data: Any) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(data)


def are_pictures(data: Any) -> bool:
    """Whether `data` is bytes of the shape (n, height, width, channels)."""
    return getattr(data, "ndim", 0) == 4 and str(data.dtype).endswith("uint8")


def as_array(data: Any, name: str) -> Any:
    """Data in memory as a NumPy array or a CSR matrix, with no copy where none is needed."""
    try:
        if is_tensor(data):
            data = _from_tensor(data.detach().cpu())
        if is_sparse(data):
            return data.tocsr() if data.ndim == 2 else data.toarray()
        array = data if isinstance(data, np.ma.MaskedArray) else np.asarray(data)
        if array.dtype == object and not any(isinstance(cell, str) for cell in array.flat):
            return np.array(array.tolist(), float)  # Rows in a list, or None among numbers.
        return array
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{name}: expected an array of real numbers, with rows of one length ({error})."
        ) from None


def like(data: Any, values: np.ndarray, number_type: str) -> Any:
    """`values` as an array or, if `data` is a tensor, as a tensor on its device."""
    if not is_tensor(data):
        return values.astype(number_type, copy=False)
    torch = sys.modules["torch"]
    return torch.from_numpy(values).to(data.device, getattr(torch, number_type))


def groups(count: int, width: int) -> Iterator[np.ndarray]:
    """The numbers up to `count`, as many at a time as there are rows of `width` in a block."""
    size = max(1, base.BLOCK_BYTES // (8 * width))
    return (np.arange(start, min(count, start + size)) for start in range(0, count, size))


def read(array: Any, rows: np.ndarray, columns: np.ndarray | None = None) -> np.ndarray:
    """A dense copy of some rising `rows` of anything that can be sliced. Masked numbers are NaN."""
    height, parts = max(1, base.BLOCK_BYTES // (8 * array.shape[1])), []
    for near in np.split(rows, np.flatnonzero(np.diff(rows // height)) + 1):
        part = array[int(near[0]) : int(near[-1]) + 1][near - near[0]]
        part = part if columns is None else part[:, columns]
        part = part.astype(float).filled(np.nan) if np.ma.is_masked(part) else part
        parts.append(part.toarray() if is_sparse(part) else np.asarray(part))
    return np.concatenate(parts)


def _from_tensor(tensor: Any) -> Any:
    torch = sys.modules["torch"]
    if tensor.layout != torch.strided:
        from scipy.sparse import coo_array

        entries = tensor.to_sparse_coo().coalesce()
        values = entries.values().to(torch.promote_types(tensor.dtype, torch.float32))
        return coo_array((values.numpy(), entries.indices().numpy()), tensor.shape)
    if tensor.dtype == torch.bfloat16:  # torch does not know that NumPy can have it.
        return tensor.view(torch.int16).numpy().view(numbers.dtype_of("bfloat16"))
    return tensor.numpy()
