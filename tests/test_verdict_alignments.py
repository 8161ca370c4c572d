"""The verdict on alignments, and the choice between them and maps in shared coordinates."""

import numpy as np
import pytest
import samples
import scipy.linalg
import torch

import unpaired as library
from unpaired.checks.coordinates import compare
from unpaired.experiments.known import synthetic
from unpaired.transport.copies import first_directions

pytestmark = pytest.mark.filterwarnings("ignore:the verdict")


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def cosine(model, x, y):
    return (unit(model.transform(x)) * unit(y)).sum(1).mean()


def sentences(result):
    return " ".join(check["sentence"] for check in result["checks"])


@pytest.fixture(scope="module")
def aligned():
    """A right model, and 1,200 rows with their partners, of which it saw the first 600."""
    x, y = samples.embeddings(rows=1200)
    model = library.fit(x[:600], y[:600])
    assert model.reliable and cosine(model, x, y) > 0.99
    return model, x, y


@pytest.mark.parametrize("form", ["stretched", "int8"])
def test_embeddings_of_any_length_are_aligned(form, random):
    x, y = samples.embeddings()
    a, b = {
        "stretched": (3 * x, 0.2 * y),
        "int8": [(127 * rows / abs(rows).max()).round().astype("i1") for rows in (x, y)],
    }[form]
    model = library.fit(a, random.permutation(b))
    assert model.method == "procrustes" and model.reliable and cosine(model, a, y) > 0.98


def test_different_items_on_the_two_sides_are_aligned_and_trusted():
    x, y = samples.embeddings(rows=1200)
    model = library.fit(x[:600], y[600:])
    assert model.reliable and cosine(model, x, y) > 0.93


def test_one_models_rows_on_partly_different_topics_are_not_rotated(random):
    topics = random.normal(size=(30, 48)) * np.geomspace(2, 0.3, 48)
    x, y = (
        unit(topics[random.integers(*span, size=500)] + 0.4 * random.normal(size=(500, 48)))
        for span in ((0, 22), (8, 30))
    )
    found = compare(torch.tensor(x), torch.tensor(y))
    assert found.shared and found.clear
    assert library.fit(x, y, width=8, steps=5).map.space == "vectors"


@pytest.mark.parametrize("dimensions", [2, 8, 32])
def test_maps_in_shared_coordinates_are_not_taken_for_rotations(dimensions, random):
    x, y, *_ = map(torch.tensor, synthetic.convex_gradient(dimensions, random).draw(800).values())
    assert compare(x, y).shared and compare(x, y).clear


def test_wide_embeddings_are_not_taken_to_share_their_axes(random):
    x, y = (random.normal(size=(1500, 600)) * np.geomspace(3, 0.5, 600) for _ in "xy")
    turned = y @ np.linalg.qr(random.normal(size=(600, 600))).Q
    assert compare(torch.tensor(x), torch.tensor(y)).shared
    assert not compare(torch.tensor(x), torch.tensor(turned)).shared


def test_names_settle_it_unless_they_only_count():
    x, y = map(torch.tensor, samples.embeddings(dimensions=8))
    assert compare(x, y, [list("abcdefgh")] * 2).shared
    assert not compare(x, y, [[f"dim_{i}" for i in range(8)]] * 2).shared


def test_an_unclear_choice_names_both_methods(unpaired, random):
    for name in "ab":
        np.save(name, unit(random.normal(size=(200, 16))))
    said = unpaired("fit", "a.npy", "b.npy", "-o", "m", "--set", "attempts=1").stdout
    assert "guess" in said and "--method potential" in said and "--method procrustes" in said


def test_the_wrong_method_on_embeddings_is_doubtful():
    model = library.fit(*samples.embeddings(), "linear")
    (check,) = (check for check in model.checks if check.name == "coordinates")
    assert check.answer == "fail" and 'method="procrustes"' in check.sentence


def test_unrelated_rows_that_are_repeated_are_doubtful(random):
    x, y = (random.permutation(rows.repeat(50, 0)) for rows in random.normal(size=(2, 12, 16)))
    assert library.fit(x, y, "procrustes", attempts=1).verdict == "doubtful"


@pytest.mark.parametrize("rounding", [0, 1e-6])
def test_a_row_that_fills_a_third_of_both_sides_counts_once(rounding, random):
    x, y = samples.embeddings()
    a, b = (
        np.concatenate([rows[[3] * 300] + rounding * random.normal(size=(300, 16)), rows])
        for rows in (x, y)
    )
    assert len(first_directions(torch.tensor(a)).unique()) == 600
    model = library.fit(a, b)
    assert model.reliable and cosine(model, x, y) > 0.99
    assert library.evaluate(model, a, b, paired=True)["map"]["p_at_1"] > 99


def test_a_right_alignment_is_trusted_on_fresh_rows_with_no_partners(aligned):
    model, x, y = aligned
    assert library.evaluate(model, x[600:900], y[900:])["verdict"] == "reliable"
    assert library.evaluate(model, x[600:640], y[900:940])["verdict"] == "unknown"


@pytest.mark.parametrize("angle", [0.6, 3])
def test_the_saved_matrix_is_judged_and_not_a_better_one(angle, aligned, random):
    model, x, y = aligned
    swirl = random.normal(size=(16, 16)) / 32**0.5
    turned = y @ scipy.linalg.expm(angle * (swirl - swirl.T))
    assert library.evaluate(model, x, turned)["verdict"] == "doubtful"


def test_known_pairs_that_are_not_found_outrank_every_sign(aligned):
    model, x, y = aligned
    wrong = np.stack([np.arange(100), np.arange(100) + 100], axis=1)
    result = library.evaluate(model, x, y, pairs=wrong)
    assert result["verdict"] == "doubtful" and result["map"]["p_at_1"] < 5
    assert [check["name"] for check in result["checks"] if check["answer"] != "pass"] == ["pairs"]


def test_known_pairs_that_are_found_settle_what_the_rows_cannot(random):
    x = random.normal(size=(2000, 16))
    y = x @ np.linalg.qr(random.normal(size=(16, 16))).Q
    a, b = x[:1100], np.concatenate([y[:200], y[1100:]])
    pairs = np.arange(200).repeat(2).reshape(-1, 2)
    assert library.fit(a, b, "supervised", pairs=pairs).reliable
    assert not library.fit(a, b, "supervised", pairs=pairs[:30]).reliable


def test_pairs_that_were_learnt_by_heart_prove_nothing_and_are_not_suggested(random):
    x, y = random.normal(size=(2, 400, 64))
    pairs = np.arange(40).repeat(2).reshape(-1, 2)
    model = library.fit(x, y, "supervised", pairs=pairs)
    result = library.evaluate(model, x, y, pairs=pairs)
    assert result["map"]["p_at_1"] > 90 and model.verdict == result["verdict"] == "doubtful"
    assert "--pairs" not in sentences(result) + " ".join(c.sentence for c in model.checks)


def test_the_later_rows_of_a_sorted_file_are_judged():
    other = samples.embeddings(rows=40_000, seed=7)[1]
    many = samples.embeddings(rows=75_000)
    model = samples.baseline("supervised", *many, np.arange(500).repeat(2).reshape(-1, 2))
    assert library.evaluate(model, many[0][:35_000], many[1][35_000:])["reliable"]
    target = np.concatenate([many[1][35_000:], other])
    assert not library.evaluate(model, many[0][:35_000], target)["reliable"]


@pytest.mark.parametrize("count", [300, 600])
def test_a_file_that_is_sorted_by_group_is_fitted_on_rows_from_all_of_it(count):
    x = samples.embeddings(rows=600 if count == 600 else 4000)[0]
    ordered = x[x[:, 0].argsort()]
    cheap = {"starts": ["random"], "attempts": 1, "epochs": 1, "steps": 1}
    model = library.fit(ordered, ordered, "procrustes", rows=count // 2, **cheap)
    assert np.allclose(model.map.sphere(0).centre, unit(x).mean(0), atol=0.08)
