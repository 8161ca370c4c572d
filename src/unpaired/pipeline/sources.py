"""Which source files a stage runs, found by following imports."""

import ast
import hashlib
import importlib.util
import sys
from collections.abc import Iterable
from pathlib import Path

from unpaired.core.errors import InputError

PACKAGE = Path(__file__).resolve().parents[1]


class Sources:
    """Follows imports within this package and the project's folder, reading each file once."""

    def __init__(self) -> None:
        self._read: dict[str, tuple[str, set[str]] | None] = {}

    def hashes(self, modules: Iterable[str]) -> dict[str, str]:
        """The hash of each of `modules`, and of all that they import."""
        found, waiting = {}, set(modules)
        while waiting:
            name = waiting.pop()
            if name not in self._read:
                self._read[name] = _inspect(_locate(name))
            if name not in found and (entry := self._read[name]):
                found[name] = entry[0]
                waiting |= entry[1]
        return dict(sorted(found.items()))

    def add_installed(self, name: str) -> None:
        """Count a user's module that lives outside the project's folder."""
        if name in sys.modules and not _locate(name) and (spec := importlib.util.find_spec(name)):
            self._read[name] = _inspect(Path(spec.origin) if spec.origin else None)


def hash_of(module: str) -> str:
    """The hash of one module of this package or of the project's folder; empty for any other."""
    return _hash(path.read_bytes()) if (path := _locate(module)) else ""


def local_file(module: str) -> Path | None:
    """The file of a user's module, if it is in the project's folder."""
    return None if module.partition(".")[0] == "unpaired" else _locate(module)


def _locate(module: str) -> Path | None:
    parts = module.split(".")
    base = PACKAGE.joinpath(*parts[1:]) if parts[0] == "unpaired" else Path(*parts)
    return next((p for p in (base / "__init__.py", Path(f"{base}.py")) if p.is_file()), None)


def _inspect(path: Path | None) -> tuple[str, set[str]] | None:
    if path is None:
        return None
    content, imports = path.read_bytes(), set()
    try:
        tree = ast.parse(content)
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imports |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            package = path.parent.parts[: len(path.parts) - node.level] if node.level else ()
            module = ".".join(filter(None, (*package, node.module)))
            imports |= {module, *(f"{module}.{alias.name}" for alias in node.names)}
    # The top of the package only lists what it offers.
    return _hash(content), imports - {"unpaired", ""}


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
