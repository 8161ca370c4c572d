"""The parts of the manual that are made from the code. It is a MkDocs hook, and a script.

Between `<!--= EXPRESSION -->` and `<!--=-->` a page holds the value of that expression, which may
use this file's functions and the modules of `unpaired.checks`. The values are committed, for those
who read the Markdown: `python docs/from_code.py` writes them, and a build fails if one is stale.
"""

import importlib
import inspect
import json
import logging
import pkgutil
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click

from unpaired import checks, maps
from unpaired.cli import main
from unpaired.commands.evaluate import LABELS
from unpaired.pipeline import schema
from unpaired.report import glossary

MARKED = re.compile(r"(<!--= (.+?) -->).*?(<!--=-->)", re.S)
CHECKS = {
    module.name: importlib.import_module(f"{checks.__name__}.{module.name}")
    for module in pkgutil.iter_modules(checks.__path__)
}


def usage(verb: str) -> str:
    """A command's help, with its flags as a table."""
    command = main.commands[verb]
    context = click.Context(command, info_name=f"unpaired {verb}")
    flags = (
        own.get_help_record(context) for own in command.params if isinstance(own, click.Option)
    )
    rows = [(f"`{flag}`", text.replace("<", "&lt;")) for flag, text in filter(None, flags)]
    text = inspect.cleandoc(command.help or "")
    table = _table(("Flag", "Meaning"), rows) if rows else "\n\n"
    return f"\n\n```text\n{command.get_usage(context)}\n```\n\n{text}{table}"


def settings(owner: str) -> str:
    """The table of a method's settings, or of those of the class `module:Name`."""
    fields = (find(owner) if ":" in owner else maps.method(owner).settings_class).model_fields
    rows = [(f"`{name}`", _default(own), _meaning(own)) for name, own in fields.items()]
    return _table(("Setting", "Default", "Meaning"), rows)


def defaults(owner: str) -> str:
    """The settings of the class `module:Name`, on one line."""
    fields = find(owner).model_fields
    return ", ".join(f"`{name}` ({_default(own)})" for name, own in fields.items())


def keys(name: str, base: str = "Settings") -> str:
    """The table of the keys that a class of params.yaml's schema adds to `base`."""
    return _table(("Key", "Meaning"), _keys(getattr(schema, name), getattr(schema, base)))


def kinds() -> str:
    """The table of the keys of the papers' datasets."""
    rows = [
        (f"`{name}`" * (not number), *row)
        for name, kind in schema.KINDS.items()
        for number, row in enumerate(_keys(kind, schema.Dataset) if name != "files" else ())
    ]
    return _table(("Kind", "Key", "Meaning"), rows)


def scores() -> str:
    """The table of the scores that `evaluate` prints."""
    sides = {glossary.HIGHER: "Higher", glossary.LOWER: "Lower", 0: ""}
    known = {name: glossary.score(name) for name in LABELS}
    rows = [(f"`{name}`", sides[own.better], own.meaning) for name, own in known.items()]
    return _table(("Key", "Better", "Meaning"), rows)


def find(name: str) -> Any:
    """A member of the package, as `module:NAME`."""
    return pkgutil.resolve_name(f"unpaired.{name}")


def _keys(kind: Any, base: Any) -> Iterator[tuple[str, str]]:
    names = []
    for name, field in kind.model_fields.items():
        if name not in base.model_fields:
            plain = not field.is_required() and field.default_factory is None
            plain = plain and field.default is not None
            names.append(f"`{name}`" + (f" ({_default(field)})" if plain else ""))
            if field.description:
                yield ", ".join(names), _meaning(field)
                names = []
    if names:
        raise ValueError(f"{kind.__name__} says nothing of {names}")


def _default(field: Any) -> str:
    value = field.get_default(call_default_factory=True)
    return "None" if value is None else re.sub(r'"|\.0\b', "", json.dumps(value))


def _meaning(field: Any) -> str:
    parts = field.annotation, *(get_args(field.annotation) if field.default is None else ())
    choices = [one for part in parts if get_origin(part) is Literal for one in get_args(part)]
    listed = ", ".join(f"`{choice}`" for choice in choices)
    return (field.description or "") + f" One of {listed}." * bool(choices)


def _table(head: tuple[str, ...], rows: Iterable[Iterable[str]]) -> str:
    first, *lines = (
        "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in row) + " |"
        for row in (head, *rows)
    )
    return "\n".join(["\n", first, "|---" * len(head) + "|", *lines, "\n"])


def _value(found: re.Match[str]) -> str:
    value = eval(found[2], globals() | CHECKS)
    return value if isinstance(value, str) else f"{value:,g}".replace("-", "−")


def filled(text: str) -> str:
    return MARKED.sub(lambda found: found[1] + _value(found) + found[3], text)


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    if filled(markdown) != markdown:
        message = "%s is behind the code. Run: python docs/from_code.py"
        logging.getLogger("mkdocs.hooks").warning(message, page.file.src_uri)
    return MARKED.sub(_value, markdown)


if __name__ == "__main__":
    for path in Path(__file__).parent.glob("*.md"):
        path.write_text(filled(path.read_text(encoding="utf-8")), encoding="utf-8")
