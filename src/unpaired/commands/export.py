"""`unpaired export`: write a model's map as a file that runs without this library."""

from pathlib import Path

from unpaired.core.console import echo, warn
from unpaired.core.errors import InputError
from unpaired.core.outputs import check_output, replacing
from unpaired.model import export as writer
from unpaired.model.model import Model


def export(
    path: Path, output: Path, *, reverse: bool, source: str | None, to: str | None, force: bool
) -> None:
    check_output(output, path)
    model = Model.read(path, "cpu")
    route = model.route(*model.ends(source, to, reverse=reverse))
    if not route.legs or not (source or model.two_sided):
        raise InputError(
            "name the domain to map with --from, and perhaps another with --to: "
            f"{', '.join(model.names)}."
        )
    with replacing(output, path, force=force):
        writer.export(route, output)
    echo(f"Wrote {output}")
    if model.verdict == "doubtful":
        warn("the verdict on this model is doubtful, and the exported file does not say so")
