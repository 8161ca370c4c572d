"""Cell Ranger's counts, as a Matrix Market folder or an `.h5` file."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from unpaired.core.errors import InputError

COUNTS_PER_CELL = 10_000
FEWEST_COUNTS = 5  # Of the median barcode. Fewer show that most droplets are empty.
MATRIX = "matrix.mtx"

log = logging.getLogger(__name__)


def find(path: Path) -> list[Path]:
    """The files of counts that a path names. Those from GEO have a sample's name in front."""
    if path.is_dir():
        found = [*path.glob(f"*{MATRIX}"), *path.glob(f"*{MATRIX}.gz")]
        return sorted(file for file in found if not file.name.startswith("."))
    return [path] if path.name.lower().endswith((".h5", MATRIX, f"{MATRIX}.gz")) else []


def read(path: Path) -> Any:
    """An AnnData of the genes, with the counts in a layer and their normalised logarithms in X."""
    import anndata
    import pandas as pd
    from sklearn.preprocessing import normalize

    file, *others = find(path)
    if others:
        raise InputError(f"{path}: holds several matrices. Name one, such as {file}.")
    counts, barcodes, features = _hdf5(file) if file.suffix.lower() == ".h5" else _market(file)
    ids, symbols, *kinds = features
    genes = kinds[0] == "Gene Expression" if kinds else np.ones(len(ids), bool)
    names = anndata.utils.make_index_unique(pd.Index(symbols[genes]))
    var = pd.DataFrame({"gene_ids": ids[genes]}, names)
    counts = counts.tocsr()[:, genes].astype("f4")
    if np.median(np.asarray(counts.sum(1))) < FEWEST_COUNTS:
        raise InputError(
            f"{path}: most barcodes have hardly any counts, as in Cell Ranger's raw matrix. "
            "Give the filtered one."
        )
    logarithms = (normalize(counts, "l1") * COUNTS_PER_CELL).log1p()
    message = "%s: the counts of %d genes are scaled to %d a cell, and log1p is taken."
    log.info(message, path, len(var), COUNTS_PER_CELL)
    return anndata.AnnData(logarithms, {"obs_names": barcodes}, var, layers={"counts": counts})


def _hdf5(path: Path) -> tuple[Any, np.ndarray, list[np.ndarray]]:
    """The (cells, features) counts, the barcodes, and the features' ids, symbols and kinds."""
    import h5py
    from scipy.sparse import csr_matrix

    with h5py.File(path) as file:
        if "matrix" in file:
            group = file["matrix"]
            fields = [f"features/{name}" for name in ("id", "name", "feature_type")]
        elif len(file) == 1:  # Before Cell Ranger 3, a group was named by its genome.
            (group,), fields = file.values(), ["genes", "gene_names"]
        else:
            raise ValueError(f"expected one matrix, found {', '.join(file)}")
        parts = tuple(group[name][:] for name in ("data", "indices", "indptr"))
        barcodes, *features = (group[name].asstr("utf-8")[:] for name in ("barcodes", *fields))
        return csr_matrix(parts, shape=group["shape"][:][::-1]), barcodes, features


def _market(path: Path) -> tuple[Any, np.ndarray, list[np.ndarray]]:
    """As `_hdf5`, from a matrix and the two lists beside it."""
    import pandas as pd
    from scipy.io import mmread

    def columns(*names: str) -> list[np.ndarray]:
        prefix = path.name.rpartition(MATRIX)[0]
        files = [path.with_name(f"{prefix}{n}.tsv{end}") for n in names for end in (".gz", "")]
        file = next(filter(Path.exists, files), files[0])
        return list(pd.read_table(file, header=None, dtype=str, na_filter=False).to_numpy().T)

    return mmread(path).T, columns("barcodes")[0], columns("features", "genes")
