"""`unpaired apply`: map a whole input to an output of its own kind."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from unpaired.core.console import echo
from unpaired.core.errors import InputError
from unpaired.core.files import whole
from unpaired.core.outputs import check_output, replacing
from unpaired.fitting import options
from unpaired.model.model import Model
from unpaired.model.regions import Flags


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
    flags: Path | None,
    **how: Any,
) -> None:
    """`how` is `time`, `detail` and `clip`."""
    check_output(output, path, model_path, folder=output.is_dir())
    gathered = Flags() if flags else None
    if flags:
        if flags.suffix.lower() != ".csv" or flags.resolve() == output.resolve():
            raise InputError(
                f"--flags: {flags} must be a .csv file of its own. Choose another name."
            )
        check_output(flags, path, model_path, output)
    with (
        replacing(output, model_path, force=force),
        replacing(flags, model_path, force=force) if flags else nullcontext(),
    ):
        model = Model.read(model_path, device, method)
        # With two domains, --use may be given once for each, as it was for the fit.
        readings = options.for_each_side(settings, use, 1 + model.two_sided)
        start, _ = model.ends(source, to, reverse=reverse)
        changes = readings[-1] if start == "target" else readings[0]
        model.apply(
            path, output, source, to, reverse=reverse, changes=changes, flags=gathered, **how
        )
        echo(f"Wrote {output}")
        if flags and gathered:
            _write_flags(flags, gathered.columns())


def _write_flags(path: Path, columns: dict[str, np.ndarray]) -> None:
    """A line for each row of the input, which it numbers from 0."""
    table = np.stack(list(columns.values()), axis=1)
    with whole(path) as draft:
        numbered = np.column_stack([np.arange(len(table)), table])
        np.savetxt(draft, numbered, "%d", ",", header=",".join(["row", *columns]), comments="")
    echo(f"Wrote {path}: " + ", ".join(f"{own.sum()} {name}" for name, own in columns.items()))
