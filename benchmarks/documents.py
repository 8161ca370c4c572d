"""Align two sentence models that saw different documents, and retrieve held-out ones.

Needs sentence-transformers, and a text file with one document a line.
"""

import argparse
import time
from pathlib import Path

import numpy as np

MODELS = ("all-MiniLM-L6-v2", "all-mpnet-base-v2")
HELD_OUT = 1000


def embed(text, count, cache):
    """Rows: held-out, the target's documents, then (first model only) the source's."""
    lines = sorted(set(text.read_text().splitlines()))
    documents = np.random.default_rng(0).permutation(lines).tolist()
    for model, end in zip(MODELS, (HELD_OUT + 2 * count, HELD_OUT + count)):
        path = cache / f"{model}-{end}.npy"
        if not path.exists():
            from sentence_transformers import SentenceTransformer

            encoder = SentenceTransformer(f"sentence-transformers/{model}")
            np.save(path, encoder.encode(documents[:end], batch_size=64))
        yield np.load(path)


def report(name, model, first, second, seconds):
    mapped = model.transform(first[:HELD_OUT])
    similarity = mapped @ second[:HELD_OUT].T
    rank = (similarity > similarity.diagonal()[:, None]).sum(1)
    print(
        f"{name}: top-1 {100 * np.mean(rank < 1):.1f}, recall@10 {100 * np.mean(rank < 10):.1f}, "
        f"{seconds:.0f} s {model.verdict}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("cache", type=Path, help="a folder for the embeddings")
    parser.add_argument("--documents", type=int, default=10_000, help="on each side")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    args.cache.mkdir(parents=True, exist_ok=True)
    first, second = embed(args.text, args.documents, args.cache)

    import unpaired
    from unpaired import Procrustes

    twins, source, target = first[HELD_OUT : len(second)], first[len(second) :], second[HELD_OUT:]
    pairs = np.arange(len(target)).repeat(2).reshape(-1, 2)
    anchored = np.concatenate([twins[:200], source])
    fits = {
        "supervised": lambda: unpaired.fit(twins, target, "supervised", pairs=pairs),
        "200 pairs": lambda: Procrustes().fit(anchored, target, pairs[:200]),
    }
    for seed in range(args.seeds):
        fits[f"no pairs, seed {seed}"] = lambda seed=seed: Procrustes(seed=seed).fit(source, target)
    for name, fit in fits.items():
        start = time.process_time()
        report(name, fit(), first, second, time.process_time() - start)


if __name__ == "__main__":
    main()
