"""The fields of a column of structs or JSON objects, which have names such as `vector.text`."""

from collections.abc import Callable, Mapping
from typing import Any

import pyarrow as pa

SPARK_FIELDS = {"type", "size", "indices", "values"}


def is_spark(kind: pa.DataType) -> bool:
    """Whether this is Spark's vector, which is one value in spite of its fields."""
    return pa.types.is_struct(kind) and {field.name for field in kind} == SPARK_FIELDS


def fields(name: str, column: Any) -> dict[str, Any]:
    """A column, and each of its fields at any depth."""
    found = {name: column}
    if pa.types.is_struct(column.type) and not is_spark(column.type):
        for field, values in zip(column.type, column.flatten()):
            found |= fields(f"{name}.{field.name}", values)
    return found


def with_fields(name: str, column: Any, new: Mapping[str, Any]) -> Any:
    """A column in which the fields that `new` names are replaced."""
    if name in new or len(fields(name, column)) == 1:
        return new.get(name, column)
    parts = [with_fields(f"{name}.{f.name}", column.field(f.name), new) for f in column.type]
    kinds = [field.with_type(part.type) for field, part in zip(column.type, parts)]
    return pa.StructArray.from_arrays(parts, fields=kinds, mask=column.is_null())


def with_values(name: str, old: Any, new: Mapping[str, Any], like: Callable[..., Any]) -> Any:
    """`with_fields` for one Python value. `like(old, new)` gives each new one its form."""
    if name in new:
        return like(old, new[name])
    if isinstance(old, dict):
        return {key: with_values(f"{name}.{key}", own, new, like) for key, own in old.items()}
    return old
