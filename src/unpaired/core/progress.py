"""Progress of long work: a bar on a terminal, and an occasional line in a log."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

LOG_SECONDS = 20.0

T = TypeVar("T")
log = logging.getLogger(__name__)


def progress(
    items: Iterable[T], name: str, total: int | None = None, *, done: int = 0
) -> Iterator[T]:
    """Yield `items`, of which `done` came before, and report whenever the logger is listening."""
    if sys.stderr.isatty() and log.isEnabledFor(logging.INFO):
        yield from tqdm(items, name, total, leave=False, initial=done, delay=1)
        return
    logged = time.monotonic()
    for count, item in enumerate(items, done):
        if time.monotonic() - logged > LOG_SECONDS:
            log.info("%s: %d%s", name, count, f" of {total}" if total else "")
            logged = time.monotonic()
        yield item
