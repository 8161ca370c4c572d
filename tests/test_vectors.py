import gzip
from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors
from gensim.test.utils import datapath

from unpaired import InputError
from unpaired.data import pairs, vectors

CLEAN = b"3 2\nthe 0.5 -1.0\ncat 0.25 2.0\ndog 100.0 3.0\n"
ROWS = [[0.5, -1], [0.25, 2], [100, 3]]


def read(content, name="v.vec"):
    Path(name).write_bytes(content)
    return vectors.read(Path(name))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN[4:],
        CLEAN.rstrip(),
        CLEAN.replace(b"\n", b"\r\n"),
        b"\xef\xbb\xbf" + CLEAN,
        b"\xef\xbb\xbf" + CLEAN[4:],
        CLEAN.replace(b"\n", b" \n\n"),
        CLEAN.replace(b" ", b"\t"),
        CLEAN.replace(b" ", b"  "),
        CLEAN.replace(b"100.0", b"1E+2"),
    ],
)
def test_text_as_people_save_it(content):
    for found in (read(content), read(gzip.compress(content), "v.TXT.gz")):
        assert found.words == ["the", "cat", "dog"] and found.rows.tolist() == ROWS


def test_binaries_agree_with_gensim():
    theirs = KeyedVectors(2)
    theirs.add_vectors(["the", "chât", "dog"], ROWS)
    theirs.save_word2vec_format("v.bin.gz", binary=True)
    found = vectors.read(Path("v.bin.gz"))
    assert found.words == theirs.index_to_key and found.rows.tolist() == ROWS
    text, binary = (vectors.read(Path(datapath(f"toy-model.{end}"))) for end in ("vec", "bin"))
    assert binary.words == text.words and np.allclose(binary.rows, text.rows, atol=1e-3)


@pytest.mark.parametrize(
    "word",
    [
        "New York",
        " ",
        "\xa0",
        "a\xa0b",
        "null",
        "NaN",
        '"',
        "#",
        "3.5",
        "caf\udce9",
        "a\x85",
        "web 2.0",
    ],
)
def test_odd_words_survive_a_write_and_a_read(word, caplog):
    vectors.write(Path("v.vec"), [vectors.Vectors(["a", word, "b"], np.array(ROWS))])
    found = vectors.read(Path("v.vec"))
    assert found.words == ["a", word, "b"] and found.rows.tolist() == ROWS
    assert ("gensim" in caplog.text) == (" " in word)


@pytest.mark.parametrize("name", ["v.vec", "v.vec.gz", "v.bin"])
def test_gensim_reads_what_is_written(name, random):
    rows = random.normal(size=(4, 3)).astype("f4")
    vectors.write(
        Path(name), [vectors.Vectors(["a", "é"], rows[:2]), vectors.Vectors(["c", "d"], rows[2:])]
    )
    theirs = KeyedVectors.load_word2vec_format(name, binary=name == "v.bin")
    assert theirs.index_to_key == ["a", "é", "c", "d"] and (theirs.vectors == rows).all()


def test_repeats_zeros_and_a_wrong_count_are_reported(caplog):
    found = read(b"999999999999 2\na 1 2\na 3 4\nb 0 0\nc 5 6\n")
    assert found.words == ["a", "c"] and found.rows.tolist() == [[1, 2], [5, 6]]
    for report in ("1 repeated", "1 all-zero", "says 999999999999 words, but there are 4"):
        assert report in caplog.text


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (CLEAN[:-5], "v.vec", "line 4: 1 numbers where 2"),
        (CLEAN.replace(b"2.0", b"nan"), "v.vec", "line 3: NaN"),
        (CLEAN.replace(b"2.0", b"1e99"), "v.vec", "line 3: NaN or infinity"),
        (CLEAN.replace(b"2.0", b"2,0"), "v.vec", "line 3"),
        (CLEAN.replace(b"cat", b"cat 0.1234"), "v.vec", "line 3: more than 2"),
        (b"<!DOCTYPE html>\n<html>", "v.vec", "HTML"),
        (b'<?xml version="1.0"?>', "v.vec", "XML"),
        (CLEAN.replace(b"\n", b"\r"), "v.vec", "CR alone"),
        (b"", "v.vec", "no vectors"),
        (b"1 99999999999\na 1\n", "v.vec", "99999999999 dimensions"),
        (b"a" * 5_000_000, "v.vec", "bytes long"),
        (gzip.compress(CLEAN)[:-12], "v.vec.gz", "cut short"),
        (b"99999999999 300\nword abc", "v.bin", "cut short"),
        (b"<html>", "v.bin", "not a word2vec"),
    ],
    ids=range(14),
)
def test_bad_files_are_named_with_their_cause(content, name, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(content, name)


def test_only_the_leading_words_are_read(monkeypatch):
    monkeypatch.setattr(vectors, "BLOCK_NUMBERS", 4)
    Path("v.vec").write_bytes(CLEAN + b"broken\n")
    assert vectors.read(Path("v.vec"), 2).words == ["the", "cat"]


def test_dictionaries_as_people_type_them():
    Path("d.txt").write_bytes(
        b"\xef\xbb\xbfcat  chat\r\n\r\nCAT\tminou\nNew York\tNew York\nowl hibou"
    )
    found = pairs.of_words(
        pairs.read_entries(Path("d.txt")), ["New York", "cat"], ["chat", "minou", "New York"]
    )
    assert found.rows.tolist() == [[0, 2], [1, 0], [1, 1]] and found.coverage == 75
    assert pairs.of_words([("paris", "rome")], ["Paris"], ["x", "ROME"]).rows.tolist() == [[0, 1]]
    with pytest.raises(InputError, match="none of the 1 pairs"):
        pairs.of_words([("chat", "cat")], ["cat"], ["chat"])
    Path("d.txt").write_text("a b\nNew York Paris\n")
    with pytest.raises(InputError, match="line 2: 3 entries"):
        pairs.read_entries(Path("d.txt"))
