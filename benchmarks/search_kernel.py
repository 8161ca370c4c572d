"""Our search for the ten largest products beside FAISS's, on random directions and one thread."""

import argparse
import time

import faiss
import numpy as np
import torch
from common import processor
from torch.nn import functional

from unpaired.transport.neighbours import search

TOP = 10


def with_faiss(kind, rows, queries):
    index = faiss.index_factory(rows.shape[1], kind, faiss.METRIC_INNER_PRODUCT)
    index.train(rows[:20_000].numpy())
    index.add(rows.numpy())
    if kind.startswith("IVF"):
        index.nprobe = index.nlist // 4
    return index.search(queries.numpy(), TOP)[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--queries", type=int, default=1500)
    args = parser.parse_args()
    torch.set_num_threads(1)
    faiss.omp_set_num_threads(1)
    torch.manual_seed(0)
    rows, queries = (functional.normalize(torch.randn(n, 300)) for n in (args.rows, args.queries))
    exact = torch.cat([(part @ rows.T).topk(TOP).indices for part in queries.split(256)]).numpy()
    print(processor())
    for kind in ("ours", "Flat", "IVF256,Flat"):
        start = time.process_time()
        if kind == "ours":
            found = search(queries, rows, TOP)[1].numpy()
        else:
            found = with_faiss(kind, rows, queries)
        print(f"{kind}: {time.process_time() - start:.1f} s, {np.mean(found == exact):.2%} exact")


if __name__ == "__main__":
    main()
