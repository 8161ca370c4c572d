"""The types of number that arrays hold, by NumPy's names, and packed bits."""

import re

import numpy as np

BYTES = ("uint8", "int8")


def dtype_of(number_type: str) -> np.dtype:
    """The type of that name. Only `bfloat16` waits for the library that teaches it to NumPy."""
    if number_type == "bfloat16":
        import ml_dtypes  # noqa: F401
    return np.dtype(number_type)


def is_real(number_type: str) -> bool:
    return bool(re.fullmatch(r"bool|bfloat16|(float|u?int)\d+", number_type))


def working(number_type: str) -> np.dtype:
    """Single precision or, if that would lose digits, double."""
    dtype = np.dtype(number_type)
    return np.dtype("f8" if dtype.itemsize > (4 if dtype.kind == "f" else 2) else "f4")


def fit_in(values: np.ndarray, number_type: str) -> bool:
    """Whether a type of float has the range for `values`, or a type of integer has them all."""
    if values.dtype.name == number_type:
        return True
    with np.errstate(all="ignore"):
        kept = values.astype(number_type)
    if "float" in number_type:
        return bool((np.isfinite(kept) == np.isfinite(values)).all())
    return bool((kept == values).all())


def unpack(packed: np.ndarray) -> np.ndarray:
    """Bytes as eight times as many ±1. Signed ones lie 128 lower, as in sentence-transformers."""
    unsigned = packed.view("u1") ^ np.uint8(128 if packed.dtype == np.int8 else 0)
    return np.unpackbits(unsigned, axis=1).astype("f4") * 2 - 1


def pack(values: np.ndarray, number_type: str) -> np.ndarray:
    """The inverse of `unpack`, which keeps each number's sign."""
    packed = np.packbits(values > 0, axis=1) ^ np.uint8(128 if number_type == "int8" else 0)
    return packed.view(number_type)


def may_be_bits(rows: np.ndarray) -> bool:
    """Whether bytes reach both ends of their range, as packed bits do and few counts do."""
    limits = np.iinfo(rows.dtype)
    return bool(rows.min() < limits.min + 16 and rows.max() > limits.max - 16)
