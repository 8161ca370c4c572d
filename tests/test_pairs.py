import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import unpaired as library
from unpaired import InputError
from unpaired.formats import Sample, pairs
from unpaired.formats.columns import find_value
from unpaired.formats.pairs import listing

SOURCE, TARGET = ["cat", "dog", "tea", "source"], ["target", "thé", "chien", "chat"]
ROWS = [[0, 3], [1, 2], [2, 1]]
POINTS = np.random.default_rng(0).normal(size=(60, 4))


def named(names):
    return Sample(np.ones((len(names), 1)), np.arange(len(names)), len(names), None, names)


def numbered(taken, total=4):
    return Sample(np.ones((len(taken), 1)), np.array(taken), total, None)


def save(text, name="p.txt"):
    Path(name).write_bytes(text.encode())
    return Path(name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("p.txt", "\ufeffcat  chat\r\n\r\nDOG\tchien \r\ntea the\u0301"),
        ("p.txt", "# my own list\n# version\ncat chat\n# pets\ndog chien\n#\ntea thé\n"),
        ("p.txt", "source target\ncat chat\ndog chien\ntea thé\n"),
        ("p.txt", "English French\ncat chat\ndog chien\ntea thé\n"),
        ("p.txt", "cat, chat\ndog, chien\ntea, thé\n"),
        ("p.txt", '"cat" "chat"\n"dog" "chien"\n"tea" "thé"\n'),
        ("p.txt", '"en" "fr"\n"1" "cat" "chat"\n"2" "dog" "chien"\n"3" "tea" "thé"\n'),
        ("p.txt", "cat chat 0.9\ndog chien 1\ntea thé -2e-3\n"),
        ("p.tsv", "cat\tchat\t0.912\ndog\tchien\t-0.100\ntea\tthé\t0.5\n"),
        ("p.tsv", "\ten\tfr\n0\tcat\tchat\n1\tdog\tchien\n2\ttea\tthé\n"),
        ("p.csv", '"src","tgt"\n"cat","chat"\n"dog","chien"\n"tea","thé"\n'),
        ("p.csv", "sep=;\ncat;chat;0,9\ndog;chien;0,8\n;;\ntea;thé;1\n"),
        ("p.csv", ",en,fr,score\n7,cat,chat,0.5\n8,dog,chien,0.5\n9,tea,thé,0.5\n"),
        ("p.csv", "cat,chat,,\ndog,chien,,\ntea,thé,,\n"),
        ("p.csv", "My list\ntarget,note,source\nchat,a pet,cat\nchien,,dog\nthé,,tea\n"),
        ("p.csv", "My list,\nen,fr\ncat,chat\ndog,chien\ntea,thé\n"),
        ("p.tsv", "cat\tchat\tNaN\ndog\tchien\t0.5\ntea\tthé\t0.5\n"),
    ],
    ids=range(17),
)
def test_dictionaries_as_people_save_them(name, text):
    found = pairs.locate(save(text, name), named(SOURCE), named(TARGET))
    assert found.rows.tolist() == ROWS and found.coverage == 100


@pytest.mark.parametrize(
    "text",
    [
        "0 3\n1 2\n2 1\n",
        "row1,row2\n0,3\n1,2\n2,1\n",
        ",a,b\n0,0,3\n1,1,2\n2,2,1\n",
        ",0,1\n0,0,3\n1,1,2\n2,2,1\n",
        "0;3;0,5\n1;2;0,25\n2;1;1\n",
        "# a b\n0.0e+00 3.000e+00\n1.0 2.0\n2 1\n",
        "a,b,note\n0,3,x\n1,2,y\n2,1,z\n",
    ],
    ids=range(7),
)
def test_row_numbers_as_programs_save_them(text):
    path = save(text)
    assert pairs.locate(path, numbered(range(4)), numbered(range(4))).rows.tolist() == ROWS
    assert pairs.paired_rows(path, 1) == [3, 2, 1]


def test_marks_are_words_too():
    entries = [("#", "#"), ('"', '"'), ("#a", "#b"), (",", ";"), ("3.5", "3,5"), ("null", "NaN")]
    for separator, score in ((" ", ""), ("\t", ""), ("\t", "\t0.5")):
        text = "".join(f"{a}{separator}{b}{score}\n" for a, b in entries)
        assert pairs.read_entries(save(text)) == entries
    assert pairs.read_entries(save('"a, b","c ""d"""\n', "p.csv")) == [("a, b", 'c "d"')]
    assert pairs.read_entries(save("a,1.png b,1.png\n")) == [("a,1.png", "b,1.png")]


def test_coverage_and_letter_case():
    Path("p.gz").write_bytes(gzip.compress(b"cat chat\nCAT\tminou\nNew York\tNew York\nowl hibou"))
    found = pairs.locate(
        Path("p.gz"), named(["New York", "cat"]), named(["chat", "minou", "New York"])
    )
    assert found.rows.tolist() == [[0, 2], [1, 0], [1, 1]] and found.coverage == 75
    assert pairs.of_words([("paris", "rome")], ["Paris"], ["x", "ROME"]).rows.tolist() == [[0, 1]]
    assert pairs.rows_of(["a", "b", "Bill"], ["a", "b", "bill"]) == [0, 1, None]
    assert pairs.rows_of(["e\u0301"], ["é"]) == [0]
    assert pairs.rows_of(["e\u0301"], ["é"], exact=True) == [None]


def test_rows_that_a_sample_skipped_lower_the_coverage():
    found = pairs.locate(save("0 0\n1 1\n2 2\n3 3\n"), numbered([0, 2, 3]), numbered([1, 2, 3]))
    assert found.rows.tolist() == [[1, 1], [2, 2]] and found.coverage == 50


def test_swapped_columns_are_named(caplog):
    source, target = named([*SOURCE, "taxi"]), named([*TARGET, "taxi"])
    pairs.locate(save("chat cat\nchien dog\ntaxi taxi\n"), source, target)
    assert "1 pairs are found, but 3 with its columns swapped" in caplog.text
    with pytest.raises(InputError, match=r"p\.txt: none of the 1 pairs"):
        pairs.locate(save("chat cat\n"), source, target)


def test_words_pair_with_row_numbers():
    found = pairs.locate(save("cat 3\ndog 2\ntea 1\n"), named(SOURCE), numbered(range(4)))
    assert found.rows.tolist() == ROWS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0 1\n1 4\n", "line 2: '1 4' is not a pair of row numbers.*target has 4 rows"),
        ("0 1\n-1 2\n", "line 2: '-1 2'"),
        ("a b\nNew York Paris\n", "line 2: not a pair"),
        ("0 1\n2\n", "line 2: not a pair"),
        ("0 1 1\n1 2 1\n", "line 1: 3 entries.*name two columns"),
        ("", "holds no pairs"),
        ("0\0 \x001\0", "not UTF-8"),
    ],
    ids=range(7),
)
def test_bad_pairs_are_named(text, cause):
    with pytest.raises(InputError, match=f"p.txt.*{cause}"):
        pairs.locate(save(text), numbered(range(4)), numbered(range(4)))


def test_a_stray_line_of_a_dictionary_is_skipped_and_counted(unpaired):
    for name in "ab":
        save(
            "".join(f"{name}{n} {' '.join(map(str, row))}\n" for n, row in enumerate(POINTS)),
            f"{name}.vec",
        )
    lines = [f"a{n} b{n}\n" for n in range(60)]
    save("".join([*lines[:9], "New York Paris\n", *lines[9:]]))
    result = unpaired(*"fit a.vec b.vec --pairs p.txt --method supervised -o m".split())
    assert "Known pairs: 60" in result.stdout
    assert result.stderr.count("line 10: not a pair. Skipped 1 of its 61 lines") == 1


def test_ids_with_leading_zeros_find_their_partners(unpaired):
    ids = np.arange(60) * 3
    np.savez("a.npz", rows=POINTS, id=ids)
    np.savez("b.npz", rows=POINTS[::-1], id=[f"{number:03}" for number in ids[::-1]])
    result = unpaired(*"fit a.npz b.npz --pair-on id --method supervised -o m".split())
    assert "Known pairs: 60" in result.stdout


def test_a_value_is_found_as_typed_or_as_the_only_equal_number():
    values = ["0", "0.50", "7", "007", "1E3", "ten"]
    typed = ["0.0", ".5", "007", "07", "1000", "ten", "2"]
    assert [find_value(one, values) for one in typed] == [
        "0",
        "0.50",
        "007",
        None,
        None,
        "ten",
        None,
    ]


@pytest.mark.filterwarnings("ignore:the verdict")
@pytest.mark.parametrize("transpose", [False, True])
def test_rows_are_not_paired_by_position_against_their_ids(transpose):
    frame = pd.DataFrame(POINTS, [f"s{n}" for n in range(60)], list("abcd"))
    a, b = (
        one.T if transpose else one.rename_axis("sample").reset_index()
        for one in (frame, frame[::-1])
    )
    with pytest.raises(InputError, match="same values of 'sample' in another order"):
        library.fit(a, b, "supervised", paired=True, transpose=transpose)
    model = library.fit(a, b, "supervised", pair_on="sample", transpose=transpose)
    assert np.allclose(model.transform(np.eye(4)), np.eye(4), atol=0.2)


def test_a_long_file_is_read_up_to_the_limit(monkeypatch, caplog):
    monkeypatch.setattr(listing, "MOST_PAIRS", 2)
    found = pairs.locate(save("0 3\n1 2\n2 1\n"), numbered(range(4)), numbered(range(4)))
    assert found.rows.tolist() == ROWS[:2] and "only its first 2 pairs" in caplog.text
