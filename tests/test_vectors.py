import bz2
import gzip
import lzma
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from gensim.models import FastText, KeyedVectors
from gensim.models.fasttext import save_facebook_model
from gensim.test.utils import datapath

from unpaired import InputError
from unpaired.formats import Layout, Rewriting, Selection, base, open_input, vectors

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
        CLEAN.replace(b"\n", b"\r"),
        b"\xef\xbb\xbf" + CLEAN,
        b"\xef\xbb\xbf" + CLEAN[4:],
        CLEAN.replace(b"\n", b" \n\n"),
        CLEAN.replace(b" ", b"\t"),
        CLEAN.replace(b" ", b"  "),
        CLEAN.replace(b"100.0", b"1E+2"),
    ],
)
def test_text_as_people_save_it(content):
    packed = {"v.TXT.gz": gzip, "v.vec.bz2": bz2, "v.bin.xz": lzma}
    others = (read(module.compress(content), name) for name, module in packed.items())
    for found in (read(content), read(content, "v.bin"), *others):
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
@pytest.mark.parametrize("name", ["v.vec", "v.bin"])
def test_odd_words_survive_a_write_and_a_read(word, name, caplog):
    vectors.write(Path(name), [vectors.Vectors(["a", word, "b"], np.array(ROWS))])
    found = vectors.read(Path(name))
    assert found.words == ["a", word, "b"] and found.rows.tolist() == ROWS
    assert ("gensim" in caplog.text) == (" " in word)


@pytest.mark.parametrize("name", ["v.vec", "v.vec.gz", "v.vec.bz2", "v.vec.xz", "v.bin"])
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
        (CLEAN.replace(b"2.0", b"nan"), "v.vec", "word 'cat': NaN"),
        (CLEAN.replace(b"2.0", b"1e99"), "v.vec", "word 'cat': NaN, infinity"),
        (CLEAN.replace(b"2.0", b"2,0"), "v.vec", "word 'cat'"),
        (CLEAN.replace(b"cat", b"cat 0.1234"), "v.vec", "line 3: 3 numbers where 2"),
        (b"<!DOCTYPE html>\n<html>", "v.vec", "HTML"),
        (b'<?xml version="1.0"?>', "v.vec", "XML"),
        (b"", "v.vec", "no vectors"),
        (b"1 99999999999\na 1\n", "v.vec", "99999999999 dimensions"),
        (b"a" * 5_000_000, "v.vec", "longer than the limit"),
        (gzip.compress(CLEAN)[:-12], "v.vec.gz", "cut short"),
        (b"99999999999 300\nword abc", "v.bin", "cut short"),
        (b"<html>", "v.bin", "not a word2vec"),
        (b"1 2\nab " + np.array([0.1, 0.7]).tobytes(), "v.bin", "cut short|not float32"),
        (b"1 2\nab " + np.array([1, 2], "f4").tobytes(), "v.vec", "name it .bin"),
        (CLEAN[:-5], "v.bin", "line 4: 1 numbers where 2"),
        (b"junk" * 9, "v.vec.xz", "damaged"),
        (b"1.5e+00 2.5e+00\n3.5e+00 4.5e+00\n", "v.txt", "numbers, not words.*matrix"),
        (b"1 2 3\n4 5 6\n", "v.txt", "numbers, not words"),
        (b"area\tsize\n1.5\t2.5\n", "v.txt", "line 1: names.*table"),
        (b"gene 0 1\nabc 0.5 0.7\n", "v.txt", "line 1: names"),
        (b"land 1990 2000\nabc 0.5 0.7\n", "v.txt", "line 1: names"),
        (b"1.5 2.5\nnan 4.5\n", "v.txt", "numbers, not words"),
    ],
    ids=range(23),
)
def test_bad_files_are_named_with_their_cause(content, name, message):
    with pytest.raises(InputError, match=f"{name}.*({message})"):
        read(content, name)


def test_only_the_leading_words_are_read(monkeypatch):
    monkeypatch.setattr(base, "BLOCK_BYTES", 4)
    Path("v.vec").write_bytes(CLEAN + b"broken\n")
    given = open_input("v.vec")
    found = given.sample(given.survey(), Selection(leading=1, scattered=1))
    assert found.names == ["the", "cat"] and found.total == 3


def test_phrases_in_a_binary_with_no_line_ends(random):
    words = [f"w{n} {'x' * (n % 9 + 1)}" if n % 2 else f"w{n}" for n in range(3000)]
    words[5:7] = "a cup of thé", "x  y"
    rows = random.normal(size=(3000, 16)).astype("f4")
    rows[8, 3] = 1e-30
    body = b"".join(word.encode() + b" " + row.tobytes() for word, row in zip(words, rows))
    found = read(b"3000 16\n" + body, "v.bin")
    assert found.words == words and (found.rows == rows).all()


@pytest.mark.parametrize("name", ["v.bin", "v.bin.gz"])
def test_fasttext_models_give_what_gensim_gives(name):
    model = FastText([["thé", "cat", "category"]], vector_size=5, min_count=1, bucket=50, workers=1)
    save_facebook_model(model, "plain")
    content = Path("plain").read_bytes()
    found = read(gzip.compress(content) if name.endswith(".gz") else content, name)
    assert found.words == model.wv.index_to_key and (found.rows == model.wv.vectors).all()
    with pytest.raises(InputError, match="cut short"):
        read(content[:400], "v.bin")


def test_words_that_python_hashes_alike_are_no_repeats():
    assert read("d' 1 2\n❤ 3 4\n".encode()).words == ["d'", "❤"]


def test_ids_are_words_but_not_in_silence(caplog):
    assert read(b"2 2\n7 0.5 1.5\n3 2.5 1\n").words == ["7", "3"] and not caplog.text
    assert read(b"7 0.5 1.5\n3 2.5 1\n").words == ["7", "3"] and "taken for words" in caplog.text


def test_rewriting_keeps_the_first_of_each_word_and_warns_once(monkeypatch, caplog, random):
    monkeypatch.setattr(base, "BLOCK_BYTES", 500)
    words = [f"w{number}" for number in random.integers(0, 150, 300)]
    Path("v.vec").write_text("".join(f"{word} {row + 1}.0 1.5\n" for row, word in enumerate(words)))
    given = open_input("v.vec")
    firsts = [words.index(word) for word in dict.fromkeys(words)]
    layout = given.survey()
    assert given.sample(layout, Selection(999)).taken.tolist() == firsts
    rewriting = Rewriting(layout, Layout(dimensions=100), lambda s: s.rows.repeat(50, axis=1) - 1)
    given.rewrite(rewriting, Path("out.bin"))
    found = KeyedVectors.load_word2vec_format("out.bin", binary=True)
    assert found.index_to_key == list(dict.fromkeys(words))
    assert found.vectors[:, 0].tolist() == firsts and caplog.text.count("repeated") == 1
    with pytest.raises(InputError, match="2 dimensions, but the model takes 100"):
        given.adopt(rewriting.into)


@pytest.mark.parametrize("name", ["v.vec.gz", "v.bin.gz"])
def test_long_words_do_not_fill_the_memory(name, monkeypatch, caplog):
    words = [f"{number}{'x' * 200_000}" for number in range(400)]
    vectors.write(Path(name), [vectors.Vectors(words, np.full((400, 2), 0.5))])
    monkeypatch.setattr(base, "BLOCK_BYTES", 10**6)
    monkeypatch.setattr(base, "SAMPLE_BYTES", 10**6)
    tracemalloc.start()
    given = open_input(name)
    layout = given.survey()
    assert len(given.sample(layout, Selection(400)).names) <= 10
    given.rewrite(Rewriting(layout, layout, lambda block: block.rows), Path("out.vec"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50_000_000 and "words fit in memory" in caplog.text
