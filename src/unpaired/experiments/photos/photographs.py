"""A set of photographs from $UNPAIRED_DATA, laid out as folders to fit and to test on."""

import shutil
from pathlib import Path
from typing import Any

from PIL import Image

from unpaired.core.download import local_copy
from unpaired.core.errors import InputError
from unpaired.core.files import digest
from unpaired.experiments.job import write_part
from unpaired.formats.images import finding

HELD = 64  # The last pictures of a training part, which stand in for a missing validation part.
ORIGINS = {
    "lol": "LOL (Wei et al., 2018): dark pictures as A and bright ones as B, with different "
    "scenes in trainA and trainB, and pairs by name in testA and testB",
    "horse2zebra": "CycleGAN's horse2zebra, as it comes",
}


def prepare(options: dict[str, Any], inputs: dict[str, Path], folder: Path) -> None:
    name, size = options["collection"], options["size"]
    if not (root := local_copy(name)):
        raise InputError(
            f"{name} has no stable address. Put the folders trainA, trainB, testA and testB in "
            f"$UNPAIRED_DATA/{name}, from {ORIGINS[name]}."
        )
    counts = lay_out(root, folder / "all", options["split"], size)
    data = (
        f"{name} at {f'{size} pixels' if size else 'full size'}: {counts['source']} sources and "
        f"{counts['target']} targets; {counts['source_test']} {options['split']} sources"
    )
    write_part(folder / "all", data, {}, collection=name)


def lay_out(root: Path, folder: Path, split: str, size: int | None) -> dict[str, int]:
    """Write `source`, `target`, `source_test` and `target_test`, and count their pictures."""
    counts = {}
    for side, letter in (("source", "A"), ("target", "B")):
        train = _pictures(root / f"train{letter}")
        own = root / (f"test{letter}" if split == "test" else f"val{letter}")
        held = _pictures(own) if split == "test" or own.is_dir() else train[-HELD:]
        unseen = set(map(digest, held))  # One of the test horses is in the training part too.
        train = [path for path in train if digest(path) not in unseen]
        for name, paths in ((side, train), (f"{side}_test", held)):
            (folder / name).mkdir(parents=True)
            for path in paths:
                _copy(path, folder / name, size)
            counts[name] = len(paths)
    return counts


def _pictures(folder: Path) -> list[Path]:
    return [folder / name for name in finding.find(folder, lambda *_: None)]


def _copy(path: Path, folder: Path, size: int | None) -> None:
    if size is None:
        shutil.copyfile(path, folder / path.name)
        return
    with Image.open(path) as image:
        small = image.convert("RGB").resize((size, size), Image.Resampling.BICUBIC)
    small.save(folder / f"{path.stem}.png", compress_level=1)
