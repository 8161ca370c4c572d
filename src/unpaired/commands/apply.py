"""`unpaired apply`: map a whole input to an output of its own kind."""

from pathlib import Path
from typing import Any

from unpaired.core.console import echo
from unpaired.core.outputs import check_output, replacing
from unpaired.fitting import options
from unpaired.model.model import Model


def apply(
    model_path: Path,
    path: Path,
    output: Path,
    *,
    reverse: bool,
    source: str | None,
    to: str | None,
    use: options.Use,
    settings: dict[str, Any],
    device: str,
    method: str | None,
    force: bool,
    **how: Any,
) -> None:
    """`how` is `time`, `detail` and `clip`."""
    check_output(output, path, model_path, folder=output.is_dir())
    with replacing(output, model_path, force=force):
        model = Model.read(model_path, device, method)
        # With two domains, --use may be given once for each, as it was for the fit.
        readings = options.for_each_side(settings, use, 1 + model.two_sided)
        start, _ = model.ends(source, to, reverse=reverse)
        changes = readings[-1] if start == "target" else readings[0]
        model.apply(path, output, source, to, reverse=reverse, changes=changes, **how)
    echo(f"Wrote {output}")
