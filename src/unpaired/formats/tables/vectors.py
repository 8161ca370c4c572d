"""Columns with a vector in each cell: lists, tensors, Spark's vectors, or lists written as text."""

import base64
import codecs
import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from unpaired.formats.tables import numbers
from unpaired.formats.tables.nested import is_spark
from unpaired.formats.tables.store import as_text, is_text

_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?"
_FRACTION = r"[-+]?\d*\.\d+(e[-+]?\d+)?"
# How a vector starts: in brackets with two numbers, or bare with three fractions.
WRITTEN = (
    rf"^(\w+\()?[\[{{(]+\s*(np\.\w+\()?{_NUMBER}\)?[,;\s]+(np\.|[-+.\d]|nan)"
    rf"|^{_FRACTION}([,;|\s]+{_NUMBER}){{2,}}$"
)
PROSE = r"[\]})] [a-z\d]"  # As in `[3, 4] show that`.
OPENING = r"^\s*(\w+\()?[\[{(]*\s*"
CLOSING = r"\s*[\]})]*(,\s*\w+=[^\]]*\))?\s*$"
SEPARATOR = r"\s*[,;|]\s*|\s+"
LONGEST_HASH = 64  # Bytes.


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def holds_vectors(column: pa.Array) -> bool:
    kind = getattr(column.type, "storage_type", column.type)
    if is_text(kind):
        first = as_text(column[0].as_py()).strip()
        if first and not re.search(r"[\[{(,;|\s]", first) and first.lower() not in numbers.MISSING:
            return False  # Spares a wide table the search below.
        text = numbers.tidy(column[:1000]).drop_null()
        if not len(text):
            text = numbers.tidy(column).drop_null()[:1000]
        written = numbers.matches(text, WRITTEN) & ~numbers.matches(text, numbers.MEASURED)
        written &= ~numbers.matches(text, PROSE)
        return bool(written.sum() > len(text) / 2)
    if is_spark(kind):
        return True
    listed = is_list(kind)
    while is_list(kind):
        kind = kind.value_type
    return listed and numbers.is_number(kind)


def are_encoded(column: pa.Array, *, named: bool) -> bool:
    """Whether the cells are vectors as bytes, base64 or hex, rather than hashes, ids or files.

    They are if the column is `named` so, if all have one great length, or if they decode to floats.
    """
    cells = [_decoded(cell) for cell in column.drop_null()[:50].to_pylist() if cell]
    cells = [cell for cell in cells if len(cell) >= 8] if 2 * cells.count(b"") < len(cells) else []
    if not cells or named:
        return bool(cells)
    content, lengths = b"".join(cells), set(map(len, cells))
    if len(lengths) == 1 and min(lengths) > LONGEST_HASH:
        return True
    for kind, largest in (("<f2", 100), ("<f4", 1e9), ("<f8", 1e9), (">f4", 1e9), (">f8", 1e9)):
        if not content.isascii() and all(size % int(kind[-1]) == 0 for size in lengths):
            sizes = np.abs(np.frombuffer(content, kind))
            usual = sizes[sizes > 1e-4]  # Ids such as PatientRecord001 give the same few numbers.
            if (sizes < largest).all() and len(set(usual)) > max(8, 0.6 * len(usual), len(cells)):
                return True
    return False


def _decoded(cell: Any) -> bytes:
    """The bytes that a cell holds or spells, if any."""
    if not isinstance(cell, str):
        return cell if isinstance(cell, bytes) else b""
    if printed := re.fullmatch(r"b(['\"])(.*)\1", cell):  # As pandas writes bytes to a CSV file.
        return _decoded(printed[2]) or codecs.escape_decode(printed[2].encode(), "ignore")[0]
    if digits := re.fullmatch(r"(?:0x|\\x)?((?:[0-9a-fA-F]{2}){12,})", cell):
        return bytes.fromhex(digits[1])
    text = cell.replace("\n", "").rstrip("=")
    mixed = text not in (text.lower(), text.upper())  # Unlike a sequence of bases or a slug.
    if mixed and re.fullmatch(r"[A-Za-z0-9+/_-]{16,}", text) and len(text) % 4 != 1:
        return base64.urlsafe_b64decode(text + "==")
    return b""


def lengths_of(column: pa.Array) -> np.ndarray:
    """Of a column's vectors, but for empty ones."""
    if is_spark(column.type):  # Once dense, all of them may not fit in memory.
        column = column.drop_null()[:20]
    lengths = _flatten(column)[1]
    return lengths[lengths > 0]


def width_of(column: pa.Array) -> int:
    """The usual length of a column's vectors."""
    found, counts = np.unique(lengths_of(column), return_counts=True)
    return int(found[counts.argmax()]) if len(found) else 0


def parse(column: pa.Array, width: int) -> tuple[np.ndarray, np.ndarray]:
    """(rows, width) numbers, with NaN where there are none, and which rows cannot be read."""
    flat, lengths = _flatten(column)
    whole = lengths == width
    unreadable = ~whole & (lengths > 0)
    found, wrong = numbers.parse(flat, numbers.Spelling())
    values, kept = np.full((len(column), width), np.nan, found.dtype), np.repeat(whole, lengths)
    values[whole] = found[kept].reshape(-1, width)
    unreadable[whole] = wrong[kept].reshape(-1, width).any(1)
    return values, unreadable


def rebuilt(old: pa.Array, values: np.ndarray, skipped: np.ndarray) -> pa.Array:
    """`values`, of any width, in the form of `old`. The `skipped` rows stay as they were."""
    if is_text(old.type):
        new = _written(old, values, skipped)
    elif is_spark(old.type):
        dense = {"type": pa.array(np.ones(len(old), np.int8))}
        dense["values"] = _listed(old.field("values"), values, same=False)
        fields = list(old.type)
        parts = [dense.get(f.name, pa.nulls(len(old))).cast(f.type) for f in fields]
        new = pa.StructArray.from_arrays(parts, fields=fields)
    else:
        new = _listed(old, values, same=width_of(old) == values.shape[1])
    if not skipped.any():
        return new
    rows = np.arange(len(old))
    try:
        both = pa.concat_arrays([new, old.cast(new.type)])
    except pa.ArrowException:  # The new type has no room for a vector of the old width.
        return new.take(pa.array(rows, mask=skipped))
    return both.take(rows + len(old) * skipped)


def _flatten(cells: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """All the entries in one array, and how many each row has."""
    cells = getattr(cells, "storage", cells)
    if is_spark(cells.type):
        cells = pa.array(map(_dense, cells.to_pylist()), pa.list_(pa.float64()))
    if is_text(cells.type):
        cells = _split(numbers.tidy(cells))
    if not is_list(cells.type):
        return cells, np.asarray(cells.is_valid()).astype(int)
    lengths = np.asarray(pc.list_value_length(cells).fill_null(0))
    if not is_list((flat := cells.flatten()).type):
        return flat, lengths
    flat, inner = _flatten(flat)
    return flat, np.diff(np.append(0, inner.cumsum())[np.append(0, lengths.cumsum())])


def _dense(vector: dict[str, Any] | None) -> Any:
    """The entries of one of Spark's vectors, which is sparse if its type is 0."""
    if not vector or vector["type"]:
        return vector and vector["values"]
    return np.bincount(np.array(vector["indices"], int), vector["values"], vector["size"]) * 1.0


def _split(text: pa.Array) -> pa.Array:
    if numbers.matches(text, r"^\w+\(|np\.").any():  # As Python prints arrays and their entries.
        text = pc.replace_substring_regex(text, r"^\w+\(|np\.\w+\(|,\s*\w+=[^\]]*$", "")
        text = pc.replace_substring(text, ")", "")
    text = pc.utf8_trim(text, "[]{}() \t\r\n")
    for mark in ",;|":
        text = pc.replace_substring(text, mark, " ")
    return pc.ascii_split_whitespace(pc.if_else(pc.equal(text, ""), None, text))


def _written(old: pa.Array, values: np.ndarray, skipped: np.ndarray) -> pa.Array:
    """Vectors as text, with the brackets and the separator of the first that was mapped."""
    example = as_text(old[int(skipped.argmin())].as_py())
    example = re.sub(r"np\.\w+\(([^)]*)\)", r"\1", example)
    opening, closing = (re.findall(f"({end})", example)[0][0] for end in (OPENING, CLOSING))
    found = re.search(SEPARATOR, example[len(opening) : len(example) - len(closing)])
    separator = re.sub(r"\s+", " ", found[0]) if found else ","
    entries = pa.array(values.ravel()).cast(pa.string())
    lists = pa.FixedSizeListArray.from_arrays(entries, values.shape[1]).cast(pa.list_(pa.string()))
    joined = pc.binary_join(lists, separator)
    return pc.binary_join_element_wise(opening.strip(), joined, closing.strip(), "").cast(old.type)


def _listed(old: pa.Array, values: np.ndarray, *, same: bool) -> pa.Array:
    """Vectors in the kind of list that `old` has, and in its shape if their width is the `same`."""
    kind, width = old.type, values.shape[1]
    if isinstance(old, pa.ExtensionArray):
        storage = _listed(old.storage, values, same=same)
        if not isinstance(kind, pa.FixedShapeTensorType):
            return storage
        axes = (kind.shape, kind.dim_names, kind.permutation) if same else ([width],)
        tensor = pa.fixed_shape_tensor(storage.type.value_type, *axes)
        return pa.ExtensionArray.from_storage(tensor, storage.cast(tensor.storage_type))
    if is_list(kind.value_type):
        inner = old.flatten()
        length = width_of(inner) if same else width
        entries = _listed(inner, values.reshape(-1, length), same=same)
        width //= length
    else:
        (entries,) = numbers.retyped(values.reshape(-1, 1), kind.value_type)
    field = kind.value_field.with_type(entries.type)
    lists = pa.FixedSizeListArray.from_arrays(entries, type=pa.list_(field, width))
    if pa.types.is_fixed_size_list(kind):
        return lists
    return lists.cast(pa.large_list(field) if pa.types.is_large_list(kind) else pa.list_(field))
