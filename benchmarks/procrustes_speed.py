"""Time `unpaired fit` on two files of word vectors, and the authors' script on the same files."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from common import ONE_THREAD, UNPAIRED, measure, summarise

import unpaired
from unpaired.evaluation.retrieval import Retrieval, precision
from unpaired.formats import pairs, vectors


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("source", "target", "dictionary"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument(
        "--peer", type=Path, help="fastText's alignment/unsup_align.py; needs unzipped vectors"
    )
    args = parser.parse_args()
    source, target = vectors.read(args.source), vectors.read(args.target)
    test = pairs.of_words(
        pairs.read_entries(args.dictionary), source.words, target.words, exact=True
    )

    rows = torch.from_numpy(source.rows), torch.from_numpy(target.rows)
    scores, usages = [], []
    for seed in range(args.seeds):
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder, "model")
            command = "fit", args.source, args.target, "-o", model, "--seed", seed
            usages.append(measure(*UNPAIRED, *command, "--device", "cpu", env=ONE_THREAD))
            retrieval = Retrieval.through(unpaired.load(model, device="cpu").map, *rows)
        scores.append(precision(retrieval.best(np.unique(test.rows[:, 0]), 1)[1], test.rows))
        print(f"seed {seed}: P@1 {scores[-1]:.1f}, {usages[-1]}", flush=True)
    print(f"mean P@1 {np.mean(scores):.2f}, lowest {min(scores):.1f}, coverage {test.coverage:.1f}")
    summarise(usages)
    if args.peer:
        files = "--model_src", args.source, "--model_tgt", args.target, "--lexicon", args.dictionary
        print(
            "peer:",
            measure(sys.executable, args.peer.name, *files, "--nmax", 19000, cwd=args.peer.parent),
        )


if __name__ == "__main__":
    main()
