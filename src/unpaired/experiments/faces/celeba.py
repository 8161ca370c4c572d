"""Two domains of CelebA, each chosen by an expression of attributes."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from unpaired.core import download as web
from unpaired.core.errors import InputError
from unpaired.core.files import digest
from unpaired.core.limits import FEWEST_ROWS
from unpaired.experiments.faces import files
from unpaired.experiments.job import write_json, write_part

DRIVE = "https://drive.usercontent.google.com/download?export=download&confirm=t&id="
FILES = ("list_attr_celeba.txt", "list_eval_partition.txt", "img_align_celeba.zip")


def download(options: dict[str, Any], folder: Path) -> None:
    """The addresses and checksums are torchvision's, whose own download cannot resume."""
    from torchvision.datasets import CelebA

    local = web.local_copy("celeba")
    for key, md5, name in CelebA.file_list:
        if name in FILES and not local:
            web.download(DRIVE + key, folder / name, f"celeba/{name}", partial(_verify, md5=md5))
    write_json(folder / "origin.json", "UNPAIRED_DATA" if local else "download")


def prepare(options: dict[str, Any], inputs: dict[str, Path], folder: Path) -> None:
    root = web.local_copy("celeba") or inputs["files"]
    attributes, parts = files.read_lists(root)
    train, held_out = (parts == "train").to_numpy(), (parts == options["split"]).to_numpy()
    chosen = {} if options["networks_from"] else {"pool": train}
    for side in ("source", "target"):
        member = files.select(attributes, options[side])
        chosen |= {side: member & train, f"{side}_test": member & held_out}
    for name, rows in chosen.items():
        if rows.sum() < FEWEST_ROWS:
            raise InputError(f"only {rows.sum()} faces are in {name}. Widen its expression.")
    counts = [chosen[f"{side}_test"].sum() for side in ("source", "target")]
    data = (
        f"CelebA: {len(attributes)} faces at {options['size']} pixels; "
        f"{counts[0]} sources and {counts[1]} targets of the {options['split']} part"
    )
    domains = [options["source"], options["target"]]
    labels = {f"{name}_labels": attributes[rows].to_numpy() for name, rows in chosen.items()}
    write_part(folder / "all", data, labels, attributes=list(attributes), domains=domains)
    framing = options["size"], options["crop"]
    for name, rows in chosen.items():  # One at a time: at the paper's size they take 17 GB.
        np.save(folder / "all" / name, files.read_faces(root, attributes.index[rows], *framing))


def _verify(path: Path, md5: str) -> None:
    if (found := digest(path, "md5")) != md5:
        raise InputError(f"its MD5 is {found}, not {md5}")
