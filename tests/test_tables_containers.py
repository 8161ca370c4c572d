"""Parquet, JSON Lines, workbooks and DataFrames, and columns of vectors in every form."""

import base64
import datetime
import json
import re
import zipfile
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl.chart import LineChart, Reference
from openpyxl.comments import Comment
from openpyxl.styles import Font
from openpyxl.worksheet.table import Table

import unpaired as library
from unpaired.core.errors import InputError
from unpaired.formats import Layout, Reading, Rewriting, Selection, open_input
from unpaired.formats.tables import parquet

ROWS = np.array([[1.5, 0, 2, 4], [0.25, 3, 0, 8], [4, 5, 6, 7]])
MANY = np.random.default_rng(0).normal(size=(30, 6)).round(3)
SHEET = "xl/worksheets/sheet1.xml"
FIT = "--method mean_shift -o m".split()

pytestmark = [
    pytest.mark.filterwarnings("ignore:the verdict"),
    pytest.mark.usefixtures("as_command"),
]


def rows_of(data, **options):
    given = open_input(data, Reading(**options))
    return given.sample(given.survey(), Selection(1000)).rows


def rewritten(data, output=None, move=lambda rows: rows + 0.5, into=None, **options):
    given = open_input(data, Reading(**options))
    layout = given.survey()
    rewriting = Rewriting(layout, into or layout, lambda block: move(block.rows))
    return given.rewrite(rewriting, output and Path(output))


def spark(row):
    at = np.flatnonzero(row)
    if len(at) == len(row):
        return {"type": 1, "size": None, "indices": None, "values": row}
    return {"type": 0, "size": len(row), "indices": at, "values": row[at]}


@pytest.mark.parametrize(
    "column",
    [
        pa.array(ROWS.tolist(), pa.list_(pa.float32())),
        pa.array(ROWS.tolist(), pa.large_list(pa.float64())),
        pa.FixedSizeListArray.from_arrays(ROWS.astype("f2").ravel(), 4),
        pa.FixedShapeTensorArray.from_numpy_ndarray(ROWS.reshape(3, 2, 2)),
        pa.array(ROWS.reshape(3, 2, 2).tolist()),
        pa.array(map(spark, ROWS)),
        pa.array(map(str, ROWS.tolist())),
    ],
    ids=lambda column: str(column.type)[:24],
)
def test_a_column_of_vectors_is_written_back_in_its_own_form(column):
    pq.write_table(pa.table({"score": [0.5, 1.5, 2.5], "v": column}), "a.parquet")
    assert np.array_equal(rows_of("a.parquet"), ROWS)
    rewritten("a.parquet", "b.parquet")
    assert np.array_equal(rows_of("b.parquet"), ROWS + 0.5)
    assert pq.read_schema("b.parquet") == pq.read_schema("a.parquet")
    rewritten("a.parquet", "c.parquet", lambda rows: rows[:, :3], Layout(dimensions=3))
    assert np.array_equal(rows_of("c.parquet"), ROWS[:, :3])
    assert pd.read_parquet("c.parquet")["score"].tolist() == [0.5, 1.5, 2.5]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("[1,2.25,-3e0]", "[1.5,2.75,-2.5]"),
        ("{1,2.25,-3}", "{1.5,2.75,-2.5}"),
        ("[ 1.    2.25\n -3.  ]", "[1.5 2.75 -2.5]"),
        ("1.0 2.25 -3", "1.5 2.75 -2.5"),
        ("[[1, 2.25, -3]]", "[[1.5, 2.75, -2.5]]"),
        ("array([1, 2.25, -3], dtype=float32)", "array([1.5, 2.75, -2.5], dtype=float32)"),
        ("[np.float32(1), np.float32(2.25), np.float32(-3)]", "[1.5, 2.75, -2.5]"),
    ],
)
def test_vectors_written_as_text(before, after):
    pd.DataFrame({"id": [4, 9], "v": before}).to_csv("a.csv", index=False)
    rewritten("a.csv", "b.csv")
    assert pd.read_csv("b.csv").values.tolist() == [[4, after], [9, after]]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"v": ROWS.tolist(), "box": [[1, 2]] * 3}, "several columns.*--use"),
        ({"v": [[1.0, 2], [3], [4, 5]]}, "row 2, column 'v'.*--use"),
        ({"v": [[1.0, 2], None, [4, 5]]}, "row 2, column 'v'.*missing=skip"),
        ({"v": ["[0.1 0.2 ... 0.4]"] * 3}, "cut short.*--use"),
        ({"embedding": [row.tobytes() for row in ROWS]}, "cannot be read as vectors.*--use"),
        ({"v": [{"at": [1], "weights": [0.5]}] * 3}, "'v.at', 'v.weights'.*--use"),
    ],
)
def test_vectors_that_cannot_be_fitted_are_never_passed_over(columns, message):
    pq.write_table(pa.table({"score": [0.5, 1.5, 2.5]} | columns), "a.parquet")
    with pytest.raises(InputError, match=message):
        rows_of("a.parquet")


@pytest.mark.parametrize("number_type", ["<f2", "<f4", ">f8"])
@pytest.mark.parametrize("encode", [bytes, bytes.hex, lambda row: base64.b64encode(row).decode()])
def test_encoded_vectors_under_any_name_are_named(encode, number_type):
    cells = [encode(row.astype(number_type).tobytes()) for row in MANY]
    frame = pd.DataFrame({"payload": cells, "n_tokens": MANY[:, 0]})
    frame.to_csv("a.csv", index=False)
    for data in (frame, "a.csv"):
        with pytest.raises(InputError, match="column 'payload': cannot be read as vectors"):
            library.fit(data, data, "mean_shift")


def test_hashes_and_ids_are_no_encoded_vectors(random):
    columns = {
        "sha": [random.bytes(32).hex() for _ in MANY],
        "key": [base64.b64encode(random.bytes(16)).decode() for _ in MANY],
        "record": [f"PatientRecord{number:03}" for number in range(len(MANY))],
        "file": [random.bytes(100 + 4 * number) for number in range(len(MANY))],
    }
    assert rows_of(pd.DataFrame(columns | {"x": MANY[:, 0]})).shape == (30, 1)


@pytest.mark.parametrize("ending", ["jsonl", "parquet", "frame"])
def test_a_field_of_an_object_is_fitted_by_its_path(ending):
    def saved(name, shift):
        vectors = [{"text": list(row[:4] + shift), "image": list(row[4:])} for row in MANY]
        frame = pd.DataFrame({"id": range(30), "vector": vectors})
        frame.to_json(f"{name}.jsonl", orient="records", lines=True)
        frame.to_parquet(f"{name}.parquet")
        return frame if ending == "frame" else f"{name}.{ending}"

    a, b = saved("a", 0), saved("b", 5)
    with pytest.raises(InputError, match=r"'vector\.text', 'vector\.image'"):
        library.fit(a, b, "mean_shift")
    assert library.fit(a, b, "mean_shift", use="vector.text").transform(MANY[:, :4]).mean() > 4
    result = rewritten(a, None if ending == "frame" else f"out.{ending}", use=["vector.text"])
    if ending != "frame":
        result = (
            pd.read_parquet("out.parquet")
            if ending == "parquet"
            else pd.read_json("out.jsonl", lines=True)
        )
    assert np.allclose([cell["text"] for cell in result["vector"]], MANY[:, :4] + 0.5)
    assert np.allclose([cell["image"] for cell in result["vector"]], MANY[:, 4:])


def test_a_model_of_an_array_takes_the_vectors_of_its_width():
    frame = pd.DataFrame({"box": [[1, 2]] * 3, "v": list(ROWS), "score": 0.5})
    assert open_input(frame).adopt(Layout(dimensions=4)).columns == ["v"]


def test_missing_vectors_stay_as_they_were():
    pq.write_table(pa.table({"v": [[1.0, 2], None, [None, 5]]}), "a.parquet")
    rewritten("a.parquet", "b.parquet", missing="skip")
    assert pq.read_table("b.parquet")["v"].to_pylist() == [[1.5, 2.5], None, [None, 5]]


def test_packed_bits():
    frame = pd.DataFrame({"v": [[255, 1], [0, 128]]})
    assert "bits=true" in open_input(frame).survey().advice[0]
    assert rows_of(frame, bits=True)[0].tolist() == [1] * 8 + [-1] * 7 + [1]
    assert rewritten(frame, move=np.negative, bits=True)["v"].tolist() == [[0, 254], [255, 127]]


def mixed_frame():
    return pd.DataFrame(
        {
            "single": np.float32([1, 2, 3]),
            "count": pd.array([7, 9, 4], "Int64"),
            "small": np.int8([1, 5, 2]),
            "nullable": pd.array([1, 2, 3], "Float64"),
            "flag": [True, False, True],
            "maybe": pd.array([True, None, False], "boolean"),
            "batch": pd.Categorical([1, 2, 1]),
            "text": ["007", None, "1e5"],
            "day": pd.to_datetime(["2024-01-31"] * 3),
        },
        index=pd.Index([7, 3, 3], name="key"),
    )


@pytest.mark.parametrize("on_disk", [False, True])
def test_types_are_kept_wherever_the_values_fit(on_disk):
    frame = mixed_frame()
    frame.to_parquet("a.parquet")
    before = pd.read_parquet("a.parquet") if on_disk else frame

    def after(shift):
        if not on_disk:
            return rewritten(frame, move=lambda rows: rows + shift)
        rewritten("a.parquet", "b.parquet", lambda rows: rows + shift)
        return pd.read_parquet("b.parquet")

    whole = before.assign(**{name: before[name] + 1 for name in frame.columns[:4]})
    pd.testing.assert_frame_equal(after(1), whole)
    wider = before.assign(**{name: before[name] + 0.5 for name in frame.columns[:4]})
    pd.testing.assert_frame_equal(after(0.5), wider.astype({"small": "f4"}))
    pd.testing.assert_frame_equal(frame, mixed_frame())


def test_no_value_is_rounded_or_overflows_to_fit_a_type():
    columns = {"price": [Decimal("1.25")], "half": np.float16([2]), "byte": np.uint8([200])}
    pq.write_table(pa.table(columns), "a.parquet")
    rewritten("a.parquet", "b.parquet", lambda rows: rows * [1 / 8, 1e5, 2])
    assert rows_of("b.parquet").tolist() == [[0.15625, 2e5, 400]]


@pytest.mark.parametrize(
    "labels", [[0, 1, 2, 3], [2.5, "a", 7, None], pd.MultiIndex.from_product([["a", "b"], [1, 2]])]
)
def test_a_frame_keeps_any_labels_and_index(labels):
    for index in (["a", "b", "a"], pd.MultiIndex.from_arrays([[1, 1, 2], list("xyz")])):
        frame = pd.DataFrame(ROWS, index, labels)
        pd.testing.assert_frame_equal(rewritten(frame), frame + 0.5)


def test_a_frame_with_missing_values_other_columns_or_features_as_rows():
    frame = pd.DataFrame({"x": pd.array([1, None], "Int64"), "t": ["a", 3], "y": [2.0, 4]})
    result = rewritten(frame, missing="skip")
    assert result.astype(object).values.tolist() == [[1.5, "a", 2.5], [pd.NA, 3, 4]]
    other = Layout(dimensions=1, columns=["y"])
    result = rewritten(frame[:1], None, lambda rows: rows[:, :1], other)
    assert result.to_dict("list") == {"t": ["a"], "y": [1]}
    genes = pd.DataFrame(ROWS, ["g1", "g2", "g3"])
    result = rewritten(genes, move=lambda rows: np.add(rows, [1, 2, 3]), transpose=True)
    pd.testing.assert_frame_equal(result, genes.add([1, 2, 3], axis=0))


def test_shards_give_shards_or_one_file_of_one_type(monkeypatch):
    monkeypatch.setattr(parquet, "ROW_GROUP_BYTES", 1)
    for part, values in (("site=a", [2, 4]), ("site=b", [6, 7])):
        Path("in", part).mkdir(parents=True)
        pd.DataFrame({"x": values}).to_parquet(f"in/{part}/0.parquet")
    Path("in/_SUCCESS").touch()
    assert open_input("in").writes_folder(Path("out"))
    assert not open_input("in").writes_folder(Path("out.parquet"))
    for output in ("out", "out.parquet"):
        rewritten("in", output, lambda rows: rows / 2)
        result = pd.read_parquet(output).to_dict("list")
        assert result == {"x": [1, 2, 3, 3.5], "site": list("aabb")}
    assert [path.name for path in Path("out/site=a").iterdir()] == ["0.parquet"]
    Path("in/cat.png").touch()
    assert open_input("in").holds_pictures


def test_shards_are_matched_by_their_columns_names():
    Path("in").mkdir()
    pd.DataFrame({"x": [1.0], "y": [2.0]}).to_parquet("in/0.parquet")
    pd.DataFrame({"y": [4.0], "x": [3.0]}).to_parquet("in/1.parquet")
    rewritten("in", "out.csv")
    assert Path("out.csv").read_text() == "x,y\n1.5,2.5\n3.5,4.5\n"
    pd.DataFrame({"x": [1.0]}).to_parquet("in/2.parquet")
    with pytest.raises(InputError, match=r"2\.parquet: its columns differ"):
        rows_of("in")


def test_a_large_row_group_is_read_in_small_blocks(monkeypatch, random):
    monkeypatch.setattr(parquet, "BLOCK_BYTES", 2**14)
    monkeypatch.setattr(parquet, "OPEN_PAGES_BYTES", 2**10)
    frame = pd.DataFrame({"x": random.random(50), "v": [np.zeros(512)] * 50, "t": "a"})
    frame.to_parquet("a.parquet")
    sizes = []
    rewritten("a.parquet", "b.parquet", lambda rows: sizes.append(rows.nbytes) or rows)
    assert max(sizes) <= 2**14
    pd.testing.assert_frame_equal(pd.read_parquet("b.parquet"), frame)


def test_json_lines_keep_all_else():
    records = [
        {"id": 2**70, "v": [1, 2.25], "more": {"tags": ["é", 1]}},
        {"v": [3, 4], "id": "b", "late": None},
    ]
    Path("a.jsonl").write_text("\n\n".join(map(json.dumps, records)))
    rewritten("a.jsonl", "b.jsonl")
    expected = [record | {"v": [x + 0.5 for x in record["v"]]} for record in records]
    assert Path("b.jsonl").read_text().splitlines() == [
        json.dumps(record, ensure_ascii=False) for record in expected
    ]
    Path("a.jsonl").write_text('{"x": 1}\n\n{"x": 2,\n')
    with pytest.raises(InputError, match="line 3: not a JSON object"):
        rows_of("a.jsonl")


def test_a_workbook_keeps_its_other_sheets_and_text_stays_text():
    book, day = openpyxl.Workbook(), datetime.datetime(2024, 1, 31)
    book.active.append(["Notes"])
    sheet = book.create_sheet("Data")
    for row in (["Title"], [], ["t", "x", "day"], ["=1+1", 1, day], [], ["007", 2.25, day]):
        sheet.append(row)
    sheet["A4"].data_type = "s"
    book.save("a.xlsx")
    rewritten("a.xlsx", "b.xlsx", use=["x"])
    result = openpyxl.load_workbook("b.xlsx")
    assert [cell.value for cell in result["Data"]["B"]] == [None, None, "x", 1.5, None, 2.75]
    assert [cell.value for cell in result["Data"][6]] == ["007", 2.75, day]
    assert (result["Data"]["A4"].data_type, result["Sheet"]["A1"].value) == ("s", "Notes")
    book.copy_worksheet(sheet)["B4"] = 9
    book.save("a.xlsx")
    with pytest.raises(InputError, match=r"Data, Data Copy.*--use"):
        rows_of("a.xlsx")
    assert rows_of("a.xlsx", use=["Data Copy", "x"]).tolist() == [[9], [2.25]]


def workbook(path, shift=0):
    """Measurements with a formula, a link, a comment, a style and a chart, and a sheet of notes."""
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.append(["x", "link", "y", "sum"])
    for number, (x, y) in enumerate((MANY[:, :2] + shift).tolist(), 2):
        sheet.append([x, "site", y, f"=A{number}+C{number}"])
    sheet["B2"].hyperlink, sheet["A2"].comment = "https://example.org", Comment("checked", "ann")
    sheet["A2"].font = Font(bold=True)
    chart = LineChart()
    chart.add_data(Reference(sheet, 1, 2, 1, 31))
    sheet.add_chart(chart, "G2")
    book.create_sheet("notes").append(["mean", "=AVERAGE(Sheet!A:A)"])
    book.save(path)
    return book


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def edit_sheet(path, old, new):
    parts = members(path)
    assert old in parts[SHEET]
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content.replace(old, new) if name == SHEET else content)


@pytest.mark.parametrize("stored", [None, 0, 7.5])
def test_only_the_fitted_cells_of_a_workbook_change(unpaired, stored):
    for path, shift in (("a.xlsx", 0), ("b.xlsx", 5)):
        workbook(path, shift)
        if stored is not None:
            edit_sheet(
                path, re.search(rb"<v ?/>|<v></v>", members(path)[SHEET])[0], b"<v>%g</v>" % stored
            )
    unpaired("fit", "a.xlsx", "b.xlsx", *FIT)
    unpaired(*"apply m a.xlsx -o out.xlsx".split())
    before, after = members("a.xlsx"), members("out.xlsx")
    assert before.keys() == after.keys()
    assert {name for name in before if before[name] != after[name]} == {SHEET}
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert (sheet["D31"].value, sheet["B2"].hyperlink.target) == ("=A31+C31", "https://example.org")
    assert sheet["A2"].font.bold and sheet["A2"].comment.text == "checked"
    result = pd.read_excel("out.xlsx")
    assert np.allclose(result[["x", "y"]], MANY[:, :2] + 5, atol=0.5)
    assert stored is None or set(result["sum"]) == {stored}
    said = unpaired(*"apply m a.xlsx -o out.csv".split(), status=0 if stored else 2).stderr
    assert ("'sum': formulas with no stored value" in said) == (not stored)


def test_a_formula_that_a_fitted_cell_shared_stays_in_the_others():
    book = openpyxl.Workbook()
    for row in (["x", "y"], [11.5, 22.5], [3.5, 4.5]):
        book.active.append(row)
    book.save("a.xlsx")
    edit_sheet("a.xlsx", b"<v>11.5", b'<f t="shared" ref="A2:B2" si="0">IF(A9&lt;1,2)</f><v>11.5')
    edit_sheet("a.xlsx", b"<v>22.5", b'<f t="shared" si="0"/><v>22.5')
    rewritten("a.xlsx", "b.xlsx", use=["x"])
    assert list(openpyxl.load_workbook("b.xlsx").active.values)[1] == (12, "=IF(B9<1,2)")
    edit_sheet("a.xlsx", b"<v>3.5", b"<f>SUM(A1:A2)</f><v>3.5")
    with pytest.raises(InputError, match="cell A3: a total"):
        rewritten("a.xlsx", "b.xlsx", use=["x"])


def test_columns_of_another_domain_move_no_other_cell_of_a_workbook():
    book, into = workbook("a.xlsx"), Layout(dimensions=3, columns=["p", "q", "r"])
    rewritten("a.xlsx", "b.xlsx", lambda rows: rows[:, [1, 0, 0]], into)
    x, y = MANY[0, :2]
    with closing(openpyxl.load_workbook("b.xlsx", read_only=True)) as result:
        rows = list(result.active.values)
    assert rows[:2] == [("p", "link", "q", "sum", "r"), (y, "site", x, "=A2+C2", x)]
    book.active.add_table(Table(displayName="Data", ref="A1:D31"))
    book.save("a.xlsx")
    with pytest.raises(InputError, match="its Excel table cannot take"):
        rewritten("a.xlsx", "b.xlsx", lambda rows: rows[:, [1, 0, 0]], into)


def test_apply_remembers_the_sheet_and_finds_the_header_under_notes(unpaired):
    notes = [["Ward"], ["week", "of", "the"], ["checked", None, "staff"], ["name", "x", "y"]]
    book = openpyxl.Workbook()
    for title, shift in (("before", 0), ("after", 5)):
        sheet = book.create_sheet(title)
        for row in notes + [[f"n{x}", x, y] for x, y in (MANY[:, :2] + shift).tolist()]:
            sheet.append(row)
    book.save("a.xlsx")
    unpaired(*"fit a.xlsx a.xlsx --use before --use after".split(), *FIT)
    for flags, shifts in (([], (5, 5)), (["--reverse"], (0, 0))):
        unpaired(*"apply m a.xlsx -o".split(), f"{len(flags)}.xlsx", *flags)
        for title, shift in zip(("before", "after"), shifts):
            result = pd.read_excel(f"{len(flags)}.xlsx", title, header=3)
            assert np.allclose(result[["x", "y"]], MANY[:, :2] + shift, atol=0.5)


@pytest.mark.parametrize("second", ["tsv", "parquet", "jsonl", "xlsx"])
@pytest.mark.parametrize("first", ["csv", "parquet", "jsonl", "xlsx"])
def test_the_output_s_name_says_its_format(first, second):
    Path("a.csv").write_text("id;t;x\n4;=1+1;1,25\n9;007;2\n")
    rewritten("a.csv", f"b.{first}")
    rewritten(f"b.{first}", f"c.{second}")
    read = {
        "tsv": lambda name: pd.read_csv(name, sep="\t"),
        "parquet": pd.read_parquet,
        "jsonl": lambda name: pd.read_json(name, lines=True),
        "xlsx": pd.read_excel,
    }[second]
    assert read(f"c.{second}").values.tolist() == [[4, "=1+1", 2.25], [9, "007", 3]]


@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx"])
def test_a_damaged_file_or_an_output_of_another_kind_is_an_error(name):
    Path(name).write_text("x\n1\n")
    with pytest.raises(InputError, match=name):
        rows_of(name)
    with pytest.raises(InputError, match="the output is a table"):
        rewritten(Path(name).rename("a.csv"), "b.npy")
