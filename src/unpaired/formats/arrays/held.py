"""One way to read rows of any array: NumPy's, torch's, a sparse one, or one on disk."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from unpaired.core.errors import InputError
from unpaired.formats import base


def is_tensor(data: Any) -> bool:
    """Whoever holds a tensor has imported torch, so nobody else waits for it."""
    return "torch" in sys.modules and isinstance(data, sys.modules["torch"].Tensor)


def is_sparse(data: Any) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(data)


def type_of(data: Any) -> str:
    """NumPy's name for the type of an array's or a tensor's numbers."""
    return str(data.dtype).removeprefix("torch.") if is_tensor(data) else str(data.dtype.name)


def are_pictures(data: Any) -> bool:
    """Whether `data` is bytes of the shape (n, height, width, channels)."""
    if not (isinstance(data, np.ndarray) or is_tensor(data)):
        return False
    return data.ndim == 4 and type_of(data) == "uint8"


def like(data: Any, values: np.ndarray, number_type: str) -> Any:
    """`values` as an array or, if `data` is a tensor, as a tensor on its device."""
    if not is_tensor(data):
        return values.astype(number_type, copy=False)
    torch = sys.modules["torch"]
    return torch.from_numpy(values).to(data.device, getattr(torch, number_type))


@dataclass(frozen=True)
class Held:
    """An array of which only the rows that are read are copied or made dense.

    Attributes:
        data: a tensor, or anything with a `shape` and a `dtype` whose rows can be sliced.
        columns: the positions of the columns that are read, if not all are.
    """

    data: Any
    columns: np.ndarray | None = None

    @classmethod
    def of(cls, data: Any, name: str) -> Self:
        if is_tensor(data):
            return cls(data.detach().to_sparse_coo() if data.is_sparse_csr else data.detach())
        if is_sparse(data):
            return cls(data.tocsr())
        try:
            array = data if isinstance(data, np.ma.MaskedArray) else np.asarray(data)
            if array.dtype == object and not any(isinstance(cell, str) for cell in array.flat):
                array = np.array(array.tolist(), float)  # Rows in a list, or None among numbers.
        except (TypeError, ValueError, RuntimeError) as error:
            raise InputError(
                f"{name}: expected an array of real numbers, with rows of one length ({error})."
            ) from None
        return cls(array)

    @property
    def shape(self) -> tuple[int, ...]:
        whole = tuple(self.data.shape)
        return whole if self.columns is None else (whole[0], len(self.columns))

    @property
    def number_type(self) -> str:
        return type_of(self.data)

    def reshaped(self, shape: tuple[int, int]) -> Self:
        """An array of one axis, as a row or a column."""
        data = self.data.toarray() if is_sparse(self.data) else self.data
        return type(self)(data.reshape(shape))

    def transposed(self) -> Self:
        return type(self)(self.data.T.tocsr() if is_sparse(self.data) else self.data.T)

    def read(self, groups: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """The rows of each group of rising row numbers. Masked numbers are NaN."""
        span = max(1, base.BLOCK_BYTES // (8 * self.data.shape[1]))
        for rows in groups:
            stretches = np.split(rows, np.flatnonzero(np.diff(rows // span)) + 1)
            yield np.concatenate([self._stretch(near) for near in stretches])

    def _stretch(self, rows: np.ndarray) -> np.ndarray:
        if is_tensor(self.data):
            index = sys.modules["torch"].tensor(rows, device=self.data.device)
            part = self.data.index_select(0, index).to_dense().cpu()
            return (part.float() if self.number_type == "bfloat16" else part).numpy()
        part = self.data[int(rows[0]) : int(rows[-1]) + 1][rows - rows[0]]
        part = part if self.columns is None else part[:, self.columns]
        if np.ma.is_masked(part):
            return part.astype(float).filled(np.nan)
        return part.toarray() if is_sparse(part) else np.asarray(part)
