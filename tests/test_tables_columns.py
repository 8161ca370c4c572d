"""Which columns are fitted, and how two tables, or a table and a model, are matched."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import unpaired as library
from unpaired.core.errors import InputError
from unpaired.formats import Layout, Reading, Rewriting, Selection, open_input
from unpaired.formats.matching import agree

pytestmark = [
    pytest.mark.filterwarnings("ignore:the verdict"),
    pytest.mark.usefixtures("as_command"),
]

N = 40
RANDOM = np.random.default_rng(0)
X, Y = RANDOM.normal(size=(2, N)).round(4)


def table(name, columns, /, **options):
    pd.DataFrame(columns).to_csv(name, index=False)
    return open_input(name, Reading(**options))


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("n", np.arange(N) + 500, "id"),
        ("PatientID", RANDOM.integers(1, 9, N), "id"),
        ("patient_number", RANDOM.integers(1, 9999, N), "id"),
        ("invoice", RANDOM.permutation(N) * 7, "id"),
        ("tweet", RANDOM.integers(10**17, 10**18, N), "id"),
        ("area", [f"{7 * i:05}" for i in range(N)], "leading zeros"),
        ("visit", 20230101 + RANDOM.integers(0, 28, N), "date"),
        ("created_at", RANDOM.integers(16 * 10**8, 17 * 10**8, N), "date"),
        ("Date", RANDOM.integers(45000, 45300, N), "date"),
        ("ts", RANDOM.uniform(16e8, 17e8, N), "date"),
        ("place", [f"({a}, {b})" for a, b in zip(X, Y)], "short"),
        ("box", [f"[{i}, 2, 30, 40]" for i in range(N)], "short"),
        ("tags", [str(list(range(5 + i % 4))) for i in range(N)], "uneven"),
        ("note", ["[3, 4] show it too"] * N, "text"),
        ("seen", ["31.01.2024"] * N, "text"),
        ("host", ["10.0.0.1"] * N, "text"),
    ],
)
def test_numbers_that_are_no_measurements_pass_through(name, values, reason):
    layout = table("a.csv", {name: values, "x": X, "y": Y}).survey()
    assert layout.columns == ["x", "y"]
    assert reason in layout.passed[name]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("age", RANDOM.integers(18, 90, N)),
        ("ID1", RANDOM.poisson(40, N)),
        ("lipid", RANDOM.poisson(40, N)),
        ("copy_number", RANDOM.poisson(40, N)),
        ("cell_number", np.arange(N)[::-1] ** 3),
        ("sales_to_date", RANDOM.poisson(40, N)),
        ("uv_index", RANDOM.poisson(40, N)),
        ("income per month", RANDOM.integers(31_000, 54_000, N)),
        ("reaction_time", RANDOM.integers(200, 900, N)),
        ("reads", RANDOM.integers(19_000_000, 21_000_000, N)),
        ("density", RANDOM.uniform(2e17, 9e17, N)),
    ],
)
def test_whole_measurements_are_fitted(name, values):
    assert table("a.csv", {name: values, "x": X}).survey().columns == [name, "x"]


def test_counts_are_fitted_whatever_their_names_and_a_class_passes_through(caplog):
    genes = {f"g{i}" if i != 30 else "zip": RANDOM.poisson(1, N) for i in range(60)}
    layout = table("a.csv", genes | {"label": np.arange(N) % 3}).survey()
    assert (layout.dimensions, layout.passed, caplog.text) == (60, {"label": "a class"}, "")
    assert table("a.csv", {"x": X, "grade": np.arange(N) % 3}).survey().dimensions == 2
    assert "ignore=grade" in caplog.text


def test_short_vectors_beside_measurements_are_ambiguous():
    frame = pd.DataFrame({"box": [[i, 2, 30, 40] for i in range(N)], "x": X, "y": Y})
    with pytest.raises(InputError, match="short vectors in 'box'"):
        library.fit(frame, frame, "mean_shift")


def test_a_model_names_no_file(unpaired):
    first = {"x": X, "y": Y, "p": X, "n": range(N)}
    table("ward_7.csv", first), table("ward_9.csv", {"x": X, "y": Y, "n": np.arange(N) * 7 % 11})
    unpaired(*"fit ward_7.csv ward_9.csv --method mean_shift --set columns=shared -o m".split())
    assert b"ward_7.csv" not in Path("m").read_bytes()
    assert b"ward_9.csv" not in Path("m").read_bytes()
    pd.DataFrame({"v": [[255, 1], [0, 128]]}).to_parquet("ward.parquet")
    (advice,) = open_input("ward.parquet").survey().advice
    assert "ward" not in advice


def test_a_transposed_frame_is_matched_by_an_index_of_numbers():
    genes = pd.DataFrame(RANDOM.normal([[0], [10], [20]], size=(3, N)), index=[7157, 672, 348])
    model = library.fit(genes, genes[::-1] + 1, "mean_shift", transpose=True)
    assert np.allclose(model.transform(genes), genes + 1, atol=0.5)


def test_short_vectors_are_fitted_if_named_as_such_or_alone_or_picked():
    cells = [f"[{a}, {b}]" for a, b in zip(X, Y)]
    columns = {"place": cells, "x": X, "y": Y, "z": X}
    assert table("a.csv", {"embedding": cells, "x": X, "y": Y}).survey().columns == ["embedding"]
    assert table("a.csv", {"place": cells, "id": range(N)}).survey().columns == ["place"]
    assert table("a.csv", columns, use=["place"]).survey().dimensions == 2
    assert table("a.csv", columns).adopt(Layout(dimensions=2)).columns == ["place"]


@pytest.mark.parametrize(
    ("name", "labels"), [("nm", 400.5 + np.arange(N)), ("entrez", np.arange(N) * 37 % 101)]
)
def test_numbers_may_name_the_features_of_a_transposed_table(name, labels):
    given = table("a.csv", {name: labels, "s1": X, "s2": Y}, transpose=True)
    layout = given.survey()
    assert layout.columns == list(map(str, labels))
    assert np.allclose(given.sample(layout, Selection(9)).rows, [X, Y])


def test_use_and_ignore():
    columns = {"id": range(N), "x": X, "y": Y}
    layout = table("a.csv", columns, use=["Y", "id"]).survey()
    assert (layout.columns, layout.passed) == (["y", "id"], {"x": "not named by --use"})
    assert table("a.csv", columns, ignore=["x"]).survey().columns == ["y"]
    with pytest.raises(InputError, match=r"unknown column 'idd'\. Did you mean 'id'"):
        table("a.csv", columns, use=["idd"]).survey()
    with pytest.raises(InputError, match="ignore: unknown column 'z'"):
        agree(table("a.csv", columns, ignore=["z"]), table("b.csv", columns), shared=True)


def test_columns_are_matched_by_name_in_any_order_and_case():
    a, b = table("a.csv", {"x": X, "y": Y}), table("b.csv", {"Y": Y, "id": range(N), "X ": X})
    layouts = agree(a, b, shared=True)
    assert np.array_equal(b.sample(layouts[1], Selection(N)).rows, np.c_[X, Y])


@pytest.mark.parametrize("ids", [range(N), [f"p{i}" for i in range(N)]])
def test_an_id_on_one_side_passes_through_on_both(ids):
    a, numbers = table("a.csv", {"x": X, "n": ids}), RANDOM.permutation(N) * 3
    b, fractions = table("b.csv", {"x": X, "n": numbers}), table("c.csv", {"x": X, "n": Y})
    for sides in ((a, b), (b, a)):
        assert [layout.columns for layout in agree(*sides, shared=True)] == [["x"]] * 2
    with pytest.raises(InputError, match=r"--use given twice.*In a\.csv, 'n' passes through"):
        agree(a, fractions, shared=True)


def test_columns_that_overlap():
    first, second = {"x": X, "y": Y, "p": X}, {"q": X, "y": Y, "x": X}
    with pytest.raises(InputError, match=r"2 are shared.*columns=shared.*a.csv has 'p'"):
        agree(table("a.csv", first), table("b.csv", second), shared=True)
    a, b = agree(table("a.csv", first, columns="shared"), table("b.csv", second), shared=True)
    assert a.columns == b.columns == ["x", "y"]
    assert b.passed == {"q": "not fitted in the other table"}


def test_an_alignment_writes_the_other_side_s_columns():
    a = table("a.csv", {"x": X, "name": "ann", "y": Y})
    layouts = agree(a, table("b.csv", {"p": X, "q": Y, "r": X}), shared=False)
    a.rewrite(Rewriting(*layouts, lambda block: block.rows[:, [1, 0, 0]]), Path("out.csv"))
    expected = pd.DataFrame({"name": "ann", "p": Y, "q": X, "r": X})
    pd.testing.assert_frame_equal(pd.read_csv("out.csv"), expected)


def test_a_table_with_no_header_is_matched_by_position():
    np.savetxt("b.csv", np.c_[X, Y], delimiter=",")
    named, bare = agree(table("a.csv", {"x": X, "y": Y}), open_input("b.csv"), shared=True)
    assert open_input("b.csv").adopt(named).columns == ["0", "1"]
    assert open_input("a.csv").adopt(bare).columns == ["x", "y"]


def test_numbered_columns_are_matched_by_name_too():
    first, second = pd.DataFrame({0: X, 1: Y, 2: range(N)}), pd.DataFrame({1: Y, 0: X, 2: 7})
    layouts = agree(open_input(first), open_input(second), shared=True)
    assert [layout.columns for layout in layouts] == [["0", "1"]] * 2


def test_a_model_finds_its_columns():
    columns = {"id": range(N), "Y": Y, "x": X, "z": X}
    fitted = Layout(dimensions=2, columns=["x", "y"])
    assert table("a.csv", columns).adopt(fitted).columns == ["x", "Y"]
    assert table("a.csv", columns, use=["z", "x"]).adopt(fitted).columns == ["z", "x"]
    assert table("a.csv", columns).adopt(Layout(dimensions=2, columns=["id", "x"])).dimensions == 2
    with pytest.raises(InputError, match="no column 'y'"):
        table("a.csv", {"x": X, "z": Y}).adopt(fitted)
    with pytest.raises(InputError, match="3 dimensions, but the model takes 2"):
        table("a.csv", columns).adopt(Layout(dimensions=2))


GENES = "gene;c1;c2;note\ng1;1,5;2;a\ng2;3;4;b\ng3;5;6;c\n"


def test_the_same_row_names_suggest_a_transposed_table(caplog):
    for name in ("a.csv", "b.csv"):
        Path(name).write_text(GENES)
    agree(open_input("a.csv"), open_input("b.csv"), shared=True, paired=True)
    assert not caplog.text
    agree(open_input("a.csv"), open_input("b.csv"), shared=True)
    assert "transpose=true" in caplog.text and "--paired" in caplog.text


def test_features_as_rows_are_read_and_written_back_so():
    Path("a.csv").write_text(GENES)
    given = open_input("a.csv", Reading(transpose=True, ignore=["g2"]))
    layout = given.survey()
    sample = given.sample(layout, Selection(9))
    assert (layout.columns, sample.rows.tolist()) == (["g1", "g3"], [[1.5, 5], [2, 6]])
    assert sample.place(0, 1) == "a.csv, row 'g3', column 'c1'"
    given.rewrite(
        Rewriting(layout, layout, lambda block: np.add(block.rows, [1, 10])), Path("out.csv")
    )
    assert Path("out.csv").read_text() == "gene;c1;c2;note\ng1;2,5;3;a\ng2;3;4;b\ng3;15;16;c\n"
    other = Layout(dimensions=1, columns=["p"])
    given.rewrite(Rewriting(layout, other, lambda block: block.rows[:, 1:]), Path("out.csv"))
    assert Path("out.csv").read_text() == "gene,c1,c2\ng2,3,4\np,5,6\n"


def test_arrays_load_no_library_for_tables():
    code = (
        "import sys, numpy as np; from unpaired.formats import matching, open_input\n"
        "matching.agree(*[open_input(np.eye(3))] * 2, shared=True)\n"
        "assert not {'pandas', 'pyarrow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
