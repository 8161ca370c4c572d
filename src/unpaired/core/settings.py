"""Validated settings, with errors that give the key's path and what is allowed there."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from unpaired.core.errors import InputError


class Settings(BaseModel):
    """A frozen record of settings that refuses unknown keys."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    @classmethod
    def parse(cls, values: Mapping[str, Any], path: str = "") -> Self:
        """Validate `values`, which the user wrote under the dotted `path`."""
        try:
            return cls.model_validate({key: _plain(value) for key, value in values.items()})
        except ValidationError as error:
            problems = [cls._explain(problem, path) for problem in error.errors()]
            raise InputError("\n".join(problems)) from None

    @classmethod
    def _explain(cls, problem: Any, path: str) -> str:
        where = ".".join(str(part) for part in (path, *problem["loc"]) if part != "")
        if problem["type"] == "extra_forbidden":
            return f"{where}: {unknown('key', str(problem['loc'][-1]), cls.model_fields)}"
        if problem["type"] == "missing":
            return f"{where}: this key is required"
        return f"{where}: {problem['msg']} (got {problem['input']!r})"

    def replace(self, **changes: Any) -> Self:
        """A copy with `changes` made."""
        return self.model_copy(update=changes)

    def changed(self) -> dict[str, Any]:
        """The settings that differ from their defaults."""
        return self.model_dump(exclude_defaults=True)


def _plain(value: Any) -> Any:
    """NumPy's and torch's numbers and arrays as Python's."""
    return value.tolist() if hasattr(value, "tolist") else value


def listed(settings: Mapping[str, Any]) -> str:
    """Settings as keywords, such as `steps=3, width=4`."""
    return ", ".join(f"{key}={value!r}" for key, value in settings.items())


def unknown(what: str, given: str, allowed: Any) -> str:
    """The message for a name that is not among the `allowed` ones."""
    names = sorted(allowed)
    hint = "".join(f" Did you mean {name!r}?" for name in get_close_matches(given, names, n=1))
    return f"unknown {what} {given!r}.{hint} Allowed: {', '.join(names) or 'none'}"
