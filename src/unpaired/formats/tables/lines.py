"""The lines of a text file that may be compressed. Bytes that are not UTF-8 survive."""

import lzma
import re
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

from unpaired.core.errors import InputError
from unpaired.core.limits import LONGEST_ROW

COMPRESSIONS = (".gz", ".bz2", ".xz")
BOM = "\ufeff"


def suffix_of(path: Path) -> str:
    """The ending that says what a file holds, such as `.csv` for `a.CSV.gz`."""
    return (Path(path.stem) if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


def open_text(path: Path, mode: str = "r", encoding: str = "utf-8") -> IO[str]:
    opened: Any = open
    if path.suffix.lower() in COMPRESSIONS:
        import smart_open

        opened = partial(smart_open.open, compression=path.suffix.lower())
    return opened(path.absolute(), mode, encoding=encoding, errors="surrogateescape", newline="")


def read_lines(path: Path, encoding: str = "utf-8-sig") -> Iterator[str]:
    """Each line with its own line end."""
    try:
        with open_text(path, encoding=encoding) as file:
            for number, line in enumerate(iter(lambda: file.readline(LONGEST_ROW), ""), 1):
                if number == 1:
                    _check_first(path, line)
                if len(line) == LONGEST_ROW:
                    raise InputError(
                        f"{path}, line {number}: longer than the limit of {LONGEST_ROW:,} "
                        "characters. Write one sample a line."
                    )
                yield line
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{path}: cannot be read ({error}). Copy or export it again.") from None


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
