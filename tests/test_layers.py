"""Imports run one way, and no package reaches into another's underscored modules."""

import ast
from pathlib import Path

import unpaired

ROOT = Path(unpaired.__file__).parent
ORDER = (
    "core formats transport training networks autoencoder alignment photos problem maps "
    "evaluation checks spaces model fitting estimator methods api adapter report experiments "
    "pipeline commands cli"
).split()


def imports():
    for path in ROOT.rglob("*.py"):
        own = path.relative_to(ROOT).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "unpaired":
                for alias in node.names:
                    other = (*node.module.split(".")[1:], alias.name)
                    if own != ("__init__",) and other != ("__version__",):
                        yield own, other


def test_imports_run_one_way():
    found = list(imports())
    assert len(found) > 100
    assert not [(a, b) for a, b in found if ORDER.index(b[0]) > ORDER.index(a[0])]


def test_underscored_names_stay_in_their_package():
    private = [(a, b, n) for a, b in imports() for n, part in enumerate(b) if part.startswith("_")]
    assert private and not [(a, b) for a, b, n in private if a[:n] != b[:n]]
