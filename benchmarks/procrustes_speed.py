"""Time `unpaired fit` on two files of word vectors, and the authors' script on the same files."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from common import UNPAIRED, add_earlier, compare, measure, sides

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
    add_earlier(parser)
    args = parser.parse_args()
    source, target = vectors.read(args.source), vectors.read(args.target)
    test = pairs.of_words(
        pairs.read_entries(args.dictionary), source.words, target.words, exact=True
    )

    rows = torch.from_numpy(source.rows), torch.from_numpy(target.rows)
    scores, usages = {}, {}
    for seed in range(args.seeds):
        for side, env in sides(args.earlier).items():
            with tempfile.TemporaryDirectory() as folder:
                model = Path(folder, "model")
                options = "-o", model, "--seed", seed, "--device", "cpu"
                usage = measure(*UNPAIRED, "fit", args.source, args.target, *options, env=env)
                retrieval = Retrieval.through(unpaired.load(model, device="cpu").map, *rows)
            score = precision(retrieval.best(np.unique(test.rows[:, 0]), 1)[1], test.rows)
            scores.setdefault(side, []).append(score)
            usages.setdefault(side, []).append(usage)
            print(f"seed {seed}, {side}: P@1 {score:.1f}, {usage}", flush=True)
    for side, own in scores.items():
        print(f"{side}: mean P@1 {np.mean(own):.2f}, lowest {min(own):.1f}")
    print(f"coverage {test.coverage:.1f}")
    compare(usages)
    if args.peer:
        files = "--model_src", args.source, "--model_tgt", args.target, "--lexicon", args.dictionary
        print(
            "peer:",
            measure(sys.executable, args.peer.name, *files, "--nmax", 19000, cwd=args.peer.parent),
        )


if __name__ == "__main__":
    main()
