"""A folder of unfinished work, which one run owns. This module needs no torch."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from unpaired.core.errors import RunError

PATIENCE_SECONDS = 5  # For a run that is just writing its last checkpoint.
LOCK = "lock"


@contextmanager
def owned(folder: Path) -> Iterator[Path]:
    """Hold `folder` against other processes, and remove it once the work inside succeeds.

    After a failure it stays, if it holds anything to resume from. The lock is the file system's,
    so it ends with its process and holds between nodes.
    """
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / LOCK).acquire(timeout=PATIENCE_SECONDS)
    except filelock.Timeout:
        raise RunError(f"another run is using {folder}. Wait for it, or stop it.") from None
    with lock:
        try:
            yield folder
        except BaseException:
            if not any(path.is_file() and path.name != LOCK for path in folder.rglob("*")):
                shutil.rmtree(folder, ignore_errors=True)
            raise
        shutil.rmtree(folder, ignore_errors=True)
