"""`unpaired export`: write a model's map as a file that runs without this library."""

import logging
from pathlib import Path

from unpaired.commands.apply import is_reverse
from unpaired.core.console import say
from unpaired.core.errors import InputError
from unpaired.exporting import files
from unpaired.model.hub import Hub
from unpaired.model.loading import load
from unpaired.model.outputs import check_output
from unpaired.model.passage import Passage

log = logging.getLogger(__name__)


def export(path: Path, output: Path, *, reverse: bool, source: str | None, to: str | None) -> None:
    check_output(output, path)
    model = load(path, device="cpu")
    if isinstance(model, Hub):
        legs = [] if source is None else model.route(*(source, to)[:: -1 if reverse else 1]).legs
        if not legs:
            raise InputError(
                f"name the domain to map with --from, and perhaps another with --to: "
                f"{', '.join(model.names)}."
            )
    else:
        reverse = is_reverse(model, source, to, reverse=reverse)
        legs = [Passage(model.map, model.domains, reverse=reverse)]
    files.export(legs, output)
    say(f"Wrote {output}")
    if model.verdict == "doubtful":
        log.warning("the verdict on this model is doubtful, and the exported file does not say so")
