"""Unequal groups, labels and many domains on real data, beside Harmony and POT.

Harmony runs if harmonypy is installed. It and POT map only the rows that they are fitted on.
"""

import argparse
import importlib.util
import itertools
import sys
import tempfile
import time
import warnings
from pathlib import Path

import anndata
import numpy as np
import ot
import pandas as pd
import torch
from common import UNPAIRED, measure
from scipy.spatial.distance import cdist
from sklearn.linear_model import RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.preprocessing import normalize

import unpaired
from unpaired.evaluation.metrics import discrepancy

MONOCYTES = ("CD14+ Monocytes", "FCGR3A+ Monocytes")
HELD = 0.3
# What is cut in Kang's cells: the side, the types, and the share that is left of them.
IMBALANCES = {
    "kang": (1, (), 1),
    "kang-monocytes": (1, MONOCYTES, 0.25),
    "kang-source-monocytes": (0, MONOCYTES, 0.25),
    "kang-t-cells": (1, ("CD4 T cells", "CD8 T cells"), 0.25),
    "kang-no-b-cells": (1, ("B cells",), 0),
    "kang-no-source-monocytes": (0, MONOCYTES, 0),
}


def fitted(*inputs, **options):
    start = time.process_time()
    model = unpaired.fit(*inputs, **options)
    doubts = " ".join(check.name for check in model.assessment.objections)
    return model, {"verdict": f"{model.verdict} {doubts}", "CPU s": time.process_time() - start}


def harmony(domains, seed):
    import harmonypy

    rows = np.concatenate(domains)
    batches = pd.DataFrame({"batch": np.repeat(range(len(domains)), list(map(len, domains)))})
    result = harmonypy.run_harmony(rows, batches, "batch", random_state=seed, verbose=False).Z_corr
    result = np.asarray(result if len(result) == len(rows) else result.T)
    return np.split(result, np.cumsum(list(map(len, domains)))[:-1])


def kept(mapped, types, target, truth):
    """By a classifier on the target, and the mean energy distance within types."""
    shared = np.isin(types, truth)
    found = KNeighborsClassifier(15).fit(target, truth).predict(mapped[shared])
    distances = [
        discrepancy(torch.tensor(mapped[types == kind]), torch.tensor(target[truth == kind]))
        for kind in np.unique(types[shared])
    ]
    return {"kept": 100 * np.mean(found == types[shared]), "energy": np.mean(distances)}


def two_domains(sides, imbalance, seed, flags):
    """Each side is rows and types. The cut is made in the fitted rows alone."""
    random, (number, kinds, share) = np.random.default_rng(seed), imbalance
    held = [random.permutation(len(rows)) < HELD * len(rows) for rows, _ in sides]
    train, test = (
        [(x[m == part], t[m == part]) for (x, t), m in zip(sides, held)] for part in (0, 1)
    )
    rows, types = train[number]
    left = ~np.isin(types, kinds) | (random.random(len(types)) < share)
    train[number] = rows[left], types[left]
    if not share:
        test[number] = tuple(part[~np.isin(test[number][1], kinds)] for part in test[number])
    (x, s), (y, t) = train
    for name in flags:
        options = {
            "default": {},
            "unbalanced": {"unbalanced": True},
            "labels": {"labels": (s, t)},
            "source labels, unbalanced": {"labels": (s, None), "unbalanced": True},
        }[name]
        model, facts = fitted(x, y, seed=seed, **options)
        yield {"method": name, **kept(model.transform(test[0][0]), test[0][1], *test[1]), **facts}
    if importlib.util.find_spec("harmonypy"):
        a, b = harmony([x, y], seed)
        yield {"method": "Harmony, fitted cells", **kept(a, s, b, t)}
    cost = ot.dist(x - x.mean(0), y - y.mean(0)).astype("f8")
    plan = ot.unbalanced.sinkhorn_unbalanced([], [], cost / cost.mean(), 0.02, 0.1)
    yield {"method": "POT unbalanced, fitted cells", **kept(normalize(plan, "l1") @ y, s, y, t)}


def kang(data, name, seed, flags):
    cells = anndata.read_h5ad(data / "cells/kang.h5ad")
    types, control = cells.obs.cell_type.to_numpy(str), cells.obs.condition == "ctrl"
    sides = [(cells.obsm["X_pca"][mask], types[mask]) for mask in (control, ~control)]
    return two_domains(sides, IMBALANCES[name], seed, flags)


def cell_lines(data):
    table = pd.read_csv(data / "cells/cell_lines.csv")
    table[table.columns[3:]] *= 1000
    return table


def jurkat(data, _, seed, flags):
    parts = dict(list(cell_lines(data).groupby("dataset")))
    sides = [
        (parts[n].iloc[:, 3:].to_numpy(), parts[n].cell_type.to_numpy()) for n in ("jurkat", "half")
    ]
    return two_domains(sides, (0, (), 1), seed, flags)


def batches(data, _, seed, flags):
    """Types are judged by the other batches' cells, and mixing by the inverse Simpson index."""
    table = cell_lines(data).sort_values("dataset")
    types, names = table.cell_type.to_numpy(), table.dataset.to_numpy()

    def scores(rows):
        hits, mixing = [], []
        for name in np.unique(names):
            judge = KNeighborsClassifier(15).fit(rows[names != name], types[names != name])
            hits.extend(judge.predict(rows[names == name]) == types[names == name])
        for kind in np.unique(types):
            near = NearestNeighbors(n_neighbors=30).fit(rows[types == kind]).kneighbors()[1]
            shares = [(names[types == kind][near] == name).mean(1) for name in np.unique(names)]
            mixing.extend(1 / np.square(shares).sum(0))
        return {"kept": 100 * np.mean(hits), "mixing": np.mean(mixing)}

    rows = table.iloc[:, 3:].to_numpy()
    yield {"method": "no map", **scores(rows)}
    for name in sorted({"default", "unbalanced"} & set(flags)):
        model, facts = fitted(table, by="dataset", unbalanced=name == "unbalanced", seed=seed)
        yield {"method": name, **scores(model.transform(table).iloc[:, 3:].to_numpy()), **facts}
    if importlib.util.find_spec("harmonypy"):
        moved = harmony([rows[names == name] for name in np.unique(names)], seed)
        yield {"method": "Harmony", **scores(np.concatenate(moved))}


def snare(data, _, seed, flags):
    """FOSCTTM over all the cells, with each type of each assay in turn cut to a quarter."""
    with np.load(data / "cells/snareseq.npz") as file:
        sides, types = (file["atac"], file["rna"]), file["labels"]
    random = np.random.default_rng(seed)
    for side, kind in [(0, None), *itertools.product((0, 1), np.unique(types))]:
        rows = [random.permutation(len(types)) for _ in sides]
        rows[side] = rows[side][(types[rows[side]] != kind) | (random.random(len(types)) < 0.25)]
        for name in sorted({"default", "unbalanced"} & set(flags)):
            if name == "default" and kind and (side, kind) != (1, 1):  # It tries every start.
                continue
            inputs = sides[0][rows[0]], sides[1][rows[1]]
            model, facts = fitted(*inputs, unbalanced=name == "unbalanced", seed=seed)
            distances = cdist(model.transform(sides[0]), normalize(sides[1]))
            own = distances.diagonal()
            closer = ((distances < own[:, None]).mean() + (distances < own).mean()) / 2
            yield {
                "method": f"{name}, {'one type cut' if kind else 'whole'}",
                "FOSCTTM": closer,
                **facts,
            }


def office(data, _, seed, flags):
    """The target's rows are classified by their nearest mapped source."""
    domains = {}
    with np.load(data / "office-caltech/surf.npz") as file:
        for name in "CAWD":
            rows = normalize(file[f"{name}_X"].astype("f4"), "l1")
            domains[name] = (rows - rows.mean(0)) / rows.std(0).clip(1e-12), file[f"{name}_y"]
    for (x, s), (y, t) in itertools.permutations(domains.values(), 2):
        model, facts = fitted(x, y, labels=(s, None), seed=seed)
        peer = ot.da.SinkhornLpl1Transport(
            reg_e=0.05, reg_cl=0.01, metric="cosine", max_iter=5
        ).fit(Xs=x, ys=s, Xt=y)
        for name, mapped in (
            ("labels", model.transform(x)),
            ("POT", peer.transform(Xs=x)),
            ("no map", x),
        ):
            accuracy = 100 * KNeighborsClassifier(1).fit(mapped, s).score(y, t)
            yield {"method": name, "accuracy": accuracy, **(facts if name == "labels" else {})}
        ridge = RidgeClassifier().fit(normalize(x), s).score(normalize(y), t)
        yield {"method": "ridge classifier, no map", "accuracy": 100 * ridge}


def million(_, __, seed, flags):
    """Made-up cells of eight types in ten batches, through the command, on every core."""
    random = np.random.default_rng(seed)
    centres, batch = 1.5 * random.normal(size=(8, 50)), random.integers(10, size=10**6)
    shares = random.dirichlet(np.full(8, 3), size=10).cumsum(1)
    types = (random.random(10**6)[:, None] > shares[batch, :-1]).sum(1)
    rows = random.standard_normal((10**6, 50), "f4")
    for part in np.array_split(np.arange(10**6), 100):
        rows[part] += (
            centres[types[part]] + np.random.default_rng(1).normal(size=(10, 50))[batch[part]]
        )
    with tempfile.TemporaryDirectory() as folder:
        obs = pd.DataFrame({"batch": pd.Categorical(batch)}, index=map(str, range(10**6)))
        anndata.AnnData(obs=obs, obsm={"X_pca": rows}).write_h5ad(Path(folder, "cells.h5ad"))
        del rows, obs
        fit = "fit cells.h5ad --by batch --use X_pca -o m"
        steps = [
            measure(*UNPAIRED, *c.split(), cwd=folder)
            for c in (fit, "apply m cells.h5ad -o o.h5ad")
        ]
        mapped = anndata.read_h5ad(Path(folder, "o.h5ad")).obsm["X_pca_unpaired"][:20_000]
    first = batch[:20_000] == 0
    scores = kept(mapped[~first], types[:20_000][~first], mapped[first], types[:20_000][first])
    yield {
        "method": "default",
        **scores,
        "wall s": sum(step.wall for step in steps),
        "CPU s": sum(step.cpu for step in steps),
        "MB": max(step.megabytes for step in steps),
    }


CASES = dict.fromkeys(IMBALANCES, kang) | {
    f.__name__: f for f in (jurkat, batches, snare, office, million)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with cells/ and office-caltech/")
    parser.add_argument("cases", nargs="+", choices=CASES)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument(
        "--fits",
        nargs="+",
        default=["default"],
        choices=["default", "unbalanced", "labels", "source labels, unbalanced"],
    )
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in args.cases:
        rows = []
        for seed in args.seeds:
            for row in CASES[name](args.data, name, seed, args.fits):
                print(name, seed, row, file=sys.stderr)
                rows.append(row)
        table = pd.DataFrame(rows).groupby("method", sort=False)
        print(f"\n{name}\n{table.mean(numeric_only=True).round(3).to_string(na_rep='')}")
        if any("verdict" in row for row in rows):
            print(table.verdict.value_counts().to_string(header=False), flush=True)


if __name__ == "__main__":
    main()
