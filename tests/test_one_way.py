"""Every front and every kind of input goes the same way, so none lacks what another has."""

import logging
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import samples
import torch
from sklearn.preprocessing import normalize

import unpaired as library
from unpaired.autoencoder.model import Autoencoder
from unpaired.fitting import centre
from unpaired.maps.linear import Linear
from unpaired.spaces import Space

pytestmark = pytest.mark.filterwarnings("ignore:the verdict")


@pytest.fixture
def fitted(monkeypatch):
    """The problem of every linear map that is trained."""
    problems, fit = [], Linear.fit

    def spy(self, problem, run):
        problems.append(problem)
        return fit(self, problem, run)

    monkeypatch.setattr(Linear, "fit", spy)
    return problems


def domains(random, count=3, rows=200):
    return {name: random.normal(3 * n, 1, (rows, 2)) for n, name in enumerate("abc"[:count])}


def interrupt(monkeypatch, owner, name, call):
    """Make the given call of a function fail, as Ctrl-C would."""
    calls, function = iter(range(1, 99)), getattr(owner, name)

    def failing(*arguments, **keywords):
        if next(calls) == call:
            raise KeyboardInterrupt
        return function(*arguments, **keywords)

    monkeypatch.setattr(owner, name, failing)


@pytest.mark.parametrize(("count", "call"), [(2, 1), (3, 2), (3, 3)])
def test_an_interruption_during_the_checks_loses_no_training(
    count, call, unpaired, fitted, random, monkeypatch
):
    for name, rows in domains(random, count).items():
        np.save(f"{name}.npy", rows)
    command = "fit", *sorted(Path().glob("*.npy")), "--method", "linear", "-o"
    interrupt(monkeypatch, Space, "examine", call)
    assert "resume" in unpaired(*command, "m", status=1).stderr
    unpaired(*command, "m")
    assert len(fitted) == {2: 1, 3: 3}[count] and not Path(".m.checkpoints").exists()
    unpaired(*command, "whole")
    assert Path("m").read_bytes() == Path("whole").read_bytes()


def test_checkpoints_stay_until_the_model_is_saved(fitted, random):
    x, y = domains(random, 2).values()
    for _ in range(2):
        model = library.fit(x, y, "linear", checkpoints="kept")
    assert len(fitted) == 1
    model.save("m")
    assert not list(Path("kept").iterdir())


def test_a_change_to_the_networks_is_not_resumed():
    shutil.copytree(Path(library.__file__).parent, "unpaired")
    Path("fit.py").write_text(
        "import sys, numpy, unpaired\n"
        "from unpaired.fitting import training\n"
        "x = numpy.random.default_rng(0).normal(size=(50, 2))\n"
        "for change in ('', '', '# Another network.'):\n"
        "    print(change, end='', file=open('unpaired/networks/convex.py', 'a'), flush=True)\n"
        "    training._code.cache_clear()\n"
        "    unpaired.Potential(steps=2, checkpoints='kept').fit(x, x + 1)\n"
    )
    subprocess.run([sys.executable, "fit.py"], check=True)
    assert len(list(Path("kept").iterdir())) == 2


def test_max_rows_holds_for_many_domains(fitted, random):
    library.fit(domains(random, 2, 60_000), method="linear", to="a", max_rows=55_000)
    assert [len(rows) for rows in fitted[0].domains] == [54_000, 54_000]


def test_time_follows_the_flow_between_many_domains(random):
    x, y = domains(random, 2).values()
    settings = {"method": "flow", "steps": 5, "gain": 2, "discrepancy": "mmd", "width": 8}
    two, many = library.fit(x, y, **settings), library.fit({"x": x, "y": y}, to="y", **settings)
    path = many.transform(x, source="x", time=0.5)
    assert np.allclose(path, two.transform(x, time=0.5), atol=1e-5)
    assert not np.allclose(path, (x + many.transform(x, source="x")) / 2, atol=1e-3)


def test_rows_for_the_checks_reach_no_barycentre(fitted, random, monkeypatch):
    seen, barycentre = [], centre.barycentre
    monkeypatch.setattr(
        centre, "barycentre", lambda rows, **how: seen.extend(rows) or barycentre(rows, **how)
    )
    library.fit(domains(random, rows=1000), method="linear")
    assert len(seen[0]) == 900
    assert all(torch.equal(rows, problem.source) for rows, problem in zip(seen, fitted))


def test_rows_for_the_checks_reach_no_autoencoder(random, monkeypatch):
    seen, fit = [], Autoencoder.fit
    monkeypatch.setattr(Autoencoder, "fit", lambda *given: seen.append(given[0]) or fit(*given))
    x, y = random.integers(0, 256, (2, 1000, 16, 16, 1), np.uint8)
    library.fit(x, y, "linear", autoencoder={"steps": 1, "width": 4, "latent": 4})
    assert len(seen[0]) == 1800


def test_copies_of_a_row_are_never_on_both_sides_of_the_split(fitted, random):
    x, y = (np.repeat(rows, 4, 0) for rows in domains(random, 2, 500).values())
    library.fit(x, y, "linear")
    assert set(fitted[0].source.unique(dim=0, return_counts=True)[1].tolist()) == {4}
    assert len(fitted[0].source) == 1800


@pytest.mark.parametrize(("scale", "winner"), [(1, "mean_shift"), (3, "linear")])
@pytest.mark.parametrize("many", [False, True])
def test_the_simplest_candidate_that_none_beats_is_picked(scale, winner, many, fitted, random):
    x, y = random.normal(size=(2, 500, 3))
    inputs = [{"x": x, "y": scale * y + 4}, None] if many else [x, scale * y + 4]
    model = library.fit(*inputs, "identity,mean_shift,linear", to="y" if many else None)
    assert model.method == winner
    assert [len(problem.source) for problem in fitted] == [400, 500][: 1 + (winner == "linear")]


def test_candidates_are_picked_by_unseen_pairs_and_the_page_says_so(unpaired, random):
    x = random.normal(size=(300, 3))
    np.save("a.npy", x)
    np.save("b.npy", -x)  # The same distribution, so only pairs tell the two apart.
    command = "fit a.npy b.npy -o m --paired --method identity,regression --report page.html"
    assert "Picked regression" in unpaired(*command.split()).stdout
    assert "fitted again" in Path("page.html").read_text()


def test_labels_go_with_the_settings_of_the_potential(random):
    x, y = domains(random, 2).values()
    model = library.fit(x, y, labels=[x[:, 0] > 0, y[:, 0] > 3], smoothing=0.01, steps=5)
    assert model.method == "potential" and model.settings.smoothing == 0.01


def test_a_model_loads_back_as_what_it_was(random):
    rows = domains(random)
    for model in (
        library.fit(rows["a"], rows["b"], steps=2),
        library.fit(rows, method="mean_shift"),
        library.Potential(steps=2).fit(rows["a"], rows["b"]),
    ):
        model.save("m")
        assert isinstance(model, library.Model) and type(library.load("m")) is type(model)


def test_python_users_are_told_of_keywords_and_not_of_flags(random, caplog):
    x, y = domains(random, 2).values()
    caplog.set_level(logging.INFO)
    with pytest.warns(UserWarning) as warned:
        model = library.fit(x * [1, 1000], np.abs(y), "identity")
        model.transform(x + 1e4)
        table = pd.DataFrame(
            {"name": [f"n{i}" for i in range(30)], "x": x[:30, 0], "sex": [0, 1] * 15}
        )
        library.fit(table, table, "identity")
    said = [
        *caplog.messages,
        *(str(w.message) for w in warned),
        *(c.sentence for c in model.checks),
    ]
    for keywords in (
        {"balanced": True, "unbalanced": True},
        {"method": "linear", "paired": True},
        {"method": "linear", "cost": "probe"},
        {"method": "linear", "stepz": 1},
        {"labels": "kind"},
        {"by": "batch"},
    ):
        with pytest.raises(library.InputError) as refused:
            library.fit(x, y, **keywords)
        said.append(str(refused.value))
    assert "standardise=True" in " ".join(said) and not re.findall(r"--[a-z]+", " ".join(said))


def test_the_adapters_verdict_is_about_the_map_that_it_applies():
    x, y = samples.embeddings(rows=700, dimensions=64)
    x, y = normalize(x), normalize(y * np.linspace(0.5, 2, 64, dtype="f4"))
    assert not library.fit(x, y).settings.orthogonal  # The adapter must not take this map.
    adapter = library.Adapter().fit(np.concatenate([x, y]), sample_domain=np.repeat([1, -1], 700))
    rotation = library.fit(x, y, "procrustes", orthogonal=True)
    assert adapter.model_.checks == rotation.checks
    assert np.allclose(adapter.transform(x, 1), rotation.transform(x), atol=1e-6)


def test_the_adapter_gives_each_source_its_own_map(random):
    X, domain = np.concatenate(list(domains(random).values())), np.repeat([1, -1, 2], 200)
    adapter = library.Adapter("mean_shift").fit(X, sample_domain=domain)
    moved = adapter.transform(X, domain)
    assert np.allclose([moved[domain == n].mean(0) for n in (1, 2)], X[domain < 0].mean(0))
    with pytest.raises(library.InputError, match="unknown domain '7'"):
        adapter.transform(X, 7)


def test_the_adapter_keeps_rows_in_the_classes_of_y(random):
    y = np.concatenate([np.arange(300) < 240, np.arange(300) < 60]).astype(int)
    domain = np.repeat([1, -1], 300)
    X = random.normal(size=(600, 2)) + np.outer(8 * y, [1, 0]) + np.outer(domain < 0, [0, 3])
    moved = library.Adapter("mean_shift").fit_transform(X, y, domain)
    assert np.allclose((moved - X)[domain > 0], [0, 3], atol=0.4)
