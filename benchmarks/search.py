"""nDCG@10 of a new model's queries on an old model's index, by the number of known pairs.

The documents are split in two. The old model's half is the target, and the new model's the source.
Pairs are the first rows of the old half, embedded with the new model too. All are searched.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import torch

import unpaired
from unpaired.evaluation.search import Ranking
from unpaired.formats import judgements

SAMPLED_QUERIES = 200


def load(folder, name):
    """Documents and queries: `old` or `new` of the folder, or a file of search_embeddings.py."""
    own = name in ("old", "new")
    with np.load(folder / "embeddings.npz" if own else name) as file:
        return [
            file[f"{name}_{part}" if own else part].astype("f4") for part in ("docs", "queries")
        ]


def grades_of(folder):
    ids = pd.read_csv(folder / "queries.tsv.gz", sep="\t").id.astype(str).tolist()
    queries, documents, grades, _ = judgements.read(folder / "qrels.tsv")
    found = [{} for _ in ids]
    for query, document, grade in zip(queries.positions_in(ids), documents.codes, grades):
        found[query][int(documents.values[document])] = grade
    return found


def ndcg(queries, documents, grades):
    ranking = Ranking(torch.tensor(queries))
    ranking.add(torch.tensor(documents), np.arange(len(documents)))
    return ranking.scores(grades)["ndcg_at_10"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with embeddings.npz, queries.tsv.gz, qrels.tsv")
    parser.add_argument("--new", default="new", help="or a file of search_embeddings.py")
    parser.add_argument("--old", default="old", help="likewise")
    parser.add_argument("--pairs", type=int, nargs="+", default=[0, 100, 1000, 5187])
    parser.add_argument("--splits", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--rotated", action="store_true", help="rotate the new side at random")
    parser.add_argument(
        "--queries",
        action="store_true",
        help=f"also fit with {SAMPLED_QUERIES} queries, and score both fits on the others",
    )
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    (new, asked), (old, own) = (load(args.folder, name) for name in (args.new, args.old))
    grades, rows = grades_of(args.folder), []
    print(f"No move: old {ndcg(own, old, grades):.1f}, new {ndcg(asked, new, grades):.1f}")
    for split in args.splits:
        random = np.random.default_rng(split)
        first, second = np.split(random.permutation(len(old)), [len(old) // 2])
        turn = np.linalg.qr(random.normal(size=(new.shape[1],) * 2)).Q.astype("f4")
        documents, queries = (new @ turn, asked @ turn) if args.rotated else (new, asked)
        sample, scored = np.split(random.permutation(len(asked)), [SAMPLED_QUERIES * args.queries])
        judged = [grades[query] for query in scored]
        for count in args.pairs:
            sides = documents[np.concatenate([first[:count], second])], old[first]
            pairs = np.arange(count).repeat(2).reshape(-1, 2) if count else None
            start = time.process_time()
            model = unpaired.fit(*sides, pairs=pairs, seed=split)
            row = {
                "pairs": count,
                "CPU s": time.process_time() - start,
                "reliable": model.reliable,
                "queries mapped": ndcg(model.transform(queries[scored]), old, judged),
                "documents mapped": ndcg(queries[scored], model.inverse_transform(old), judged),
                **{c.name: c.figure for c in model.checks if c.name == "neighbourhood"},
            }
            if args.queries:
                told = unpaired.fit(*sides, pairs=pairs, seed=split, queries=queries[sample])
                row["with a sample"] = ndcg(told.transform(queries[scored]), old, judged)
            doubts = [f"{c.name} {c.figure:g}" for c in model.assessment.objections]
            print(
                split,
                {key: round(v, 1) for key, v in row.items()},
                model.verdict,
                *doubts,
                flush=True,
            )
            rows.append(row)
    print(pd.DataFrame(rows).groupby("pairs").mean().round(2).to_string())


if __name__ == "__main__":
    main()
