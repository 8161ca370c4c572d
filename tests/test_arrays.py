import subprocess
import sys
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors
import safetensors.torch
import scipy.sparse
import torch

import unpaired
from unpaired import InputError
from unpaired.formats import Layout, Reading, Rewriting, Selection, base, open_input

pytestmark = pytest.mark.usefixtures("as_command")

ROWS = np.arange(60).reshape(20, 3)
ALL = Selection(leading=10**6)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(base, "BLOCK_BYTES", 100)


def sample(data, selection=ALL, **options):
    given = open_input(data, Reading(**options))
    return given.sample(given.survey(), selection)


def rewrite(data, move, output=None, fitted=None, into=None, **options):
    given = open_input(data, Reading(**options))
    fitted = fitted or given.survey()
    rewriting = Rewriting(given.adopt(fitted), into or fitted, lambda block: move(block.rows))
    return given.rewrite(rewriting, output and Path(output))


def save(name, array, order="C", **others):
    array = np.asarray(array, order=order)
    if name.endswith(".npy"):
        np.save(name, array)
    elif name.endswith(".npz"):
        (np.savez_compressed if "small" in name else np.savez)(name, x=array, **others)
    else:
        safetensors.torch.save_file({"x": torch.tensor(array).contiguous()}, name)
    return name


def load(name):
    if name.endswith(".safetensors"):
        return safetensors.torch.load_file(name)["x"].numpy()
    return np.load(name)["x"] if name.endswith(".npz") else np.load(name)


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "small.npz", "a.safetensors"])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("transpose", [False, True])
def test_every_file_is_sampled_and_rewritten_whichever_way_it_lies(name, order, transpose):
    save(name, (ROWS.T if transpose else ROWS).astype("f4"), order)
    some = sample(name, Selection(leading=2, scattered=4, also=[19]), transpose=transpose)
    assert {0, 1, 19} < set(some.taken) and some.total == 20
    assert some.rows.tolist() == ROWS[some.taken].tolist()
    rewrite(
        name, lambda x: x[:, :2] + 1, f"out{name}", into=Layout(dimensions=2), transpose=transpose
    )
    found = load(f"out{name}")
    assert (found.T if transpose else found).tolist() == (ROWS[:, :2] + 1).tolist()


@pytest.mark.parametrize(
    ("given", "shift", "expected"),
    [
        ("f2", 0.5, "f2"),
        ("f2", 1e6, "f4"),
        (">f8", 1e-9, "f8"),
        ("i1", 1, "i1"),
        ("i1", 70, "f4"),  # Only the last rows overflow.
        ("u1", -1, "f4"),
        ("i8", 0.5, "f8"),
    ],
)
def test_outputs_keep_their_type_only_where_the_values_fit(given, shift, expected):
    rewrite(save("a.npy", ROWS.astype(given)), lambda x: x + shift, "b.npy")
    for found in (np.load("b.npy"), rewrite(ROWS.astype(given), lambda x: x + shift)):
        assert found.dtype == expected and found.tolist() == (ROWS + shift).tolist()


def test_a_model_of_format_1_still_gives_single_precision():
    assert rewrite(ROWS.astype("f2"), lambda x: x, fitted=Layout(dimensions=3)).dtype == "f4"


def test_one_of_several_arrays_is_picked_and_the_others_are_kept():
    save("small.npz", ROWS, y=ROWS * 2, words=np.array([{"a": 1}], object))
    with pytest.raises(InputError, match=r"x \(20, 3\), y \(20, 3\).*--use"):
        sample("small.npz")
    with pytest.raises(InputError, match="unknown array 'z'"):
        sample("small.npz", use=["z"])
    rewrite("small.npz", lambda x: -x, "b.npz", use=["y"])
    found = np.load("b.npz", allow_pickle=True)
    assert found.files == ["x", "y", "words"] and found["words"][0] == {"a": 1}
    assert (found["x"] == ROWS).all() and (found["y"] == -2 * ROWS).all()
    assert zipfile.ZipFile("b.npz").getinfo("y.npy").compress_type == zipfile.ZIP_DEFLATED


def test_a_lone_matrix_needs_no_name_even_if_the_model_knows_another():
    given = open_input(save("a.npz", ROWS, ids=np.arange(20)), Reading(use=["docs"]))
    layout = given.adopt(Layout(dimensions=3, part="docs"))
    assert (layout.part, list(layout.passed)) == ("x", ["ids"])


def test_safetensors_keep_bfloat16_metadata_and_other_tensors(random):
    x = torch.tensor(random.normal(size=(21, 3))).bfloat16()
    others = {"ids": torch.arange(21), "flags": torch.ones(3, dtype=torch.bool)}
    safetensors.torch.save_file({"x": x, **others}, "a.safetensors", {"model": "é"})
    rewrite("a.safetensors", lambda x: x[:, :1] / 3, "b.safetensors", into=Layout(dimensions=1))
    found = safetensors.torch.load_file("b.safetensors")
    assert found["x"].dtype == x.dtype and found["x"].equal((x[:, :1].float() / 3).bfloat16())
    assert all(found[name].equal(others[name]) for name in others)
    assert safetensors.safe_open("b.safetensors", "pt").metadata() == {"model": "é"}


def test_the_name_of_the_output_decides_its_format(caplog):
    rewrite(save("a.npz", ROWS, ids=np.arange(20)), lambda x: x, "b.npy")
    assert (np.load("b.npy") == ROWS).all() and "mapped array alone" in caplog.text
    with pytest.raises(InputError, match="the output is an array"):
        rewrite("a.npz", lambda x: x, "b.csv")


@pytest.mark.parametrize(
    "form", [np.ndarray.tolist, list, scipy.sparse.coo_matrix, scipy.sparse.csc_array]
)
def test_lists_and_sparse_matrices_come_back_as_arrays(form):
    found = rewrite(form(ROWS * 1.0), lambda x: x + 0.5)
    assert type(found) is np.ndarray and (found == ROWS + 0.5).all()


def test_a_tensor_comes_back_as_a_tensor():
    given = torch.tensor(ROWS, dtype=torch.bfloat16, requires_grad=True)
    found = rewrite(given, lambda x: x * 2)
    assert found.dtype == torch.bfloat16 and found.tolist() == (ROWS * 2).tolist()


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc])
def test_a_sparse_tensor_comes_back_dense(layout):
    found = rewrite(torch.tensor(ROWS).float().to_sparse(layout=layout), lambda x: x + 1)
    assert found.dtype == torch.float32 and found.tolist() == (ROWS + 1).tolist()


def test_the_library_for_bfloat16_is_loaded_only_for_that_type():
    safetensors.torch.save_file({"x": torch.ones(9, 3).bfloat16()}, "short.safetensors")
    code = (
        "import sys, unpaired.formats as f\n"
        "for name in sys.argv[1:]: f.open_input(name).survey(); print('ml_dtypes' in sys.modules)"
    )
    names = save("a.safetensors", ROWS), "short.safetensors"
    assert subprocess.check_output([sys.executable, "-c", code, *names]) == b"False\nTrue\n"


def test_only_the_sample_of_a_sparse_matrix_is_made_dense():
    huge = scipy.sparse.coo_array(([7.0], ([1], [5])), shape=(1_000_000, 90_000))
    assert sample(huge, Selection(leading=2)).rows[:, 5].tolist() == [0, 7]


def test_one_axis_is_a_row_if_it_fits_the_model_and_else_a_column():
    three, two, one = (Layout(dimensions=n) for n in (3, 2, 1))
    assert rewrite([1.0, 2, 3], lambda x: x[:, 1:], None, three, two).tolist() == [2, 3]
    rewrite(save("a.npy", [1.0, 2, 3]), lambda x: x[:, 1:], "b.npy", three, two)
    assert np.load("b.npy").tolist() == [2, 3]
    assert rewrite([1.0, 2, 3], lambda x: x, None, one).tolist() == [[1], [2], [3]]


def test_missing_values_are_named_or_skipped(caplog):
    rows = np.where(ROWS == 16, np.nan, ROWS)
    with pytest.raises(InputError, match=r"a.npy, row 5, column 1.*missing=skip"):
        sample(save("a.npy", rows))
    assert sample(np.ma.masked_equal(ROWS, 16), missing="skip").taken[4:6].tolist() == [4, 6]
    found = rewrite(rows, lambda x: -x, missing="skip")
    assert found[5, [0, 2]].tolist() == [15, 17] and found[6].tolist() == [-18, -19, -20]
    assert "1 rows have a missing value, and are not mapped" in caplog.text
    narrow = rewrite(rows, lambda x: x[:, :2], into=Layout(dimensions=2), missing="skip")
    assert np.flatnonzero(np.isnan(narrow).all(1)).tolist() == [5]


@pytest.mark.parametrize(("number_type", "offset"), [("u1", 0), ("i1", 128)])
def test_bits_are_unpacked_and_packed_if_the_other_domain_is(number_type, offset, random):
    signs = random.choice([-1, 1], (30, 16))
    packed = (np.packbits(signs > 0, axis=1).astype(int) - offset).astype(number_type)
    assert "--set bits=true" in open_input(packed).survey().advice[0]
    assert (sample(packed, bits=True).rows == signs).all()
    flipped = rewrite(packed, lambda x: -0.1 * x, bits=True)
    assert flipped.dtype == number_type and (flipped == ~packed).all()
    floats = Layout(dimensions=16, number_type="float32")
    assert (rewrite(packed, lambda x: x / 2, into=floats, bits=True) == signs / 2).all()
    assert not open_input(ROWS.astype(number_type)).survey().advice


def test_a_wrong_width_gives_both_and_a_likely_cure():
    with pytest.raises(InputError, match=r"3 dimensions, but the model takes 20.*transpose=true"):
        open_input(ROWS).adopt(Layout(dimensions=20))
    with pytest.raises(InputError, match="bits=true"):
        open_input(ROWS.astype("u1")).adopt(Layout(dimensions=24))


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "small.npz", "a.safetensors"])
def test_damaged_files_are_named(name):
    content = Path(save(name, ROWS)).read_bytes()
    for damaged in (content[:-30], b"", b"<html>Not found</html>"):
        Path(name).write_bytes(damaged)
        with pytest.raises(InputError, match=f"{name}: cut short"):
            sample(name)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (np.ones((2, 2, 2)), r"shape \(2, 2, 2\)"),
        (np.ones((2, 2), complex), "complex"),
        (np.ones((0, 2)), r"shape \(0, 2\)"),
        ([["1", "a"]], "real"),
        ([[1, 2], [3]], "rows of one length"),
        (np.ones((1, 100_001), "u1"), "the limit is 100000"),
    ],
)
def test_what_is_no_matrix_is_refused(data, cause):
    with pytest.raises(InputError, match=cause):
        sample(data)


@pytest.mark.parametrize("name", ["a.npy", "small.npz", "a.safetensors"])
def test_memory_follows_the_block_and_not_the_file(name, monkeypatch):
    monkeypatch.setattr(base, "BLOCK_BYTES", 2**17)
    save(name, np.zeros((20_000, 100), "f4"))
    tracemalloc.start()
    wide = Layout(dimensions=200)
    rewrite(name, lambda x: x.repeat(2, axis=1), f"out{name}", into=wide)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000_000 and load(f"out{name}").shape == (20_000, 200)


def test_the_rows_that_pairs_name_are_bounded_too(monkeypatch):
    monkeypatch.setattr(base, "SAMPLE_BYTES", 40)
    assert Selection(also=[9, 9, 2, 70, 5, 1, 7, 0]).of(10, 10).tolist() == [1, 2, 5, 7, 9]
    assert Selection(leading=2, also=[1, 9, 8]).of(10, row_bytes=10).tolist() == [0, 1, 9]


def test_a_changed_byte_in_an_archive_is_noticed():
    content = bytearray(Path(save("a.npz", np.zeros((4000, 3)))).read_bytes())
    content[-500] ^= 1
    Path("a.npz").write_bytes(content)
    with pytest.raises(InputError, match="Bad CRC"):
        sample("a.npz", Selection(leading=2))


def test_labelled_arrays_are_matched_by_name(random):
    source = pd.DataFrame(random.normal(size=(200, 3)), columns=["x", "y", "z"])
    shift = pd.Series({"x": 1, "y": 20, "z": 300})
    model = unpaired.fit(source, source + shift, "mean_shift")
    turned = source[["z", "x", "y"]]
    row = model.transform(turned.iloc[0]) - source.iloc[0]
    assert np.allclose(row[shift.index], shift, atol=0.3)
    rows = [row for _, row in turned.iterrows()]
    for given in (turned.to_records(index=False), rows, list(turned.itertuples(index=False))):
        assert np.allclose((model.transform(given) - source)[shift.index], shift, atol=0.3)
    with pytest.raises(InputError, match=r"lacks the fitted columns \['y'\]"):
        model.transform(turned.iloc[0].rename({"y": "w"}))
