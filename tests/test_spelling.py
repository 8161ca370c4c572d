"""Distant languages: the start from spelling, and the reweighted map."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from manual import ROOT
from ruamel.yaml import YAML
from sklearn.preprocessing import normalize

import unpaired as library
from unpaired import maps
from unpaired.experiments import training
from unpaired.experiments.job import write_json
from unpaired.fitting.pairs import spellings
from unpaired.formats import Sample

COUNT, WIDTH = 1000, 64
LATIN, CYRILLIC = "abdgiklmnoprstuv", "абдгиклмнопрстув"
HOPELESS = {"starts": ["random"], "epochs": 1, "steps": 5, "batch_size": 200, "refinements": 2}

pytestmark = pytest.mark.filterwarnings("ignore:the verdict")


def word(number, letters):
    return "".join(letters[int(digit, 16)] for digit in f"{number:03x}")


def languages(*, stretch=0.4, noise=0.7, cognates=True):
    """Two languages whose row i means the same. Every fifth is spelled alike, some falsely."""
    random = np.random.default_rng(0)
    meaning = random.normal(size=(COUNT, WIDTH))
    turn = np.linalg.qr(random.normal(size=(WIDTH, WIDTH))).Q
    scales = random.lognormal(0, stretch, (2, 1, WIDTH))
    x, y = meaning * scales + noise * random.normal(size=(2, COUNT, WIDTH))
    numbers = np.arange(COUNT) + COUNT * (np.arange(COUNT) % 5 > 0)
    misleading = slice(None, None, 20 if cognates else 1)
    numbers[misleading] = random.permutation(numbers[misleading])
    words = [word(n, LATIN).title() for n in range(COUNT)], [word(n, CYRILLIC) for n in numbers]
    for name, own, rows in zip(("a.vec", "b.vec"), words, (x, y @ turn)):
        lines = (f"{one} {' '.join(map(str, row.round(4)))}\n" for one, row in zip(own, rows))
        Path(name).write_text("".join([f"{COUNT} {WIDTH}\n", *lines]), encoding="utf8")
    return x.astype("f4"), (y @ turn).astype("f4"), words


def found(model, x, y):
    """The share of the later half of the words that find their translation."""
    return np.mean((model.transform(x) @ normalize(y).T).argmax(1)[500:] == np.arange(500, COUNT))


def test_words_are_alike_whatever_their_script_case_and_accents():
    first, second = (
        Sample(np.zeros((4, 2)), np.arange(4), 4, str, names)
        for names in (["Film", "cafe", ",", "dog"], ["фильм", "Café", ";", "собака"])
    )
    a, b = spellings(first, second)
    assert (a[:, None] == b).nonzero().tolist() == [[0, 0], [1, 1]]


def test_a_failed_search_starts_again_from_spelling_and_says_so(unpaired):
    x, y, _ = languages()
    flags = [part for key, value in HOPELESS.items() for part in ("--set", f"{key}={value}")]
    said = unpaired("fit", "a.vec", "b.vec", "-o", "m", *(f.replace("'", '"') for f in flags))
    assert "started from the 200 words that are spelled alike" in said.stderr
    model = library.load("m")
    assert found(model, x, y) > 0.8 and not model.settings.orthogonal
    assert found(library.fit("a.vec", "b.vec", spelling=False, **HOPELESS), x, y) < 0.05


def test_spelling_that_says_nothing_is_not_used():
    languages(cognates=False)
    model = library.fit("a.vec", "b.vec", **HOPELESS)
    assert model.findings["start"] == "random" and not model.reliable


@pytest.mark.parametrize("alike", [False, True])
def test_a_dictionary_is_reweighted_unless_a_rotation_does_as_well(alike):
    x, y, _ = languages(stretch=0, noise=0.1) if alike else languages(stretch=0.8, noise=1)
    pairs = np.arange(500).repeat(2).reshape(-1, 2)
    ours, plain = (
        library.fit("a.vec", "b.vec", method, pairs=pairs, refinements=2)
        for method in (None, "supervised")
    )
    assert ours.settings.orthogonal == alike
    assert found(ours, x, y) >= (1 if alike else found(plain, x, y) + 0.1)
    back = (ours.inverse_transform(y) @ normalize(x).T).argmax(1)
    assert np.mean(back == np.arange(COUNT)) > 0.6


def test_the_pipeline_gives_the_words_to_no_run_but_one_that_asks_for_spelling(monkeypatch):
    x, y, words = languages()
    np.save("source", x), np.save("target", y)
    monkeypatch.setattr(training, "codes_of", lambda job, run: Path())
    job = SimpleNamespace(inputs={}, options={"method": "procrustes"}, device="cpu", scratch=None)

    def fitted(**settings):
        return training.fit(job, {"seed": 0, "settings": HOPELESS | settings}, words=True)

    assert found(fitted(), x, y) < 0.05  # There is no file of words yet.
    write_json(Path("words.json"), words)
    assert found(fitted(), x, y) < 0.05 < 0.8 < found(fitted(spelling=True), x, y)


def test_only_the_row_that_is_named_for_spelling_asks_for_it():
    experiments = YAML(typ="safe").load(ROOT / "params.yaml")["experiments"]
    asking = [entry for entry in experiments.values() if "'spelling'" in str(entry)]
    assert [entry["label"] for entry in asking] == ["procrustes_with_spelling"]
    assert not maps.method("procrustes")().requested.spelling


def test_with_no_fresh_pairs_a_reweighted_map_is_judged_by_its_rotation():
    languages(stretch=0.8, noise=1)
    pairs = np.arange(90).repeat(2).reshape(-1, 2)
    ours, plain = (
        library.fit("a.vec", "b.vec", pairs=pairs, refinements=2, orthogonal=orthogonal)
        for orthogonal in (False, True)
    )
    figures = [{check.name: check.figure for check in one.checks} for one in (ours, plain)]
    assert not ours.settings.orthogonal and figures[0]["mixing"] == figures[1]["mixing"]
