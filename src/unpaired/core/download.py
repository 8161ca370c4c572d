"""Downloads that resume, and are verified before they get their name."""

import http.client
import logging
import os
import shutil
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path

from unpaired.core.errors import InputError, RunError
from unpaired.core.limits import LONGEST_LINE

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
def fetching(url: str, place: str) -> Iterator[None]:
    """Announce a download, and explain its failure. `place` is where a local copy would go."""
    log.info("Downloading %s", url)
    try:
        yield
    except (OSError, http.client.HTTPException, InputError) as error:
        raise RunError(
            f"could not download {url}: {error}. Try again, or get it by hand, save it as "
            f"$UNPAIRED_DATA/{place} and run again."
        ) from None


def download(
    url: str, path: Path, place: str, verify: Callable[[Path], object], lines: int | None = None
) -> None:
    """Save `url`, or its first `lines`, as `path`. `verify` raises InputError for wrong content.

    What arrived before a break stays beside `path`, and the next call asks only for the rest,
    provided that the server still has that version of the file.
    """
    if path.exists():
        return
    part, version = (path.with_name(f"{kind}-{path.name}") for kind in ("part", "version"))
    with fetching(url, place):
        _extend(part, version, url, lines)
        try:
            verify(part)
        except InputError:
            part.unlink()
            raise
    version.unlink()
    part.replace(path)


def _extend(part: Path, version: Path, url: str, lines: int | None) -> None:
    """`version` keeps the server's name for the content that `part` is the start of."""
    held = version.read_text() if part.exists() and version.exists() else ""
    rest = {"Range": f"bytes={part.stat().st_size}-", "If-Range": held} if held else {}
    request = urllib.request.Request(url, headers=rest)
    try:
        response = urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS)
    except urllib.error.HTTPError as error:
        if error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:  # Nothing is missing.
            return
        raise
    with response:
        resumed = response.status == HTTPStatus.PARTIAL_CONTENT
        start = b"" if resumed else response.peek(64).lstrip().lower()
        if start.startswith((b"<!doctype", b"<html", b"<?xml")):
            raise InputError("the answer is a web page, such as a notice of a used-up quota")
        if response.length is None and not response.chunked:
            raise InputError("the answer has no length, so a cut in it would go unnoticed")
        with part.open("a+b" if resumed else "w+b") as file:
            if not resumed:
                version.write_text(
                    response.headers["ETag"] or response.headers["Last-Modified"] or ""
                )
            if lines is None:
                shutil.copyfileobj(response, file)
            else:
                file.seek(0)
                lines -= sum(line.endswith(b"\n") for line in file)
                while lines and (line := response.readline(LONGEST_LINE)):
                    file.write(line)
                    lines -= line.endswith(b"\n") or len(line) == LONGEST_LINE
        if response.length and lines != 0:
            raise InputError("the connection ended early")
