"""Judgements of relevance, and the ids by which they name queries and documents."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import unpaired as library
from unpaired import InputError
from unpaired.evaluation import search

pytestmark = pytest.mark.filterwarnings("ignore:the verdict")

COUNT = 30
BEIR = "query-id\tcorpus-id\tscore\n"
ROWS, NOISE = np.random.default_rng(0).normal(size=(2, COUNT, 16))


@pytest.fixture(scope="module")
def model():
    return library.fit(ROWS, ROWS, "identity")


def table(ids, rows, **columns):
    return pd.DataFrame({"_id": ids, "vector": list(rows)} | columns)


def ndcg(model, index, queries, judgements):
    Path("qrels").write_text(judgements)
    scores = library.evaluate(model, index, index, queries=queries, relevance="qrels")
    return scores["map"]["ndcg_at_10"]


def test_a_query_does_not_find_itself_in_beir_s_files(model):
    asked, answers = ([f"{kind}{n}" for n in range(COUNT)] for kind in "qd")
    index, queries = table(asked + answers, [*ROWS, *(ROWS + 0.1 * NOISE)]), table(asked, ROWS)
    beir = BEIR + "".join(f"q{n}\td{n}\t1\n" for n in range(COUNT))
    assert ndcg(model, index, queries, beir) == 100
    trec = "".join(f"q{n} 0 d{n} 1\n" for n in range(COUNT))
    assert ndcg(model, index, queries, trec) == pytest.approx(100 / np.log2(3))
    assert ndcg(model, index, queries, beir.replace("\td", "\tq")) == 100


@pytest.mark.parametrize("cosines", [7 * COUNT, 10**6])
def test_rows_that_share_an_id_are_one_document(model, monkeypatch, cosines):
    monkeypatch.setattr(search, "MOST_COSINES", cosines)
    passages = [*-ROWS, *np.repeat(ROWS, 12, axis=0), *(ROWS + 0.1 * NOISE)]
    ids = [*(f"d{n}" for n in range(COUNT)), *(f"d{n // 12}" for n in range(12 * COUNT))]
    index = table([*ids, *(f"e{n}" for n in range(COUNT))], passages)
    judgements = "".join(f"{n} 0 d{n} 2\n{n} 0 e{n} 1\n" for n in range(COUNT))
    assert ndcg(model, index, ROWS, judgements) == pytest.approx(100)


@pytest.mark.parametrize(
    ("document", "line"),
    [
        ("Paris,_Texas,_{}", "{0} 0 Paris,_Texas,_{0} 1\n"),
        ('"Heroes"_{}', '{0} 0 "Heroes"_{0} 1\n'),
        ('"{}"', '{0}\t0\t"{0}"\t1\n'),
        ('"Heroes", {}', '{0}\t"""Heroes"", {0}"\t1\n'),
        ('5" disk {}', '{0}\t5" disk {0}\t1\n'),
        ("a, b, {}", '{0},"a, b, {0}",1\n'),
        ("00{}", "{0} 0 {0} 1\n"),
    ],
)
def test_ids_are_read_as_the_format_spells_them(model, document, line):
    index = table([document.format(n) for n in range(COUNT)], ROWS)
    assert ndcg(model, index, ROWS, "".join(map(line.format, range(COUNT)))) == 100


def test_columns_are_found_by_their_names(model):
    index = pd.DataFrame({"pid": range(COUNT)[::-1], "vector": list(ROWS)})
    lines = "".join(f"{COUNT - 1 - n},{n},1\n" for n in range(COUNT))
    assert ndcg(model, index, ROWS, "doc_id,query_id,relevance\n" + lines) == 100
    with pytest.raises(InputError, match="no document that it judges, such as 'x'"):
        ndcg(model, index, ROWS, "0 0 x 1\n")
