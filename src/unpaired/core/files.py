"""Outputs that appear whole or not at all."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from unpaired.core.errors import InputError

SCRATCH = ".partial-" + "[0-9a-f]" * 32


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """Yield a scratch path of the same name; what is made there becomes `path` on success.

    The result may be a file, or a folder if `path` is absent or an empty folder. It keeps the
    permissions of what it replaces. If `path` is a link, the link stays and its target is replaced.
    """
    target = Path(os.path.realpath(path))
    if os.path.lexists(target) and not (target.is_file() or target.is_dir()):
        raise InputError(f"{path} is not a plain file or a folder. Choose another output.")
    target.parent.mkdir(parents=True, exist_ok=True)
    _clear_abandoned(target.parent)
    with _scratch(target.parent) as scratch:
        draft = scratch / (target.name if path.name in ("", "..") else path.name)
        yield draft
        if draft.is_file():
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
        if target.exists() and target.is_dir() == draft.is_dir():
            with suppress(OSError, AttributeError):  # Only members may give a file to a group.
                os.chown(draft, -1, target.stat().st_gid)
            shutil.copymode(target, draft)
        draft.replace(target)


def digest(path: Path, algorithm: str = "sha256") -> str:
    """The hexadecimal hash of a file's bytes."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


@contextmanager
def _scratch(parent: Path) -> Iterator[Path]:
    """A private folder. The lock beside it is held for as long as the folder exists."""
    scratch = parent / f".partial-{uuid.uuid4().hex}"
    lock = scratch.with_suffix(".lock")
    try:
        with FileLock(lock):
            scratch.mkdir(0o700)
            try:
                yield scratch
            finally:
                shutil.rmtree(scratch)
    finally:
        lock.unlink(missing_ok=True)


def _clear_abandoned(parent: Path) -> None:
    """Remove the drafts whose lock nobody holds, since the run that made them was killed."""
    for scratch in parent.glob(SCRATCH):
        lock = scratch.with_suffix(".lock")
        with suppress(OSError):  # A lock that is held, or another user's draft.
            with FileLock(lock, timeout=0):
                shutil.rmtree(scratch, ignore_errors=True)
            lock.unlink(missing_ok=True)
