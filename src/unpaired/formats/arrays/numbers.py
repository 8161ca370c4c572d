"""The types of number that arrays hold, by NumPy's names, and `bfloat16`, which it lacks."""

import re

import numpy as np

BYTES = ("uint8", "int8")


def is_real(number_type: str) -> bool:
    return bool(re.fullmatch(r"bool|bfloat16|(float|u?int)\d+", number_type))


def storage(number_type: str) -> np.dtype:
    """The type that holds such numbers' bytes."""
    return np.dtype("uint16" if number_type == "bfloat16" else number_type)


def working(number_type: str) -> np.dtype:
    """Single precision or, if that would lose digits, double."""
    dtype = storage(number_type)
    return np.dtype("f8" if dtype.itemsize > (4 if dtype.kind == "f" else 2) else "f4")


def from_storage(values: np.ndarray, number_type: str) -> np.ndarray:
    return (values.astype("u4") << 16).view("f4") if number_type == "bfloat16" else values


def to_storage(values: np.ndarray, number_type: str) -> np.ndarray:
    if number_type != "bfloat16":
        return values.astype(number_type, copy=False)
    whole = np.where(np.isnan(values), np.nan, values).astype("f4").view("u4")
    return ((whole + 0x7FFF + (whole >> 16 & 1)) >> 16).astype("u2")  # To the nearest, or the even.


def fit_in(values: np.ndarray, number_type: str) -> bool:
    """Whether a type of float has the range for `values`, or a type of integer has them all."""
    if values.dtype.name == number_type:
        return True
    with np.errstate(all="ignore"):
        kept = from_storage(to_storage(values, number_type), number_type)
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
