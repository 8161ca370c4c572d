"""Two domains of CelebA, each chosen by an expression of attributes."""

from pathlib import Path
from typing import Any

import numpy as np

from unpaired.core.download import local_copy
from unpaired.core.errors import InputError
from unpaired.core.limits import FEWEST_ROWS
from unpaired.experiments.faces import files
from unpaired.experiments.job import write_json, write_part


def download(options: dict[str, Any], folder: Path) -> None:
    files.fetch(folder)
    write_json(folder / "origin.json", "UNPAIRED_DATA" if local_copy("celeba") else "download")


def prepare(options: dict[str, Any], inputs: dict[str, Path], folder: Path) -> None:
    root = local_copy("celeba") or inputs["files"]
    attributes, parts = files.read_lists(root)
    train, held_out = (parts == "train").to_numpy(), (parts == options["split"]).to_numpy()
    chosen = {} if options["networks_from"] else {"pool": train}
    for side in ("source", "target"):
        member = files.select(attributes, options[side])
        chosen |= {side: member & train, f"{side}_test": member & held_out}
    for name, rows in chosen.items():
        if rows.sum() < FEWEST_ROWS:
            raise InputError(
                f"only {rows.sum()} faces are in {name}. Widen the domain's expression."
            )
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
