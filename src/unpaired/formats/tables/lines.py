"""The lines of a text file that may be compressed. Bytes that are not UTF-8 survive."""

import lzma
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from unpaired.core.errors import InputError
from unpaired.core.limits import LONGEST_ROW
from unpaired.formats.compressed import is_compressed

BOM = "\ufeff"


def open_text(path: Path, mode: str = "r", encoding: str = "utf-8") -> IO[str]:
    opened: Any = open
    if is_compressed(path):
        import smart_open

        opened = partial(smart_open.open, compression=path.suffix.lower())
    return opened(path.absolute(), mode, encoding=encoding, errors="surrogateescape", newline="")


class Lines:
    """An open file that gives lines, each with its own end, or many lines at once."""

    def __init__(self, path: Path, file: IO[str]) -> None:
        self.path, self.file = path, file
        self.count = 0  # Of the lines that were given.

    def __iter__(self) -> Iterator[str]:
        return iter(self.read, "")

    def read(self, size: int = 0) -> str:
        """`size` characters, and the rest of the line in which they end."""
        start, rest = self.file.read(size), self.file.readline(LONGEST_ROW)
        self.count += start.count("\n") + bool(rest or start[-1:] not in "\n")
        if len(rest) == LONGEST_ROW:
            raise InputError(
                f"{self.path}, line {self.count}: longer than the limit of {LONGEST_ROW:,} "
                "characters. Write one sample a line."
            )
        return start + rest


@contextmanager
def open_lines(path: Path, encoding: str = "utf-8-sig") -> Iterator[Lines]:
    try:
        with open_text(path, encoding=encoding) as file:
            yield Lines(path, file)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{path}: cannot be read ({error}). Copy or export it again.") from None


def read_lines(path: Path, encoding: str = "utf-8-sig") -> Iterator[str]:
    with open_lines(path, encoding) as file:
        if first := file.read():
            _check_first(path, first)
            yield first
            yield from file


def mark_of(path: Path) -> str:
    """The byte-order mark with which a file starts, if any."""
    return BOM if next(read_lines(path, "utf-8"), "").startswith(BOM) else ""


def end_of(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :] or "\n"


def _check_first(path: Path, line: str) -> None:
    if "\0" in line[:16]:
        raise InputError(f"{path}: UTF-16, or not text at all. Save it as UTF-8 (CSV UTF-8).")
    if re.match(r"\s*<(!doctype|html|\?xml)", line, re.IGNORECASE):
        raise InputError(f"{path}, line 1: an HTML or XML page, not a table. Download it again.")
