"""Where a model and its outputs may be written."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

from unpaired.core import storage
from unpaired.core.errors import InputError
from unpaired.core.files import whole
from unpaired.formats import Format, Journey


def check_output(output: Path, *inputs: Path | None, folder: bool = False) -> None:
    """Refuse an output that would destroy or pollute an input, or a folder's content."""
    for given in filter(None, inputs):
        if output.exists() and given.exists() and output.samefile(given):
            raise InputError(f"{output} is also an input. Choose another output.")
        if output.resolve().is_relative_to(given.resolve()):
            raise InputError(f"{output} lies inside the input {given}. Choose a place outside it.")
    if folder and output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise InputError(
            f"{output} exists and is not an empty folder. Remove it, or choose another."
        )
    if not folder and output.exists() and not output.is_file():
        raise InputError(f"{output} is not a plain file. Give a file's name.")


def rewritten(given: Format, journey: Journey, output: Path | None) -> Any:
    """The input after its journey: in memory, or whole in the file `output`."""
    if output:
        check_output(output, given.path, folder=given.writes_folder(output))
    elif given.path:
        raise InputError(f"{given.path}: read it into memory first, or use `unpaired apply`.")
    with whole(output) if output else nullcontext() as draft:
        return given.rewrite(journey, draft)


def check_model_output(output: Path, *inputs: Path | None) -> None:
    """As `check_output`; and a model replaces only a model or an empty file."""
    check_output(output, *inputs)
    if output.exists() and output.stat().st_size and not storage.is_model(output):
        raise InputError(
            f"{output} exists and is not a model, so it is left as it is. "
            "Choose another name, or remove it."
        )
