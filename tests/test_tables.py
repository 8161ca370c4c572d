"""Reading CSV and TSV: dialects, headers, numbers, and the messages for what is ambiguous."""

import bz2
import gzip
import lzma
from pathlib import Path

import numpy as np
import pytest

from unpaired.core.errors import InputError
from unpaired.formats import Reading, Rewriting, Selection, open_input
from unpaired.formats.tables import delimited, reader

pytestmark = pytest.mark.usefixtures("as_command")

CLEAN = "name,x,y\nann,1.5,-2\nbob,0.25,30\ncy,4.0,5\n"
VALUES = [[1.5, -2], [0.25, 30], [4, 5]]
BODY = "".join(f"{(i * 7 % 11) / 4 + 0.1},{(i * 5 % 13) / 8 - 1.1}\n" for i in range(20))


def saved(content, name="t.csv", **options):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return open_input(name, Reading(**options))


def read(content, **options):
    given = saved(content, **options)
    layout = given.survey()
    return layout.columns, given.sample(layout, Selection(1000)).rows.tolist()


def shifted(content, name="t.csv", output="out.csv", **options):
    given = saved(content, name, **options)
    layout = given.survey()
    given.rewrite(Rewriting(layout, layout, lambda block: block.rows + 0.5), Path(output))
    return Path(output).read_bytes()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t").replace(".", ","),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", ", "),
        CLEAN.replace("-", "−"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", ",\n").replace("y,\nann", "y\nann"),
        "\n" + CLEAN.replace("\n", "\n,,\n\n"),
        CLEAN.replace("ann", '"Lee, ""A""\nnn"').replace("30", "3E1"),
        CLEAN.replace("ann", "#7"),
        CLEAN.replace("bob", "# checked\nbob"),
        CLEAN.replace(",", "\t").replace("bob", '"so he said'),
        "My results\n" + CLEAN,
        "My results,,\nRun,12,\n,,\n" + CLEAN,
        "# made by us, today, at noon\n# version 2\n" + CLEAN,
        "Exported,today\nRun,12\n\nx,y\n1.5,-2\n0.25,30\n4,5\n",
        "Ward,,\nweek,of,the\nchecked,,staff\n" + CLEAN,
        "Run,12,\nchecked,by,staff\n,,\n,x,y\n0,1.5,-2\n1,0.25,30\n2,4.0,5\n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        ",name,x,y\n0,ann,1.5,-2\n1,bob,0.25,30\n2,cy,4.0,5\n",
        "Unnamed: 0,x,y\n0,1.5,-2\n1,0.25,30\n2,4.0,5\n",
        ",,x,y\na,0,1.5,-2\na,1,0.25,30\nb,0,4.0,5\n",
        '"x" "y"\n"1" 1.5 -2\n"2" 0.25 30\n"3" 4 5\n',
        'x, y, name\n1.5, -2, "a, b"\n0.25, 30, "c"\n4, 5, "d"\n',
        'x,y\n"1,5",-2\n"0,25",30\n4,5\n',
    ],
)
def test_tables_as_people_save_them(content):
    assert read(content) == (["x", "y"], VALUES)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("0.25", ""), "line 3, column 'x'.*missing=skip"),
        (CLEAN.replace("0.25", "NA").replace("ann", '"a\n\nb"'), "line 5, column 'x'"),
        (CLEAN.replace("0.25", "inf").replace("\n", "\n\n"), "line 5, column 'x': 'inf'"),
        (CLEAN.replace("0.25", "O.25"), "line 3, column 'x': 'O.25'"),
        ("x,y\n<0.5,1\n<0.5,2\n0.7,4\n", "line 2, column 'x': '<0.5' is not a plain number"),
        ("x\n" + "absent\n" * 9 + "1.1\n1.2\n1.3\n1.4\n1.5\n", "line 2, column 'x'"),
        ('x,y\n"1,500",2\n"2,500",3\n', "line 2, column 'x': '1,500'.*decimal=point"),
        ("x;y\n1,5;1.234\n2,5;3\n", "line 2, column 'y'.*decimal=comma"),
        ("x;y\n900;1\n1.233;3\n", "line 3, column 'x': '1.233' may be"),
        ("x\ty\n900\t1\n1.230\t3\n", "line 3, column 'x': '1.230' may be"),
        ("400,410\n" + BODY, "line 1.*header=true.*header=false"),
        ("1,2\n" + BODY, "line 1.*header=true"),
        ("O.5,0.25\n" + BODY, "line 1.*header=false"),
        ("x\n1,5\n2,5\n3,25\n1,75\n", "line 1.*2 columns"),
        ("x,y\nmm,kg\n" + BODY, "line 2.*units"),
        ("made,by\n\n400,410\n" + BODY, "line 3.*header_row=3"),
        (CLEAN + "Mean,1.9,11\nSD,1.9,17\n", "line 5: a row of totals"),
        (CLEAN + "Total,5.75,33\n", "line 5: a row of totals"),
        ("x,y\n" + BODY + "1.5\n", "line 22: 1 cells"),
        ("x,y\n" + BODY + "1.5,2,3\n", "line 22: 3 cells"),
        ('x,t\n1.5,a\n2.5,"b\n3.5,c\n', "line 3: a quote"),
        ("id,v\n1,[0.5, 2, 3]\n2,[1.5, 4, 5]\n3,[1, 6, 7]\n", "a vector is split"),
        ("x,x\n1,2\n", "2 columns are called 'x'"),
        ("x,y\n", "no rows"),
        ("", "no rows"),
        ("a,b\nc,d\n", "no column of numbers"),
        ("<html><body>", "HTML"),
        (CLEAN.encode("utf-16"), "UTF-16"),
    ],
)
def test_ambiguous_tables_get_their_cause(content, message):
    with pytest.raises(InputError, match=f"t.csv.*{message}"):
        read(content)


def test_options_settle_what_is_ambiguous():
    assert read("x;y\n900;1\n1.233;3\n", decimal="comma")[1] == [[900, 1], [1233, 3]]
    assert read("x;y\n900;1\n1.233;3\n", decimal="point")[1] == [[900, 1], [1.233, 3]]
    assert read('x\n"1,233.5"\n"7"\n', decimal="point")[1] == [[1233.5], [7]]
    columns, rows = read("400,410\n" + BODY, header=True)
    assert (columns, len(rows)) == (["400", "410"], 20)
    assert read("400,410\n" + BODY, header=False)[1][0] == [400, 410]
    assert read("made,by\nx,y\n" + BODY, header_row=2)[0] == ["x", "y"]


def test_thousands_are_read_where_the_table_shows_what_its_marks_mean():
    for content in ('x,y\n"1,233.5","2,000"\n', "x;y\n1.233,5;2.000\n", "x;y\n1'233.5;2'000\n"):
        assert read(content)[1] == [[1233.5, 2000]]


def test_a_first_row_is_a_header_only_where_it_is_one():
    assert len(read(BODY)[1]) == len(read(BODY.replace("\n", ",setosa\n"))[1]) == 20
    assert len(read("0,1\n" + BODY)[1]) == 20
    named = "".join(f"s{i},{line}\n" for i, line in enumerate(BODY.split()))
    assert read("sample,400,410\n" + named)[0] == ["400", "410"]
    assert read("made,by,\nsample,400,410\n" + named)[0] == ["400", "410"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"\xef\xbb\xbfn;x\r\n007;1,25\r\n;2\r\n", b"\xef\xbb\xbfn;x\r\n007;1,75\r\n;2,5\r\n"),
        (b'"x"\t"y"\n"a"\t1\t2.25\n"b"\t3\t4\n', b'"x"\t"y"\n"a"\t1.5\t2.75\n"b"\t3.5\t4.5\n'),
        (b"Title\nx,y,,\n1,2,,\n3,4,,\n", b"Title\nx,y,,\n1.5,2.5,,\n3.5,4.5,,\n"),
        (b"x,y\n1,2\n# new lot\n,\n3,4\n# end\n", b"x,y\n1.5,2.5\n# new lot\n,\n3.5,4.5\n# end\n"),
        (b"1.25,2\n3,4\n", b"1.75,2.5\n3.5,4.5\n"),
        (b"\xb5m,n\n1,caf\xe9\n2, =1+1 \n", b"\xb5m,n\n1.5,caf\xe9\n2.5, =1+1 \n"),
        (b'x,n\n1,a\n2,"b\rc"\n3,"""q"""\n', b'x,n\n1.5,a\n2.5,"b\rc"\n3.5,"""q"""\n'),
    ],
)
def test_outputs_keep_the_dialect_and_every_other_byte(before, after):
    assert shifted(before) == after


def test_a_cell_of_a_megabyte_passes_through():
    cell = b'"' + b"word,\n" * 200_000 + b'"'
    content = b"x,y,n\n1,2,a\n3,4,%s\n5,6,b\n" % cell
    assert shifted(content) == b"x,y,n\n1.5,2.5,a\n3.5,4.5,%s\n5.5,6.5,b\n" % cell


def test_twenty_thousand_columns(random):
    counts = random.poisson(2, (9, 20_000))
    rows = [[f"g{i}" for i in range(20_000)], *counts]
    assert read("".join(",".join(map(str, row)) + "\n" for row in rows))[1] == counts.tolist()


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_tables(suffix, module):
    packed = module.compress(b"x,y\n1,2\n")
    written = shifted(packed, f"t.csv.{suffix.upper()}", f"out.tsv.{suffix}")
    assert module.decompress(written) == b"x\ty\n1.5\t2.5\n"
    with pytest.raises(InputError, match="cannot be read"):
        shifted(packed[:-9], f"t.csv.{suffix}")


def test_rows_with_a_missing_value_are_left_out_and_unmapped(caplog):
    content = "x,y\n1,2\nNA,4.10\n5,6\n"
    given = saved(content, missing="skip")
    sample = given.sample(given.survey(), Selection(9))
    assert (sample.rows.tolist(), sample.taken.tolist()) == ([[1, 2], [5, 6]], [0, 2])
    assert sample.place(1, 1) == "t.csv, line 4, column 'y'"
    assert shifted(content, missing="skip") == b"x,y\n1.5,2.5\nNA,4.10\n5.5,6.5\n"
    assert caplog.text.count("1 of 3 rows") == 2


@pytest.mark.parametrize("memory", [100, 10**6])
def test_rows_and_lines_are_counted_across_blocks(monkeypatch, memory):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 40)
    monkeypatch.setattr(reader, "SAMPLE_BYTES", memory)
    notes = ['"two\nlines"' if i % 7 == 0 else "one" for i in range(100)]
    given = saved("x,note\n" + "".join(f"{i}.5,{note}\n" for i, note in enumerate(notes)))
    sample = given.sample(given.survey(), Selection(3, 10, also=[99]))
    assert sample.total == 100
    assert np.array_equal(sample.rows[:, 0], sample.taken + 0.5)
    assert sample.place(len(sample.rows) - 1, 0) == "t.csv, line 116, column 'x'"


def test_an_endless_line_is_refused(monkeypatch):
    monkeypatch.setattr(delimited, "LONGEST_ROW", 100)
    with pytest.raises(InputError, match="line 2: longer than the limit"):
        read("x\n" + "1" * 200)
