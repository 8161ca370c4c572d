"""The pictures in a folder."""

import os
from collections import Counter, deque
from collections.abc import Callable, Iterator
from pathlib import Path

from PIL import Image

from unpaired.core.errors import InputError
from unpaired.formats.images import reading, writing


def find(folder: Path, warn: Callable[..., None]) -> list[Path]:
    """The visible pictures in and below `folder`, relative to it and sorted."""
    names, passed = [], Counter[str]()
    for path in _files(folder, passed):
        if _is_picture(path):
            names.append(path.relative_to(folder))
        else:
            passed[path.suffix.lower() or "with no ending"] += 1
    listed = ", ".join(f"{count} {kind}" for kind, count in passed.most_common(10))
    if not names:
        raise InputError(
            f"{folder}: no images{f' (only {listed})' if passed else ''}. Give a folder of PNG, "
            "JPEG, WebP, TIFF or other files that Pillow reads."
        )
    if passed:
        warn("%s: %d files are passed over (%s)", folder, passed.total(), listed)
    return sorted(names)


def _is_picture(path: Path) -> bool:
    """By its ending. Other programs use the rare ones too, such as `.fit`, so those are opened."""
    name = reading.formats().get(path.suffix.lower())
    if name is None or name in writing.WRITTEN:
        return name is not None
    try:
        with path.open("rb") as file:
            reading.identify(file)
    except (*reading.DAMAGE, Image.DecompressionBombError) as error:
        return not isinstance(error, Image.UnidentifiedImageError)  # Reading will name the fault.
    return True


def _files(folder: Path, passed: Counter[str]) -> Iterator[Path]:
    """Each folder is entered once: under its own name if it can be, else through a link."""
    entered, waiting = set(folder.resolve().parents), deque([folder])
    while waiting:
        if (real := (current := waiting.popleft()).resolve()) in entered:
            passed["linked to a folder above, or to one already read"] += 1
            continue
        entered.add(real)
        try:
            entries = sorted(os.scandir(current), key=lambda entry: entry.name)
        except OSError as error:
            raise InputError(f"{current}: {error.strerror}. Allow it, or move it away.") from None
        for entry in entries:
            path = current / entry.name
            if entry.name.startswith("."):
                passed["hidden"] += 1
            elif entry.is_symlink() and not path.exists():
                passed["linked to nothing"] += 1
            elif entry.is_dir():
                (waiting.append if entry.is_symlink() else waiting.appendleft)(path)
            elif entry.is_file():
                yield path
