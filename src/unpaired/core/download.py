"""Downloads that are verified before they get their name."""

import http.client
import logging
import os
import shutil
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from unpaired.core.errors import InputError, RunError
from unpaired.core.files import whole

TIMEOUT_SECONDS = 60
log = logging.getLogger(__name__)


def local_copy(name: str) -> Path | None:
    """The file or folder `name` under $UNPAIRED_DATA, if the user keeps it there."""
    root = os.environ.get("UNPAIRED_DATA")
    if not root:
        return None
    if not Path(root).is_dir():
        raise InputError(f"UNPAIRED_DATA is {root}, which is not a folder. Correct or unset it.")
    path = Path(root) / name
    return path if path.exists() else None


@contextmanager
def fetching(url: str, path: Path, place: str) -> Iterator[tuple[BinaryIO, Path]]:
    """Yield the response and a draft of `path`. `place` is where a local copy would go."""
    log.info("Downloading %s", url)
    cure = f"Try again, or get it by hand, save it as $UNPAIRED_DATA/{place} and run again."
    with whole(path) as draft:
        try:
            with urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response:
                if (
                    response.peek(64)
                    .lstrip()
                    .lower()
                    .startswith((b"<!doctype", b"<html", b"<?xml"))
                ):
                    raise InputError(
                        "the answer is a web page, such as a notice of a used-up quota"
                    )
                yield response, draft
        except (OSError, http.client.HTTPException, InputError) as error:
            raise RunError(f"could not download {url}: {error}. {cure}") from None


def download(url: str, path: Path, place: str, verify: Callable[[Path], object]) -> None:
    """Save `url` as `path`. `verify` raises InputError for wrong content."""
    with fetching(url, path, place) as (response, draft):
        with draft.open("wb") as file:
            shutil.copyfileobj(response, file)
        if getattr(response, "length", None):
            raise InputError("the connection ended early")
        verify(draft)
