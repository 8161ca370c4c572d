"""P@1 and the verdict of default fits on real pairs of spaces, beside the supervised score.

A pair is SOURCE,TARGET[,OPTION]. A side is a language with files in the data folder (vectors/ and
dictionaries/), a language model by its name on Hugging Face, or `mnist`, whose pixels have nothing
in common with any of them. An option is `shuffled`, `pairs` (start from the first 200 lines of the
training dictionary), `once` (one attempt only) or `rows=N`. Where there is no dictionary, identical
words are the answer key.
"""

import argparse
import functools
import time
from pathlib import Path

import numpy as np
import torch

from unpaired import Procrustes
from unpaired.evaluation.retrieval import Retrieval, precision
from unpaired.experiments.digits import mnist
from unpaired.experiments.words import tokens
from unpaired.formats import pairs, vectors
from unpaired.maps.supervised import Supervised
from unpaired.problem import Problem
from unpaired.training.loop import Run


@functools.cache
def space(name, data):
    if name == "mnist":
        pixels = mnist.read(data / "mnist", "t10k")[0].reshape(-1, 28 * 28).astype(np.float32)
        return vectors.Vectors([f"digit {i}" for i in range(len(pixels))], pixels)
    return (
        tokens.read(name) if "/" in name else vectors.read(next(data.glob(f"vectors/{name}.vec*")))
    )


def dictionaries(names, source, target, data):
    """Training and test entries."""
    paths = [
        data / "dictionaries" / f"{'-'.join(names)}.{split}.txt"
        for split in ("0-5000", "5000-6500")
    ]
    if paths[0].exists():
        return map(pairs.read_entries, paths)
    shared = (
        np.random.default_rng(0).permutation(sorted(set(source.words) & set(target.words))).tolist()
    )
    entries, count = list(zip(shared, shared)), min(1500, len(shared) // 2)
    return entries[count:], entries[:count]


def run(pair, data, seeds):
    names, options = pair.split(",")[:2], dict(f"{o}=".split("=")[:2] for o in pair.split(",")[2:])
    source, target = (space(name, data) for name in names)
    if "rows" in options:
        source, target = (
            side.take(np.arange(len(side.words))[: int(options["rows"])])
            for side in (source, target)
        )
    if "shuffled" in options:
        random = np.random.default_rng(0)
        source, target = (
            side.take(random.permutation(len(side.words))) for side in (source, target)
        )
    x, y = torch.from_numpy(source.rows), torch.from_numpy(target.rows)
    train = first = test = None
    if "mnist" not in names:
        train, test = dictionaries(names, source, target, data)
        train, first, test = (
            pairs.of_words(e, source.words, target.words, exact=True).rows
            for e in (train, train[:200], test)
        )

    def score(mapping):
        if test is None:
            return np.nan
        return precision(Retrieval.through(mapping, x, y).best(np.unique(test[:, 0]), 1)[1], test)

    supervised = (
        np.nan
        if train is None
        else score(Supervised().fit(Problem(x, y, torch.tensor(train)), Run(0, "cpu")))
    )
    for seed in seeds:
        start = time.process_time()
        model = Procrustes(seed=seed, **({"attempts": 1} if "once" in options else {}))
        model.fit(x, y, first if "pairs" in options else None)
        verdict = {
            "verdict": model.verdict,
            **{c.name: c.figure for c in model.checks},
            **model.findings,
        }
        print(
            f"{pair} seed {seed}: {time.process_time() - start:.0f} s CPU, "
            f"P@1 {score(model.map):.1f}, supervised {supervised:.1f}, "
            + ", ".join(
                f"{key} {round(value, 2) if isinstance(value, float) else value}"
                for key, value in verdict.items()
            ),
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("pairs", nargs="+")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    args = parser.parse_args()
    for pair in args.pairs:
        run(pair, args.data, args.seeds)


if __name__ == "__main__":
    main()
