from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from unpaired import InputError
from unpaired.data import arrays, domains
from unpaired.data.tables import Table

CLEAN = "name,x,y\nann,1.5,-2\nbob,0.25,30\ncy,4.0,5\n"
VALUES = [[1.5, -2], [0.25, 30], [4, 5]]


def read(path, content=None):
    if content is not None:
        Path(path).write_bytes(content if isinstance(content, bytes) else content.encode())
    columns = Table(Path(path)).numeric_columns()
    return columns, domains.read(Path(path), domains.Selection(100), columns=columns).rows.tolist()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        "\n" + CLEAN.replace("\n", "\n,,\n\n"),
        CLEAN.replace("ann", '"Lee, ""A""\nnn"').replace("30", "3E1"),
        ",name,x,y\n0,ann,1.5,-2\n1,bob,0.25,30\n2,cy,4.0,5\n",
        "Unnamed: 0,x,y\n0,1.5,-2\n1,0.25,30\n2,4.0,5\n",
    ],
)
def test_tables_as_people_save_them(content):
    assert read("t.csv", content) == (["x", "y"], VALUES)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("My results\n" + CLEAN, "title above the header"),
        ("My results,,\n" + CLEAN, "title above the header"),
        (CLEAN.replace("0.25", ""), "line 3, column 'x'.*missing"),
        (CLEAN.replace("0.25", "NA"), "line 3, column 'x'"),
        (CLEAN.replace("0.25", "inf"), "line 3, column 'x'"),
        (CLEAN.replace("0.25", "O.25"), "line 3, column 'x': 'O.25'"),
        ('x,y\n"1,500",2\n"2,500",3\n', "line 2, column 'x': '1,500'"),
        ("x;y\n1,5;1.234\n2,5;3\n", "line 2, column 'y'"),
        ("1.5,2\n3,4\n", "column names"),
        (CLEAN + "Total,5.75,33\n", "line 5: a row of totals"),
        ("x,x\n1,2\n", "two columns"),
        ("x,y\n", "no rows"),
        ("<html><body>", "HTML"),
        (CLEAN.encode("utf-16"), "UTF-8"),
    ],
)
def test_ambiguous_tables_get_their_cause(content, message):
    with pytest.raises(InputError, match=f"t.csv.*{message}"):
        read("t.csv", content)


def test_parquet_with_an_index_and_a_column_of_lists():
    frame = pd.DataFrame({"text": list("abc"), "vector": VALUES}, index=[7, 3, 9])
    frame.to_parquet("t.parquet")
    assert read("t.parquet") == (["vector"], VALUES)
    frame.assign(vector=[[1.0, 2], [3], [4, 5]]).to_parquet("t.parquet")
    with pytest.raises(InputError, match="row 2, column 'vector'"):
        read("t.parquet")


def test_columns_are_matched_by_name():
    for name, header in (("a", "x,y"), ("b", "y,x"), ("c", "x,z")):
        Path(f"{name}.csv").write_text(f"{header}\n1,2\n")
    assert domains.table_columns(Path("a.csv"), Path("b.csv"), [], shared=True) == (["x", "y"],) * 2
    with pytest.raises(InputError, match=r"only a.csv has \['y'\].*only c.csv has \['z'\]"):
        domains.table_columns(Path("a.csv"), Path("c.csv"), [], shared=True)


@pytest.mark.parametrize("kind", ["f2", "f4", ">f8", "i1", "u8"])
def test_arrays_of_any_number_type_stream_in_order(kind, monkeypatch):
    monkeypatch.setattr(arrays, "BLOCK_NUMBERS", 4)
    original = np.asfortranarray(np.arange(10).reshape(5, 2).astype(kind))
    np.save("a.npy", original)
    arrays.write(Path("b.npy"), arrays.blocks(Path("a.npy")), 5)
    assert (np.load("b.npy") == original).all()


def test_bad_arrays_get_their_cause():
    np.save("a.npy", [[1, 2], [3, np.nan]])
    with pytest.raises(InputError, match="row 1, column 1"):
        list(arrays.blocks(Path("a.npy")))
    Path("a.npy").write_bytes(
        Path("a.npy").read_bytes().replace(b"(2, 2), }" + b" " * 11, b"(999999999999, 2), }")
    )
    with pytest.raises(InputError, match="cut short"):
        arrays.mapped(Path("a.npy"))
    np.save("a.npy", np.array([{}], object))
    with pytest.raises(InputError, match="array of numbers"):
        arrays.mapped(Path("a.npy"))
