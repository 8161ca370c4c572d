"""Under the defaults, no file of the user's is replaced, and no row or path ends up in a model."""

import json
import re
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors import safe_open

import unpaired as library
from unpaired.training.ownership import owned

pytestmark = pytest.mark.filterwarnings("ignore:the verdict")
SHIFT = ("--method", "mean_shift")


@pytest.fixture
def tables(random):
    frames = [pd.DataFrame(random.normal(m, 1, (300, 2)), columns=["x", "y"]) for m in (50, 53)]
    for name, frame in zip("ab", frames):
        frame.to_csv(f"{name}.csv", index=False)
    frames[0].to_csv("new.csv", index=False)
    return frames


def contents(path):
    with safe_open(path, "np") as file:
        numbers = [file.get_tensor(name).ravel() for name in file.keys()]  # noqa: SIM118
        return file.metadata()["unpaired"], np.concatenate(numbers)


@pytest.mark.parametrize("victim", ["a.csv", "b.csv", "notes.csv", "protected.csv", "edited.csv"])
def test_apply_replaces_only_its_own_output_unless_forced(victim, unpaired, tables):
    unpaired("fit", "a.csv", "b.csv", "-o", "m", *SHIFT)
    for name in ("protected.csv", "edited.csv", "edited.csv"):
        unpaired("apply", "m", "new.csv", "-o", name)
    Path("protected.csv").chmod(0o444)
    for name in ("notes.csv", "edited.csv"):
        Path(name).write_text("mine")
    before = Path(victim).read_bytes()
    assert "--force" in unpaired("apply", "m", "new.csv", "-o", victim, status=2).stderr
    assert Path(victim).read_bytes() == before
    unpaired("apply", "m", "new.csv", "-o", victim, "--force", "--time", 0.5)
    assert Path(victim).read_bytes() != before


def test_an_output_that_a_model_was_then_fitted_to_is_kept(unpaired, tables):
    unpaired("fit", "a.csv", "b.csv", "-o", "first", *SHIFT)
    unpaired("apply", "first", "a.csv", "-o", "moved.csv")
    unpaired("fit", "moved.csv", "b.csv", "-o", "second", *SHIFT)
    refused = unpaired("apply", "second", "new.csv", "-o", "moved.csv", status=2)
    assert "second was fitted to moved.csv" in refused.stderr


def test_export_and_reports_replace_only_their_own_outputs(unpaired, tables):
    np.savez("data.npz", rows=tables[0].to_numpy())
    Path("index.html").write_text("mine")
    before = Path("data.npz").read_bytes()
    fit = "fit", "a.csv", "b.csv", "-o", "m", *SHIFT
    unpaired(*fit, "--report", "index.html", status=2)
    assert not Path("m").exists()
    unpaired(*fit)
    unpaired("evaluate", "m", "a.csv", "b.csv", "--report", "index.html", status=2)
    unpaired("export", "m", "-o", "data.npz", status=2)
    assert Path("data.npz").read_bytes() == before and Path("index.html").read_text() == "mine"
    for _ in range(2):
        unpaired("export", "m", "-o", "map.npz")
    Path("m").chmod(0o444)
    assert "write-protected" in unpaired(*fit, status=2).stderr


@pytest.mark.parametrize("many", [False, True])
def test_a_model_holds_no_path_and_no_single_value(many, unpaired, tables):
    a, b = tables
    a.loc[7, "x"] = 48213.5
    Path("ward_seven").mkdir()
    for name, frame in (("a", a), ("b", b), ("c", b + 1)):
        frame.to_csv(f"ward_seven/{name}.csv", index=False)
    inputs = [Path(f"ward_seven/{name}.csv").resolve() for name in "abc"[: 2 + many]]
    assert "line 9" in unpaired("fit", *inputs, "-o", "m", *SHIFT).stderr
    text, numbers = contents("m")
    assert not re.search(r"ward_seven|\.csv|48213|line \d", text) and "left out" in text
    cells = np.concatenate([frame.to_numpy().ravel() for frame in (a, b)])
    assert np.abs(numbers[np.isfinite(numbers), None] - cells).min() > 1e-6
    clipped = library.load("m").transform(a.drop(7) + 5, source="a", to="b", clip=True)
    assert (b.max() < clipped.max()).all() and (clipped.max() < b.max() + 0.4).all()


@pytest.mark.parametrize(("code", "rows"), [(-999, [3]), (-999, range(60)), (9999.9, range(4))])
@pytest.mark.parametrize("front", ["fit", "class"])
def test_a_code_for_a_missing_value_bends_nothing_and_stays(code, rows, front, tables):
    a, b = tables
    clean = a.copy()
    a.loc[list(rows), "x"] = code
    if front == "fit":
        model = library.fit(a, b, "linear")
    else:
        model = library.Potential(steps=30, width=8).fit(a, b)
    with pytest.warns(UserWarning, match="missing values"):
        moved = np.asarray(model.transform(a))
    assert (moved[list(rows), 0] == code).all()
    assert np.abs(moved - clean - 3).to_numpy()[a.to_numpy() != code].mean() < 0.2


def test_any_far_number_stays_in_a_column_where_the_fit_left_one_out(tables):
    a, b = tables
    a.loc[3, "x"] = -12345.0
    with pytest.warns(UserWarning, match="missing values"):
        assert library.fit(a, b, "mean_shift").transform(a).loc[3, "x"] == -12345


@pytest.mark.parametrize(
    "repeated",
    [
        "fit a.csv -o m --by x --to y --to z",
        "fit a.csv b.csv -o m -o n",
        "fit a.csv b.csv -o m --seed 1 --seed=2",
        "fit a.csv b.csv -o m --set steps=1 --set steps=2",
        "fit a.csv b.csv -o m --set autoencoder.steps=1 --set autoencoder.steps=2",
        "fit a.csv b.csv -o m --cost probe --set cost=histogram",
        "apply a.csv b.csv -o m --from a --from b",
        "evaluate a.csv b.csv --pair-on x --pair-on y",
        "export a.csv -o m --to a --to b",
    ],
)
def test_no_repeated_option_is_dropped(repeated, unpaired, tables):
    assert re.search("Give (it once|one of them)", unpaired(*repeated.split(), status=2).stderr)


def test_the_users_names_win_over_the_roles(unpaired, tables):
    Path("a.csv").rename("target.csv")
    Path("b.csv").rename("source.csv")
    unpaired("fit", "target.csv", "source.csv", "-o", "m", *SHIFT)
    for flags in (["--from", "target"], ["--to", "source"], []):
        unpaired("apply", "m", "new.csv", "-o", "out.csv", *flags)
        assert np.allclose(pd.read_csv("out.csv").mean(), tables[1].mean())


def test_a_domain_is_named_as_its_file_spells_it(unpaired, tables):
    both = pd.concat([tables[0].assign(dose=0.0), tables[1].assign(dose=0.5)])
    both.to_csv("doses.csv", index=False)
    unpaired("fit", "doses.csv", "-o", "m", "--by", "dose", "--to", "0.0", *SHIFT)
    unpaired("apply", "m", "b.csv", "-o", "out.csv", "--from", "0.50", "--to", "0.0")
    assert np.allclose(pd.read_csv("out.csv").mean(), tables[0].mean())


def test_ids_with_no_partner_count_against_the_coverage(unpaired, tables):
    for name, frame, first in zip("ab", tables, (0, 100)):
        frame.assign(id=[f"s{first + i}" for i in range(300)]).to_csv(f"{name}.csv", index=False)
    said = unpaired("fit", "a.csv", "b.csv", "-o", "m", "--pair-on", "id").stdout
    assert "Known pairs: 200, covering 66.7%" in said
    scores = unpaired("evaluate", "m", "a.csv", "b.csv", "--pair-on", "id", "--json").stdout
    assert json.loads(scores)["coverage"] == pytest.approx(200 / 3)


def test_a_fit_that_waited_for_another_runs(unpaired, tables):
    started = threading.Event()

    def other_fit():
        with owned(Path(".m.checkpoints").resolve()):
            started.set()
            time.sleep(0.5)

    thread = threading.Thread(target=other_fit)
    thread.start()
    started.wait()
    unpaired("fit", "a.csv", "b.csv", "-o", "m", *SHIFT)
    thread.join()
    assert library.load("m").method == "mean_shift"


def test_torchs_lack_of_memory_is_a_message(unpaired, tables, monkeypatch):
    unpaired("fit", "a.csv", "b.csv", "-o", "m", *SHIFT)
    monkeypatch.setattr(torch, "lerp", lambda *_: torch.empty(2**60, dtype=torch.uint8))
    assert "out of memory" in unpaired("apply", "m", "a.csv", "-o", "out.csv", status=1).stderr
