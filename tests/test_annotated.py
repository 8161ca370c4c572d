"""AnnData, in files and in memory."""

import gzip
import subprocess
import sys
import tracemalloc
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse
from sklearn.decomposition import PCA

import unpaired as library
from unpaired import InputError
from unpaired.formats import Selection, base, open_input

GENES = [f"gene{chr(65 + n)}" for n in range(14)]

pytestmark = [pytest.mark.filterwarnings("ignore"), pytest.mark.usefixtures("as_command")]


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


def shifted(source, target, **options):
    return library.fit(source, target, "mean_shift", **options)


def test_components_are_corrected_under_a_new_key(unpaired):
    (given := cells()).write_h5ad("in.h5ad", compression="gzip")
    unpaired(*"fit in.h5ad --by batch --to p --use X_pca --method mean_shift -o m".split())
    assert "obsm['X_pca_unpaired']" in unpaired(*"apply m in.h5ad -o out.h5ad".split()).stderr
    out = anndata.read_h5ad("out.h5ad")
    moves = out.obsm["X_pca_unpaired"] - given.obsm["X_pca"]
    assert not moves[::2].any() and np.allclose(moves[1::2], -5, atol=0.4)
    assert np.array_equal(out.obsm["X_pca"], given.obsm["X_pca"]) and out.uns["note"] == "kept"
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


def test_cells_stay_rows_beside_a_transposed_table():
    cells(2).to_df().reset_index(drop=True).add_prefix("cell", axis=0).T.to_csv("genes.csv")
    model = shifted(source := cells(), "genes.csv", transpose=True)
    assert np.allclose(model.transform(source).layers["unpaired"] - dense(source.X), 2, atol=0.4)


def test_an_output_keeps_none_of_the_room_that_was_reserved(unpaired):
    cells().write_h5ad("in.h5ad")
    shifted(cells(), cells(2)).save("m")
    unpaired(*"apply m in.h5ad -o out.h5ad".split())
    assert Path("out.h5ad").stat().st_size < Path("in.h5ad").stat().st_size + 30_000


def test_cells_that_arrive_among_packed_bits_are_floats(random):
    given = anndata.AnnData(obsm={"X_text": (x := random.normal(size=(300, 16)))}, shape=(300, 0))
    model = library.fit(given, np.packbits(x > 0, axis=1), "procrustes", paired=True, bits=True)
    assert (model.transform(given).obsm["X_text_unpaired"] * x > 0).mean() > 0.9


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
    rows = np.arange(10_000)
    x = sparse.csr_matrix((rows + 0.5, (rows, rows)), dtype="f4")
    anndata.AnnData(x).write_h5ad("wide.h5ad")
    given = open_input("wide.h5ad")
    tracemalloc.start()
    sample = given.sample(given.survey(), Selection(scattered=100))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(sample.rows.sum(1), sample.taken + 0.5) and peak < 100e6


def test_a_csc_matrix_is_read_a_band_of_cells_at_a_time(monkeypatch):
    x = sparse.random(4000, 500, 0.5, "csc", "f4", rng=0)
    anndata.AnnData(x).write_h5ad("columns.h5ad")
    monkeypatch.setattr(base, "BLOCK_BYTES", 2**18)
    monkeypatch.setattr("unpaired.formats.annotated.stores.BAND_BYTES", 2**20, raising=False)
    tracemalloc.start()
    given = open_input("columns.h5ad")
    sample = given.sample(given.survey(), Selection(leading=9, also=[520, 530, 3999]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(sample.rows, x[sample.taken].toarray()) and peak < 8 * x.nnz


def with_proteins(shift, order, seed):
    """Each protein has a mean of its number + shift."""
    given = cells(seed=seed)
    noise = np.random.default_rng(seed).normal(size=(200, 3)) / 10
    frame = pd.DataFrame(noise + shift + [3, 4, 8], given.obs_names, ["CD3", "CD4", "CD8"])
    given.obsm["protein"] = frame.assign(gate="live")[order]
    return given


def test_a_frame_in_obsm_is_matched_by_name_and_keeps_its_names(unpaired):
    with_proteins(0, ["CD3", "CD4", "CD8"], 0).write_h5ad("a.h5ad")
    with_proteins(0.5, ["CD8", "CD4", "CD3"], 1).write_h5ad("b.h5ad")
    (new := with_proteins(0, ["CD4", "gate", "CD8", "CD3"], 2)).write_h5ad("c.h5ad")
    unpaired(*"fit a.h5ad b.h5ad --use protein --method mean_shift -o m".split())
    unpaired(*"apply m c.h5ad -o out.h5ad".split())
    for out in (anndata.read_h5ad("out.h5ad"), library.load("m").transform(new)):
        result = out.obsm["protein_unpaired"]
        assert list(result) == list(new.obsm["protein"]) and set(result.pop("gate")) == {"live"}
        assert np.allclose(result.mean(), [4.5, 8.5, 3.5], atol=0.05)
    with pytest.raises(InputError, match=r"obsm\['protein'\]: lacks 1 of the 3 fitted columns"):
        library.load("m").transform(with_proteins(0, ["CD3", "CD4"], 0))


def renamed(given, index):
    """With the symbols in a column of `var`, and `index` formatted with each gene's position."""
    given.var["symbol"] = given.var_names
    given.var_names = [index.format(at, 3 * at) for at in range(given.n_vars)]
    return given


@pytest.mark.parametrize(
    ("first", "second"),
    [("{0}", "{0}"), ("{1}", "{1}"), ("gene_{0}", "gene_{0}"), ("ENSG{1}", None), ("{0}", None)],
)
def test_genes_are_matched_by_their_symbols_in_a_column(first, second):
    source, target = renamed(cells(0, GENES[:13]), first), cells(2, GENES[:0:-1], seed=1)
    model = shifted(source, renamed(target, second) if second else target)
    moves = model.transform(source).layers["unpaired"] - dense(source.X)
    assert not moves[:, 0].any() and np.allclose(moves[:, 1:], 2, atol=0.4)


def test_numbers_alone_do_not_say_which_genes_are_shared():
    numbered, fewer = anndata.AnnData(cells().X), anndata.AnnData(cells().X[:, 1:])
    with pytest.raises(InputError, match=r"in var\['symbol'\].*only 0 have the same name"):
        shifted(renamed(cells(), "{0}"), numbered)
    with pytest.raises(InputError, match="14 genes are only numbered"):
        shifted(numbered, fewer)


def with_pca(given, loadings=True):
    pca = PCA(4).fit(x := dense(given.X))
    given.obsm["X_pca"] = pca.transform(x)
    if loadings:
        given.varm["PCs"] = pca.components_.T
    return given


@pytest.mark.parametrize("loadings", [True, False])
def test_components_of_two_pcas_are_refused_but_not_those_of_one(loadings):
    source, target = (with_pca(cells(seed=seed), loadings) for seed in (0, 1))
    with pytest.raises(InputError, match=r"a PCA of their own.*Make one PCA"):
        library.fit(source, target, use="X_pca")
    model = shifted(source[:100], source[100:, :1:-1], use="X_pca")
    assert model.transform(source).obsm["X_pca_unpaired"].shape == (200, 4)


def test_a_model_refuses_the_components_of_another_pca():
    shifted(with_pca(cells()), None, by="batch", use="X_pca").save("m")
    with pytest.raises(InputError, match="another PCA than the fitted one"):
        library.load("m").transform(with_pca(cells(seed=1)))


@pytest.mark.parametrize("route", ["", "--to q", "--from p --to q"])
def test_reverse_undoes_a_correction(route, unpaired):
    (given := cells()).write_h5ad("in.h5ad")
    unpaired(*"fit in.h5ad --by batch --use X_pca --method mean_shift -o m".split())
    unpaired(*f"apply m in.h5ad {route} -o out.h5ad".split())
    unpaired(*f"apply m out.h5ad {route} --reverse -o back.h5ad".split())
    back = anndata.read_h5ad("back.h5ad").obsm["X_pca_unpaired_again"]
    assert np.allclose(back, given.obsm["X_pca"], atol=1e-4)


def test_each_way_starts_from_the_matrix_that_lies_in_its_domain():
    model = shifted(source := cells(), target := cells(2, seed=1))
    there, back = model.transform, model.inverse_transform
    for given, first, second in ((source, there, back), (target, back, there)):
        once = first(given)
        assert np.allclose(second(once).layers["unpaired_again"], dense(given.X), atol=1e-4)
        assert np.array_equal(first(once).layers["unpaired_again"], once.layers["unpaired"])


def test_reverse_asks_which_matrix_if_the_result_is_of_unknown_origin():
    model, other = shifted(cells(), cells(2, seed=1)), shifted(cells(), cells(3, seed=1))
    bare = model.transform(cells())
    bare.uns.clear()
    for given in (bare, other.transform(cells()), model.transform(cells(), time=0.5)):
        with pytest.raises(InputError, match="earlier result 'unpaired' beside 'X'"):
            model.inverse_transform(given)


def write_old(given, name, version):
    """Write the layout of anndata 0.6, with tables as records, or of 0.7, with columns."""
    x, codes = given.X, given.obs["batch"].cat.codes.to_numpy()
    names = {"obs": given.obs_names.to_numpy("S"), "var": given.var_names.to_numpy("S")}
    with h5py.File(name, "w") as file:
        file.update({"X/data": x.data, "X/indices": x.indices, "X/indptr": x.indptr})
        if version == 6:
            file["X"].attrs.update(h5sparse_format="csr", h5sparse_shape=x.shape)
            file["obs"] = np.rec.fromarrays([names["obs"], codes], names="index,batch")
            file["var"] = np.rec.fromarrays([names["var"]], names="index")
            file["obsm"] = np.array([(row,) for row in given.obsm["X_pca"]], [("X_pca", "f8", 3)])
            file["uns/batch_categories"] = np.array([b"p", b"q"])
            return
        encoding = {"encoding-version": "0.1.0"}
        file["X"].attrs.update(encoding | {"encoding-type": "csr_matrix", "shape": x.shape})
        for axis, columns in (("obs", ["batch"]), ("var", [])):
            file[f"{axis}/_index"] = names[axis]
            frame = {"encoding-type": "dataframe", "_index": "_index", "column-order": columns}
            file[axis].attrs.update(encoding | frame)
        file.update({"obs/batch": codes, "obs/__categories/batch": ["p", "q"]})
        file["obs/batch"].attrs["categories"] = file["obs/__categories/batch"].ref
        file["obsm/X_pca"] = given.obsm["X_pca"]


@pytest.mark.parametrize(
    ("use", "group", "key"), [("X", "layers", ""), ("X_pca", "obsm", "X_pca_")]
)
@pytest.mark.parametrize(("kind", "version"), [("h5ad", 6), ("h5ad", 7), ("zarr", 2), ("zarr", 3)])
def test_old_files_and_zarr_stores_give_the_same_result(kind, version, use, group, key, unpaired):
    given = cells()
    if kind == "zarr":
        with anndata.settings.override(zarr_write_format=version):
            given.write_zarr("in.zarr")
    else:
        write_old(given, "in.h5ad", version)
    unpaired(*f"fit in.{kind} --by batch --to p --use {use} --method mean_shift -o m".split())
    unpaired(*f"apply m in.{kind} -o out.{kind}".split())
    out = getattr(anndata, f"read_{kind}")(f"out.{kind}")
    expected = shifted(given, None, by="batch", to="p", use=use).transform(given)
    assert np.allclose(*(getattr(one, group)[f"{key}unpaired"] for one in (out, expected)))
    assert np.array_equal(out.obsm["X_pca"], given.obsm["X_pca"])
    assert list(out.obs["batch"]) == list(given.obs["batch"])


def write_10x(counts, name):
    """As Cell Ranger 2 writes if the name has `old`, and else as 3 does, with one antibody."""
    features = [[f"ENSG{3 * n}", gene, "Gene Expression"] for n, gene in enumerate(GENES)]
    if not (old := "old" in name):
        features.append(["CD3", "CD3", "Antibody Capture"])
        counts = np.column_stack([counts, np.full(len(counts), 500)])
    barcodes, matrix = [f"AC{n}-1" for n in range(len(counts))], sparse.csc_matrix(counts.T)
    if name.endswith(".h5"):
        fields = [f"features/{field}" for field in ("id", "name", "feature_type")]
        with h5py.File(name, "w") as file:
            group = file.create_group("hg19" if old else "matrix")
            group.update(zip(["genes", "gene_names"] if old else fields, np.array(features, "S").T))
            group.update({key: getattr(matrix, key) for key in ("data", "indices", "indptr")})
            group.update(shape=matrix.shape, barcodes=np.array(barcodes, "S"))
        return
    Path(name).mkdir()
    opened, end = (open, "") if old else (gzip.open, ".gz")
    with opened(f"{name}/matrix.mtx{end}", "wb") as file:
        io.mmwrite(file, matrix)
    lists = {"genes": np.array(features)[:, :2]} if old else {"features": features}
    for stem, rows in (lists | {"barcodes": barcodes}).items():
        np.savetxt(f"{name}/{stem}.tsv{end}", rows, "%s", "\t")


@pytest.mark.parametrize(("source", "target"), [("new", "old.h5"), ("new.h5", "old")])
def test_cell_rangers_counts_are_normalised_and_fitted(source, target, unpaired, random):
    counts = random.poisson(5, (100, 14)), random.poisson(np.arange(5, 19), (100, 14))
    write_10x(counts[0], source)
    write_10x(counts[1], target)
    assert "log1p" in unpaired(*f"fit {source} {target} --method mean_shift -o m".split()).stderr
    unpaired(*f"apply m {source} -o out.h5ad".split())
    out = anndata.read_h5ad("out.h5ad")
    logarithms = [np.log1p(1e4 * one / one.sum(1, keepdims=True)) for one in counts]
    assert list(out.var_names) == GENES and out.obs_names[1] == "AC1-1"
    assert np.array_equal(dense(out.layers["counts"]), counts[0])
    assert np.allclose(dense(out.X), logarithms[0], atol=1e-5)
    assert np.allclose(out.layers["unpaired"].mean(0), logarithms[1].mean(0), atol=0.1)


def test_unfiltered_or_incomplete_counts_get_their_cause():
    write_10x(np.eye(20, 14, dtype=int), "raw")
    with pytest.raises(InputError, match="Give the filtered one"):
        shifted("raw", "raw")
    Path("raw/barcodes.tsv.gz").unlink()
    with pytest.raises(InputError, match=r"raw: cannot be read.*barcodes.tsv.gz"):
        shifted("raw", "raw")


LIMITED = """
import os, resource
from unpaired.cli import main
for name, more in [("in.h5ad", 3000), *(("in.h5", more) for more in range(-30_000, 10_000, 4000))]:
    resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize(name) + more, -1))
    try:
        main(["apply", "m", name, "-o", "out.h5ad"])
    except SystemExit as end:
        assert end.code == 1
"""


def test_a_write_limit_is_named_and_leaves_no_output(folder, random):
    cells().write_h5ad("in.h5ad")
    write_10x(random.poisson(5, (200, 14)), "in.h5")
    shifted(cells(), cells(2)).save("m")
    # Without -B the limit would cut short the byte code of a package, and break its later imports.
    result = subprocess.run([sys.executable, "-B", "-c", LIMITED], capture_output=True, text=True)
    assert result.returncode == 0 and result.stderr.count("File too large") == 11
    assert {path.name for path in folder.iterdir()} == {"in.h5ad", "in.h5", "m"}


def test_a_mistyped_key_gets_its_hint_where_the_layers_list_none():
    class Listing(anndata.AnnData):
        layers = property(lambda self: {None: self.X}, lambda self, value: None)

    given = cells()
    given.__class__ = Listing
    with pytest.raises(InputError, match="Did you mean 'X_pca'"):
        library.fit(given, given, use="X_pc")
