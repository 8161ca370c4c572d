"""The ways in which very wide or very many rows are handled, tried with the limits lowered."""

import numpy as np
import pytest
import torch

import unpaired
from unpaired import InputError
from unpaired.evaluation import retrieval
from unpaired.maps import _aligner
from unpaired.transport import normalisation, wide


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(wide, "BLOCK_NUMBERS", 1000)
    monkeypatch.setattr(_aligner, "BOUNDED_ALIGNMENT", 32)
    monkeypatch.setattr(_aligner, "PRINCIPAL_AXES", 8)


@pytest.fixture
def sides(random):
    """Rows of 10 dimensions, and the same rotated into 100."""
    x = random.normal(size=(200, 10)).astype("f4")
    return x, x @ np.linalg.qr(random.normal(size=(100, 10)))[0].T.astype("f4")


def aligned(x, y, **settings):
    pairs = np.stack([np.arange(len(x))] * 2, axis=1)
    return unpaired.Procrustes(refinements=1, **settings).fit(x, y, pairs=pairs)


@pytest.mark.parametrize("order", [1, -1])
def test_a_very_wide_side_is_aligned_along_its_principal_axes(sides, order):
    x, y = sides[::order]
    aligned(x, y).save("model")
    expected = y / np.linalg.norm(y, axis=1, keepdims=True)
    assert np.allclose(unpaired.load("model").transform(x), expected, atol=1e-3)


def test_two_wide_sides_are_refused_but_their_model_still_loads(sides, monkeypatch):
    aligned(*sides).save("model")
    monkeypatch.setattr(_aligner, "BOUNDED_ALIGNMENT", 31)
    with pytest.raises(InputError, match="needs more than 2 GB"):
        unpaired.fit(*sides, "procrustes")
    assert aligned(*sides).transform(sides[0]).shape == (200, 100)
    monkeypatch.setattr(_aligner, "MOST_ALIGNED_DIMENSIONS", 31)
    with pytest.raises(InputError, match="2 to 31 dimensions"):
        aligned(*sides)
    assert unpaired.load("model").transform(sides[0]).shape == (200, 100)


def test_rows_and_pairs_shrink_to_the_memory_unless_rows_is_given(sides, monkeypatch, caplog):
    monkeypatch.setattr(_aligner, "HELD_NUMBERS", 3900)
    assert aligned(*sides, rows=32_000).settings.rows == 32_000 and "pairs are" not in caplog.text
    assert aligned(*sides).settings.rows == 150
    assert "150 of the 200 known pairs" in caplog.text


def test_a_search_in_the_narrow_space_gives_the_same_cosines(sides, random, monkeypatch):
    mapping = aligned(*sides).map
    x, y = (torch.tensor(rows + random.normal(size=rows.shape)) for rows in sides)
    usual = retrieval.Retrieval.through(mapping, x, y)
    monkeypatch.setattr(retrieval, "MOST_NUMBERS", 0)
    narrow = retrieval.Retrieval.through(mapping, x, y)
    assert narrow.mapped.shape == (200, 10)
    products = [found.mapped @ found.targets.T for found in (usual, narrow)]
    assert torch.allclose(*products, atol=1e-5)


def test_copies_are_left_out_of_a_search(sides):
    mapping, rows = aligned(*sides).map, np.arange(2400) // 12
    x, y = (torch.tensor(side[rows]) for side in sides)
    pairs = np.stack([np.arange(2400)] * 2, axis=1)
    assert retrieval.scores_by_csls(mapping, x, y, pairs)["p_at_1"] == 100


def test_principal_components_found_in_blocks_are_the_exact_ones(sides, random, monkeypatch):
    x, y = torch.tensor(sides[1] + 0.01 * random.normal(size=(200, 100))).chunk(2)
    exact = normalisation.Standardisation.fit(x, y, components=10, each_column=False)
    monkeypatch.setattr(normalisation, "EXACT_DIMENSIONS", 0)
    monkeypatch.setattr(normalisation, "EXACT_NUMBERS", 0)
    found = normalisation.Standardisation.fit(x, y, components=10, each_column=False)
    assert not torch.equal(found.basis, exact.basis)
    assert torch.allclose(found(x) @ found(y).T, exact(x) @ exact(y).T, atol=1e-3)
