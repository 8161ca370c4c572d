"""How a program of ours speaks: messages on standard error, and an exit status."""

import atexit
import errno
import gc
import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from unpaired.core.errors import InputError, RunError, is_out_of_memory
from unpaired.core.wording import IN_COMMAND, worded

COLLECT_AFTER = 50_000  # New objects.

log = logging.getLogger("unpaired")


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        return level + record.getMessage()


@contextmanager
def reporting() -> Iterator[None]:
    """Show progress and warnings. A foreseen failure exits with 2 for bad input, else 1."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    token = IN_COMMAND.set(True)
    try:
        with warnings.catch_warnings(), _seldom_collecting():
            warnings.showwarning = lambda message, *_: log.warning("%s", message)  # type: ignore[assignment,misc]
            yield
    except BrokenPipeError:  # As under `| head`.
        _discard_output()
    except (InputError, RuntimeError, OSError, MemoryError, KeyboardInterrupt) as error:
        foreseen = isinstance(error, RunError) or not isinstance(error, RuntimeError)
        if not (foreseen or is_out_of_memory(error)):
            raise
        log.error("%s", _describe(error))
        sys.exit(2 if isinstance(error, InputError | FileNotFoundError | NotADirectoryError) else 1)
    finally:
        IN_COMMAND.reset(token)
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """Spare the second that Python spends searching torch's objects for garbage, at both ends."""
    usual = gc.get_threshold()
    gc.set_threshold(COLLECT_AFTER)
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def echo(line: str) -> None:
    """Print a result. The work goes on if nobody reads any longer."""
    try:
        print(line.encode(errors="backslashreplace").decode(), flush=True)
    except BrokenPipeError:
        _discard_output()


def announce(line: str) -> None:
    """Tell what a fit read or chose: on standard output, or in the log of a Python caller."""
    if IN_COMMAND.get():
        echo(line)
    else:
        log.info("%s", worded(line))


def warn(message: str) -> None:
    """Log a warning, which Python shows on standard error by default."""
    log.warning("%s", worded(message))


def _discard_output() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _describe(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return "interrupted. Run the same command to resume."
    if isinstance(error, MemoryError | RuntimeError) and is_out_of_memory(error):
        return "out of memory. Free some, or lower max_rows or the settings that give a size."
    if isinstance(error, OSError) and error.errno == errno.EFBIG:
        return f"the disk is full, or a file's size is limited ({error.strerror}). See `ulimit -f`."
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"the disk is full ({error.strerror}). Free some space and run the same command."
    return str(error)
