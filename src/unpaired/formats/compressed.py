"""Files that may be compressed, as their names say."""

import gzip
import io
import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from unpaired.core.errors import InputError

SUFFIXES = (".gz", ".bz2", ".xz")


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def ending(path: Path) -> str:
    """The suffix in lower case, before that of any compression."""
    return (path.with_suffix("") if is_compressed(path) else path).suffix.lower()


def stem(path: Path) -> str:
    """The name without its suffix, and without that of any compression."""
    return (path.with_suffix("") if is_compressed(path) else path).stem


@contextmanager
def reading(path: Path) -> Iterator[io.BufferedReader]:
    with path.open("rb", buffering=2**20) as file:
        if not is_compressed(path):
            yield cast(io.BufferedReader, file)
            return
        from smart_open.compression import compression_wrapper

        try:
            with compression_wrapper(file, "rb") as plain:
                yield io.BufferedReader(plain, 2**18)
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise InputError(f"{path}: cut short or damaged ({error}). Get it again.") from None


@contextmanager
def writing(path: Path) -> Iterator[IO[bytes]]:
    from smart_open.compression import compression_wrapper

    with path.open("wb") as file:
        if path.suffix.lower() == ".gz":  # Quicker than the default, and the same on every run.
            output = gzip.GzipFile(fileobj=file, mode="wb", compresslevel=4, mtime=0)
        else:
            output = compression_wrapper(file, "wb")
        with output:
            yield cast(IO[bytes], output)
