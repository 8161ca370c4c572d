"""A folder of unfinished work, which one run owns. This module needs no torch."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from unpaired.core.errors import RunError

PATIENCE_SECONDS = 5  # For a run that is just writing its last checkpoint.
LOCK = "lock"


@contextmanager
def owned(folder: Path, *, keep: bool = False) -> Iterator[Path]:
    """Hold `folder` against other processes. Unless `keep`, remove it once the work succeeds.

    After a failure it stays, if it holds anything to resume from. The lock is the file system's,
    so it ends with its process and holds between nodes.
    """
    with _acquire(folder):
        try:
            yield folder
        except BaseException:
            if not any(path.is_file() and path.name != LOCK for path in folder.rglob("*")):
                shutil.rmtree(folder, ignore_errors=True)
            raise
        if not keep:
            shutil.rmtree(folder, ignore_errors=True)


def _acquire(folder: Path) -> filelock.AcquireReturnProxy:
    """Each try starts afresh, since a run that ends removes the folder with its lock."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        with suppress(filelock.Timeout, FileNotFoundError):
            folder.mkdir(parents=True, exist_ok=True)
            return filelock.FileLock(folder / LOCK).acquire(timeout=0)
        if time.monotonic() > deadline:
            raise RunError(f"another run is using {folder}. Wait for it, or stop it.")
        time.sleep(0.05)
