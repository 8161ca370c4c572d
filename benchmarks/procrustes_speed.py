"""Time `unpaired fit` on two files of word vectors, and the authors' script on the same files."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from common import UNPAIRED, measure

import unpaired
from unpaired.evaluation.retrieval import Retrieval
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

    scores = []
    for seed in range(args.seeds):
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder, "model")
            usage = measure(*UNPAIRED, "fit", args.source, args.target, "-o", model, "--seed", seed)
            rows = torch.from_numpy(source.rows), torch.from_numpy(target.rows)
            retrieval = Retrieval.through(unpaired.load(model, device="cpu").map, *rows)
        scores.append(retrieval.scores(test.rows)["p_at_1"])
        print(f"seed {seed}: P@1 {scores[-1]:.1f}, {usage}", flush=True)
    print(f"mean P@1 {np.mean(scores):.2f}, lowest {min(scores):.1f}, coverage {test.coverage:.1f}")
    if args.peer:
        files = "--model_src", args.source, "--model_tgt", args.target, "--lexicon", args.dictionary
        print(
            "peer:",
            measure(sys.executable, args.peer.name, *files, "--nmax", 19000, cwd=args.peer.parent),
        )


if __name__ == "__main__":
    main()
