"""Time the default `unpaired fit` on 2,000 rows a side, and give its L2-UVP both ways.

Each file is as for `known_maps.py`; each seed takes other rows of it. `shift` stands for two
Gaussians in 16 dimensions, one unit apart in each.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import torch
from common import UNPAIRED, add_earlier, compare, measure, sides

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


def errors(model, test, truth):
    mapping, (a, b) = unpaired.load(model, device="cpu").map, map(torch.tensor, (test, truth))
    return l2_uvp(mapping.move(a), b), l2_uvp(mapping.move(b, reverse=True), a)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--seeds", type=int, default=3)
    add_earlier(parser)
    args = parser.parse_args()
    for name in args.files:
        usages = {}
        for seed in range(args.seeds):
            source, target, test, truth = problem(name, seed)
            for side, env in sides(args.earlier).items():
                with tempfile.TemporaryDirectory() as folder:
                    a, b, model = (Path(folder, file) for file in ("a.npy", "b.npy", "model"))
                    np.save(a, source), np.save(b, target)
                    options = "-o", model, "--seed", seed, "--device", "cpu"
                    usage = measure(*UNPAIRED, "fit", a, b, *options, env=env)
                    forward, reverse = errors(model, test, truth)
                usages.setdefault(side, []).append(usage)
                print(f"{name}, seed {seed}, {side}: L2-UVP {forward:.2f} / {reverse:.2f}, {usage}")
        compare(usages)


if __name__ == "__main__":
    main()
