"""AnnData, in files and in memory."""

import tracemalloc

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import unpaired as library
from unpaired import InputError
from unpaired.formats import Selection, open_input

GENES = [f"gene{chr(65 + n)}" for n in range(14)]

pytestmark = pytest.mark.filterwarnings("ignore")


def cells(shift=0.0, genes=GENES, kind=sparse.csr_matrix, seed=0):
    """Gene k has a mean of k + shift. Every cell has the same name."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(200, len(genes))) + [GENES.index(gene) + shift for gene in genes]
    batch = np.arange(200) % 2
    return anndata.AnnData(
        kind(x.astype("f4")),
        pd.DataFrame({"batch": pd.Categorical.from_codes(batch, ["p", "q"])}, index=["cell"] * 200),
        pd.DataFrame(index=genes),
        uns={"note": "kept"},
        obsm={"X_pca": random.normal(size=(200, 3)) + 5 * batch[:, None]},
        layers={"counts": sparse.csr_matrix(random.poisson(2, x.shape).astype("f4"))},
    )


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def test_components_are_corrected_under_a_new_key(unpaired):
    (given := cells()).write_h5ad("in.h5ad", compression="gzip")
    unpaired(*"fit in.h5ad --by batch --to p --use X_pca --method mean_shift -o m".split())
    assert "obsm['X_pca_unpaired']" in unpaired(*"apply m in.h5ad -o out.h5ad".split()).stderr
    out = anndata.read_h5ad("out.h5ad")
    moves = out.obsm["X_pca_unpaired"] - given.obsm["X_pca"]
    assert not moves[::2].any() and np.allclose(moves[1::2], -5, atol=0.4)
    assert np.array_equal(out.obsm["X_pca"], given.obsm["X_pca"]) and out.uns == given.uns
    assert out.obs.equals(given.obs) and not (out.X != given.X).nnz

    again = library.load("m").transform(given)
    assert np.array_equal(again.obsm["X_pca_unpaired"], out.obsm["X_pca_unpaired"])
    assert list(given.obsm) == ["X_pca"]
    assert len(library.load("m").transform(again).obsm) == 3


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_matrix, np.asarray])
def test_genes_are_matched_by_name_where_the_lists_overlap(kind, unpaired):
    (source := cells(0, GENES[:13], kind)).write_h5ad("a.h5ad")
    cells(2, GENES[:0:-1], kind, seed=1).write_h5ad("b.h5ad")
    assert "The 12 that" in unpaired(*"fit a.h5ad b.h5ad --method mean_shift -o m".split()).stderr
    unpaired(*"apply m a.h5ad -o out.h5ad".split())
    out = anndata.read_h5ad("out.h5ad")
    moves = out.layers["unpaired"] - dense(source.X)
    assert not moves[:, 0].any() and np.allclose(moves[:, 1:], 2, atol=0.4)
    assert type(out.X) is type(source.X)
    view = library.load("m").transform(source[:50, ::-1])
    assert np.allclose(view.layers["unpaired"], out.layers["unpaired"][:50, ::-1])
    with pytest.raises(InputError, match="lacks 3 of the 12 fitted genes"):
        library.load("m").transform(source[:, :10])


def test_a_table_meets_annotated_genes_by_name():
    target = cells(2, GENES[::-1]).to_df().reset_index(drop=True)
    moved = library.fit(source := cells(), target, "mean_shift").transform(source)
    assert np.allclose(moved.layers["unpaired"] - dense(source.X), 2, atol=0.4)


def test_what_cannot_be_fitted_gets_its_cause(unpaired, folder):
    with pytest.raises(InputError, match=r"raw counts.*log1p.*--use X_pca"):
        library.fit(cells(), cells(), use="counts")
    with pytest.raises(InputError, match="Did you mean 'X_pca'"):
        library.fit(cells(), cells(), use="X_pc")
    other = cells()
    other.var_names = [f"ENSG{n}" for n in range(14)]
    with pytest.raises(InputError, match="only 0 have the same name"):
        library.fit(cells(), other)
    with pytest.raises(InputError, match="var_names_make_unique"):
        library.fit(cells(), cells(genes=[*GENES, GENES[0]]))
    (folder / "cut.h5ad").write_bytes(b"\x89HDF")
    assert "Save it again" in unpaired(*"fit cut.h5ad --by b -o m".split(), status=2).stderr


def test_a_large_sparse_matrix_is_sampled_without_becoming_dense():
    rows = np.arange(40_000)
    x = sparse.csr_matrix((rows + 0.5, (rows, rows % 20_000)), dtype="f4")
    anndata.AnnData(x).write_h5ad("wide.h5ad")
    given = open_input("wide.h5ad")
    tracemalloc.start()
    sample = given.sample(given.survey(), Selection(scattered=100))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(sample.rows.sum(1), sample.taken + 0.5) and peak < 100e6
