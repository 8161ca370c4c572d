"""The paths for processors with bfloat16 and int8 products, on whichever processor runs this."""

import pytest
import torch
from torch.nn import functional

from unpaired.alignment import starts
from unpaired.training.loop import Run
from unpaired.transport import index, products


@pytest.fixture(autouse=True)
def capable(monkeypatch):
    monkeypatch.setattr(products, "has_bfloat16", lambda: True)
    monkeypatch.setattr(products, "has_int8", lambda: True)
    monkeypatch.setattr(products, "is_amd", lambda: True)
    monkeypatch.setattr(products, "LEAST_WORK", 1)
    monkeypatch.setattr(index, "TILE_ROWS", 1024)


def directions(random, count):
    return functional.normalize(torch.tensor(random.normal(size=(count, 48))).float())


def assert_the_best(queries, rows, penalty=None):
    scores, found = index.Index(rows).best(queries, 5, penalty)
    exact = queries.double() @ rows.double().T - (0 if penalty is None else penalty)
    tolerance = 2e-6 * rows.norm(dim=1)[found]
    assert ((exact.gather(1, found) - exact.topk(5).values).abs() <= tolerance).all()
    assert ((exact.gather(1, found) - scores).abs() <= tolerance).all()
    assert (found.sort().values.diff() > 0).all()


@pytest.mark.parametrize("penalised", [False, True])
def test_a_shortlist_in_int8_finds_the_exact_answers_alone(penalised, random, monkeypatch):
    monkeypatch.delattr(index, "_scan")
    penalty = torch.tensor(random.uniform(0, 0.3, 2501)).float() if penalised else None
    assert_the_best(directions(random, 70), directions(random, 2501), penalty)


@pytest.mark.parametrize("form", ["crowded", "one long row", "one large column", "opposite"])
def test_rows_that_int8_cannot_tell_apart_still_get_exact_answers(form, random):
    queries, rows = directions(random, 70), directions(random, 2501)
    if form == "crowded":
        rows = rows[:1] + 1e-3 * rows
    elif form == "one long row":
        rows[7] *= 300
    elif form == "one large column":
        rows[:, 0] += 20
    else:
        queries, rows = -queries.abs(), rows.abs()
    assert_the_best(queries, rows)


def test_the_convex_start_is_the_same_on_every_processor(random, monkeypatch):
    x, y = directions(random, 200), directions(random, 200)

    def start():
        return starts.convex(x, y, Run(), rows=200, steps=5, regularisation=0.05)

    found = start()
    monkeypatch.setattr(products, "has_bfloat16", lambda: False)
    assert torch.allclose(found, start(), atol=1e-4)
