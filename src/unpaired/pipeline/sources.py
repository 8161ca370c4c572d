"""Which source files a stage runs, found by following imports."""

import ast
import hashlib
import importlib.util
from collections.abc import Iterable, Iterator
from pathlib import Path

from unpaired.core.errors import InputError

PACKAGE = Path(__file__).resolve().parents[1]
# What these modules use, but find by its name.
UNSEEN = {"unpaired.pipeline.page": "pipeline/page.html", "unpaired.formats": "formats/**/*.py"}


class Sources:
    """Follows imports within this package and the project's folder, reading each file once."""

    def __init__(self) -> None:
        self._read: dict[str, tuple[dict[Path, str], set[str]]] = {}

    def hashes(self, modules: Iterable[str]) -> dict[Path, str]:
        """The hash of the file of each of `modules`, and of all that they import."""
        found, seen, waiting = {}, set(), set(modules)
        for name in waiting:  # A user's module counts even if it is installed.
            if not locate(name) and (path := _installed(name)):
                found[path] = short_hash(path.read_bytes())
        while waiting:
            seen.add(name := waiting.pop())
            if name not in self._read:
                self._read[name] = _inspect(name, locate(name))
            found |= self._read[name][0]
            waiting |= self._read[name][1] - seen
        return found


def locate(module: str) -> Path | None:
    """The file of a module of this package; or of the project's folder, as a relative path."""
    parts = module.split(".")
    base = PACKAGE.joinpath(*parts[1:]) if parts[0] == "unpaired" else Path(*parts)
    return next((p for p in (base / "__init__.py", Path(f"{base}.py")) if p.is_file()), None)


def short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _installed(module: str) -> Path | None:
    try:
        spec = importlib.util.find_spec(module)
    except (ImportError, ValueError):  # `checking` says so.
        return None
    return Path(spec.origin) if spec and spec.origin and spec.origin.endswith(".py") else None


def _inspect(name: str, path: Path | None) -> tuple[dict[Path, str], set[str]]:
    if path is None:
        return {}, set()
    content, imports = path.read_bytes(), set()
    try:
        tree = ast.parse(content)
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}") from None
    for node in _statements(tree):
        if isinstance(node, ast.Import):
            imports |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            package = path.parent.parts[: len(path.parts) - node.level] if node.level else ()
            module = ".".join(filter(None, (*package, node.module)))
            imports |= {module, *(f"{module}.{alias.name}" for alias in node.names)}
    unseen = PACKAGE.glob(UNSEEN[name]) if name in UNSEEN else ()
    hashes = {path: short_hash(content)} | {p: short_hash(p.read_bytes()) for p in unseen}
    return hashes, imports - {"unpaired", ""}  # The top of the package only lists what it offers.


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """As `ast.walk`, but many times faster for leaving out the expressions."""
    for field in ("body", "orelse", "handlers", "finalbody", "cases"):
        for child in getattr(node, field, ()):
            yield child
            yield from _statements(child)
