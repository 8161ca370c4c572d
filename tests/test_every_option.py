"""Every option, on every kind of input: it has an effect, or else it is refused with a message."""

import shutil
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
import samples
import scenes

SHIFT = "--method mean_shift"
CODED = "--set autoencoder.steps=1 --set autoencoder.width=4 --set autoencoder.latent=4"
ALIGNED = "--method procrustes --set attempts=1 --set epochs=1 --set steps=2 --set starts=random"
# For each kind: its inputs, and how it is fitted quickly.
KINDS = {
    "array": ("a.npy b.npy", SHIFT),
    "table": ("a.csv b.csv", SHIFT),
    "cells": ("a.h5ad b.h5ad", SHIFT),
    "embeddings": ("a.npz b.npz", f"{ALIGNED} --use rows"),
    "words": ("a.vec b.vec", ALIGNED),
    "pictures": ("a b", f"{SHIFT} {CODED} --set image_size=16"),
    "photographs": ("a b", "--method pixels --set steps=0"),
    "many": ("a.csv b.csv c.csv", SHIFT),
    "batches": ("all.csv", f"{SHIFT} --by batch"),
}
EVERY, MANY = set(KINDS), {"many", "batches"}
ALIGNMENTS, IMAGES = {"embeddings", "words"}, {"pictures", "photographs"}
COLUMNLESS = {"array", "words"} | IMAGES
# For each option: the kinds that refuse it.
OPTIONS = {
    "fit --seed 1": set(),
    "fit --set max_rows=8": set(),
    "fit --balanced": set(),
    "fit --unbalanced": {"photographs"},
    "fit --labels kind": COLUMNLESS,
    "fit --paired": EVERY - ALIGNMENTS,
    "fit --pair-on id": EVERY - {"embeddings"},
    "fit --cost probe": EVERY,
    "fit --to b": IMAGES,
    "fit --queries {input}": EVERY,
    "fit --report page.html": set(),
    "apply --reverse": set(),
    "apply --from b": set(),
    "apply --to a": set(),
    "apply --time 0.5": ALIGNMENTS,
    "apply --clip": ALIGNMENTS | IMAGES,
    "apply --detail": EVERY - IMAGES,
    "evaluate --json": set(),
    "evaluate --paired": MANY,
    "evaluate --pair-on id": COLUMNLESS | MANY,
    "evaluate --labels kind": COLUMNLESS,
    "evaluate --report page.html": set(),
    "export -o map.onnx --from a": {"pictures"},
    "export -o map.npz --from b": IMAGES,
}
IDLE = {("photographs", "apply --detail")}  # They keep their detail anyway.


def write_inputs(kind):
    x, y = samples.embeddings(rows=60, dimensions=4)
    about = {"id": [f"s{i}" for i in range(60)], "kind": ["p", "q"] * 30}
    frames = []
    for name, rows in zip("abc", (x, 0.3 * y + 1, x - 1)):
        frames.append(pd.DataFrame(rows, columns=["area", "mass", "dose", "age"]).assign(**about))
        frames[-1].to_csv(f"{name}.csv", index=False)
        np.save(f"{name}.npy", rows)
        np.savez(f"{name}.npz", rows=rows, **about)
        samples.write_vectors(f"{name}.vec", rows)
        if kind == "cells":
            cells = anndata.AnnData(rows, obs=pd.DataFrame(about, index=about["id"]))
            cells.write_h5ad(f"{name}.h5ad")
    pd.concat(f.assign(batch=name) for name, f in zip("abc", frames)).to_csv("all.csv", index=False)
    if kind in IMAGES:
        scenes.write("a", scenes.dim(scenes.scenes(9, 0, (32, 32))))
        scenes.write("b", scenes.scenes(9, 1, (32, 32)))


def written(output):
    """All that a command wrote, which is then removed."""
    found = b""
    for path in map(Path, (output, "page.html", "map.onnx", "map.npz")):
        files = sorted(path.iterdir()) if path.is_dir() else [path] * path.exists()
        found += b"".join(file.read_bytes() for file in files)
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
    return found


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", KINDS)
def test_every_option_has_an_effect_or_is_refused(kind, unpaired):
    write_inputs(kind)
    inputs, quickly = KINDS[kind]
    first = inputs.split()[0]
    output = f"out{Path(first).suffix}"
    verbs = {
        "fit": f"fit {inputs} {quickly} -o {output}",
        "apply": f"apply m {first} -o {output}",
        "evaluate": f"evaluate m {inputs}",
        "export": "export m",
    }
    unpaired(*f"fit {inputs} {quickly} -o m".split())
    usual = {"export": b""}
    for verb in ("fit", "apply", "evaluate"):
        usual[verb] = unpaired(*verbs[verb].split()).stdout.encode() + written(output)
    for option, refusing in OPTIONS.items():
        verb, *flags = option.format(input=first).split()
        result = unpaired(*verbs[verb].split(), *flags, status=2 * (kind in refusing))
        if kind in refusing:
            assert "error: " in result.stderr and not written(output), option
        else:
            changed = result.stdout.encode() + written(output) != usual[verb]
            assert changed != ((kind, option) in IDLE), option
