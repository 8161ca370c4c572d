"""`unpaired apply`: map a whole input to an output of its own kind."""

from pathlib import Path
from typing import Any

from unpaired.core.console import say
from unpaired.fitting import options
from unpaired.model.loading import load
from unpaired.model.outputs import check_output
from unpaired.model.passage import Passage


def apply(
    model_path: Path,
    path: Path,
    output: Path,
    *,
    reverse: bool,
    time: float,
    detail: bool,
    clip: bool,
    use: options.Use,
    settings: dict[str, Any],
    device: str,
) -> None:
    check_output(output, path, model_path, folder=output.is_dir())
    model = load(model_path, device=device)
    passage = Passage(model.map, model.domains, reverse=reverse, time=time, clip=clip)
    changes = options.for_each_side(settings, use)[reverse]
    model.rewrite(path, passage, output, detail=detail, changes=changes)
    say(f"Wrote {output}")
