"""nDCG@10 on an old index from a few documents that are embedded twice, beside Procrustes.

The source is the paired rows alone, and the target the whole index. Draw s pairs the first rows of
`default_rng(s).permutation`. The file holds `grades`, as (queries, documents), and for each model
`NAME_docs` and `NAME_queries`.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.linalg import orthogonal_procrustes
from search import ndcg

import unpaired


def procrustes(x, y, queries, index):
    """On the centred pairs, scaled, with the index's mean added back."""
    a, b = x - x.mean(0), y - y.mean(0)
    width = max(a.shape[1], b.shape[1])
    q, trace = orthogonal_procrustes(
        *(np.pad(c, [(0, 0), (0, width - c.shape[1])]) for c in (a, b))
    )
    matrix = q[: a.shape[1], : b.shape[1]] * trace / np.square(a).sum()
    return (queries - x.mean(0)) @ matrix + index.mean(0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("moves", nargs="+", metavar="NEW,OLD")
    parser.add_argument("--pairs", type=int, nargs="+", default=[50, 100, 200, 400, 700])
    parser.add_argument("--draws", type=int, default=4)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    arrays = {name: array.astype("f4") for name, array in np.load(args.file).items()}
    judged = (arrays["grades"] > 0).any(1)
    grades = [{d: own[d] for d in own.nonzero()[0]} for own in arrays["grades"][judged]]
    for move in args.moves:
        (new, queries), (index, own) = (
            (arrays[f"{name}_docs"], arrays[f"{name}_queries"][judged]) for name in move.split(",")
        )
        rows = []
        for count in args.pairs:
            for draw in range(args.draws):
                paired = np.random.default_rng(draw).permutation(len(index))[:count]
                pairs = np.stack([np.arange(count), paired], axis=1)
                model = unpaired.fit(new[paired], index, pairs=pairs)
                left_out = model.findings["cross_validation"]
                plain = procrustes(new[paired], index[paired], queries, index)
                rows.append(
                    {
                        "pairs": count,
                        "ours": ndcg(model.transform(queries), index, grades),
                        "Procrustes": ndcg(plain, index, grades),
                        "reliable": model.reliable,
                        "neighbourhood": left_out["neighbourhood"][left_out["picked"]],
                        "forecast for twice the pairs": left_out["forecast"][0][1],
                    }
                )
        print(f"{move}: the old queries score {ndcg(own, index, grades):.1f}")
        print(pd.DataFrame(rows).groupby("pairs").mean().round(2).to_string(), flush=True)


if __name__ == "__main__":
    main()
