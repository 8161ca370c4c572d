"""Time `unpaired fit --balanced` on 2,000 rows a side, and give its L2-UVP both ways.

Each file is as for `known_maps.py`; each seed takes other rows of it. `shift` stands for two
Gaussians in 16 dimensions, one unit apart in each.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import torch
from common import ONE_THREAD, UNPAIRED, measure, summarise

import unpaired
from unpaired.evaluation.metrics import l2_uvp

ROWS = 2000
PARTS = "source", "target", "test_source", "test_target"


def problem(name, seed):
    if name == "shift":
        source, target, test = np.random.default_rng(seed).standard_normal((3, ROWS, 16), "f4")
        return source, target + 1, test, test + 1
    source, target, test, truth = (np.load(name)[part].astype("f4") for part in PARTS)
    rows = slice(seed * ROWS, (seed + 1) * ROWS)
    return source[rows], target[rows], test, truth


def errors(path, test, truth):
    model = unpaired.load(path, device="cpu")
    both = (model.transform(test), truth), (model.inverse_transform(truth), test)
    return [l2_uvp(*map(torch.tensor, pair)) for pair in both]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    for name in args.files:
        usages = []
        for seed in range(args.seeds):
            source, target, test, truth = problem(name, seed)
            with tempfile.TemporaryDirectory() as folder:
                a, b, model = (Path(folder, file) for file in ("a.npy", "b.npy", "model"))
                np.save(a, source), np.save(b, target)
                options = "-o", model, "--balanced", "--seed", seed, "--device", "cpu"
                usages.append(measure(*UNPAIRED, "fit", a, b, *options, env=ONE_THREAD))
                forward, reverse = errors(model, test, truth)
            print(f"{name}, seed {seed}: L2-UVP {forward:.2f} / {reverse:.2f}, {usages[-1]}")
        summarise(usages)


if __name__ == "__main__":
    main()
