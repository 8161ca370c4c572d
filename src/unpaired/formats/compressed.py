"""Streaming the bytes or lines of a file that may be compressed, as its name says."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeVar

from unpaired.core.errors import InputError

TEXT_ERRORS = "surrogateescape"  # Bytes that are not UTF-8 survive a read and a write.
BOM = "\ufeff"
OPENERS: dict[str, Any] = {
    ".gz": partial(gzip.GzipFile, compresslevel=4, mtime=0),  # Quick, and the same on every run.
    ".bz2": bz2.BZ2File,
    ".xz": lzma.LZMAFile,
}

T = TypeVar("T")


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in OPENERS


def ending(path: Path) -> str:
    """The suffix in lower case, before that of any compression."""
    return (path.with_suffix("") if is_compressed(path) else path).suffix.lower()


def stem(path: Path) -> str:
    """The name without its suffix, and without that of any compression."""
    return (path.with_suffix("") if is_compressed(path) else path).stem


@contextmanager
def reading(path: Path) -> Iterator[io.BufferedReader]:
    with OPENERS.get(path.suffix.lower(), io.FileIO)(path, "rb") as file:
        try:
            yield io.BufferedReader(file, 2**18)
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise InputError(
                f"{path}: cannot be read, as it is cut short or damaged ({error}). Get it again."
            ) from None


def writing(path: Path) -> IO[bytes]:
    return OPENERS.get(path.suffix.lower(), open)(path, "wb")


def writing_text(path: Path) -> IO[str]:
    return io.TextIOWrapper(writing(path), "utf-8", TEXT_ERRORS, newline="")


def lines(path: Path, longest: int, encoding: str = "utf-8-sig") -> Iterator[str]:
    """Each line with its own end. One of `longest` characters or more is an error."""
    with reading(path) as file:
        text = io.TextIOWrapper(file, encoding, TEXT_ERRORS, newline="")
        for number, line in enumerate(iter(partial(text.readline, longest), ""), 1):
            if number == 1 and "\0" in line[:200]:
                raise InputError(f"{path}, line 1: UTF-16 or binary, not UTF-8. Save it as UTF-8.")
            if number == 1 and re.match(r"\s*<(!doctype|html|\?xml|error>)", line, re.IGNORECASE):
                raise InputError(f"{path}, line 1: an HTML or XML page. Download the data again.")
            if len(line) == longest:
                raise InputError(
                    f"{path}, line {number}: longer than the limit of {longest:,} characters. "
                    "Write one record a line."
                )
            yield line


def batches(items: Iterable[T], size: Callable[[T], int], most: int) -> Iterator[list[T]]:
    """Gather `items` into lists whose sizes add up to about `most`."""
    batch, total = [], 0
    for item in items:
        batch.append(item)
        if (total := total + size(item)) >= most:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch
