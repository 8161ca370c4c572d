"""`unpaired apply`: map a whole input to an output of its own kind."""

from pathlib import Path
from typing import Any

from unpaired.core.console import say
from unpaired.core.errors import InputError
from unpaired.core.settings import unknown
from unpaired.fitting import options
from unpaired.model.hub import Hub
from unpaired.model.loading import load
from unpaired.model.model import Model
from unpaired.model.outputs import check_output
from unpaired.model.passage import Passage
from unpaired.problem import SIDES


def apply(
    model_path: Path,
    path: Path,
    output: Path,
    *,
    reverse: bool,
    source: str | None,
    to: str | None,
    time: float,
    detail: bool,
    clip: bool,
    use: options.Use,
    settings: dict[str, Any],
    device: str,
    method: str | None,
) -> None:
    check_output(output, path, model_path, folder=output.is_dir())
    model = load(model_path, device=device, method=method)
    if isinstance(model, Hub):
        if detail:
            raise InputError("--detail is for images.")
        (changes,) = options.for_each_side(settings, use, 1)
        how: dict[str, Any] = {"reverse": reverse, "time": time, "clip": clip}
        model.rewrite(path, output, (source, to), changes=changes, **how)
    else:
        reverse = is_reverse(model, source, to, reverse=reverse)
        passage = Passage(model.map, model.domains, reverse=reverse, time=time, clip=clip)
        changes = options.for_each_side(settings, use)[reverse]
        model.rewrite(path, passage, output, detail=detail, changes=changes)
    say(f"Wrote {output}")


def is_reverse(model: Model, source: str | None, to: str | None, *, reverse: bool) -> bool:
    """The direction that the flags give for two domains, which go by their roles or their files."""
    names = model.findings.get("names", ())
    sides = {name: side for known in (names, SIDES) for side, name in enumerate(known)}
    ways = set()
    for flag, name, end in (("--from", source, 0), ("--to", to, 1)):
        if name is not None and name not in sides:
            raise InputError(f"{flag}: {unknown('domain', name, sides)}")
        if name is not None:
            ways.add(sides[name] != end)
    if len(ways) > 1:
        raise InputError("--from and --to name the same domain.")
    return reverse != any(ways)
