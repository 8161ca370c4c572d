"""Which files an output may replace.

A command replaces only an empty file, or an output of ours that nobody has changed since. To know
those, it keeps a receipt for each in the user's state folder. Receipts hold no names and no data.
"""

import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_state_path

from unpaired.core.errors import InputError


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


def why_kept(output: Path, ours: bool, kind: str) -> str | None:
    """Why an existing file must not be replaced, if so. `ours` says that it is a `kind` of ours."""
    status = output.stat()
    if not (status.st_mode & stat.S_IWUSR and os.access(output, os.W_OK)):
        return f"{output} is write-protected"
    return f"{output} exists and is not {kind}" if status.st_size and not ours else None


@contextmanager
def replacing(output: Path, model: Path, *, force: bool) -> Iterator[None]:
    """Guard the file `output`, which is made from `model` inside, and then keep its receipt."""
    if output.is_file() and not force:
        reason = why_kept(output, _has_receipt(output), "an unchanged output of unpaired")
        if _has_receipt(output, model):
            reason = f"{model} was fitted to {output}"
        if reason:
            raise InputError(
                f"{reason}, so it is left as it is. Choose another name, or add --force."
            )
    yield
    if output.is_file():
        keep_receipt(output)


def keep_receipt(file: Path, *models: Path) -> None:
    """Note that we wrote `file` as it is now or, with a model, that it was fitted to `file`."""
    with suppress(OSError):  # With no receipt, the file is only protected more.
        receipt = _receipt(file, *models)
        receipt.parent.mkdir(parents=True, exist_ok=True)
        receipt.write_text(_state(file))


def _has_receipt(file: Path, *models: Path) -> bool:
    try:
        return _receipt(file, *models).read_text() == _state(file)
    except OSError:
        return False


def _receipt(*paths: Path) -> Path:
    name = hashlib.sha256(b"\0".join(bytes(path.resolve()) for path in paths)).hexdigest()
    return user_state_path("unpaired") / "receipts" / name


def _state(file: Path) -> str:
    status = file.stat()
    return f"{status.st_size} {status.st_mtime_ns}"
