"""The `paper` entries of params.yaml: their settings, their rehearsal, and the slides' table."""

import contextlib
import shutil
from pathlib import Path

import pandas as pd
import pytest
import rehearsal

import unpaired
from unpaired import maps
from unpaired.pipeline import commands
from unpaired.pipeline.plan import Plan
from unpaired.pipeline.project import Project

ROOT = Path(__file__).parents[1]


@pytest.fixture
def paper():
    shutil.copy(ROOT / "params.yaml", ".")
    return rehearsal.parameters_at("paper")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::unpaired.ConvergenceWarning")
def test_the_rehearsal_runs_every_stage_with_the_papers_architectures(paper):
    jobs = rehearsal.rehearse(Path.cwd())
    plan = Plan(paper, rehearsal.rehearsed(paper))
    assert set(jobs) == {job.name for job in plan.jobs()}
    tables = {name: pd.read_csv(f"results/paper/tables/{name}.csv") for name in plan.tables}
    for name, table in tables.items():
        assert set(table["experiment"]) == set(plan.tables[name])
        assert (table["note"].dropna() == rehearsal.MARK).all()
    assert rehearsal.MARK in Path("results/paper/report.html").read_text()
    assert tables["word_translation"].set_index("method")["p_at_1"]["supervised"] == 100
    assert (tables["word_batch_size"]["seconds"][1:] > 0).all()
    for picture in ("word_batch_size/batch_size.png", "word_curve/steps.png"):
        assert Path("results/paper/figures", picture).exists()

    faces = unpaired.load("results/paper/models/faces_flow/all-seed=0.safetensors")
    coder = faces.link.domains[0].coder
    assert (coder.size, coder.settings.latent, coder.settings.attention) == (128, 128, True)
    assert len(faces.map.network.blocks) == 9


def test_a_row_with_no_note_has_none_of_our_additions(paper):
    groups = {name: paper.datasets[e.dataset].group for name, e in paper.experiments.items()}
    of_papers = (name for name in groups if groups[name] in ("digits", "words", "faces"))
    published = {name: e for name in of_papers if not (e := paper.experiments[name]).note}
    flows = {name for name, e in published.items() if e.method == "flow"}
    assert flows >= {"digits_flow", "digits_flow_position", "faces_flow", "biased_histogram"}
    for name, experiment in published.items():
        dataset = paper.datasets[experiment.dataset]
        s = maps.method(experiment.method).settings_class.parse(experiment.settings)
        assert not getattr(dataset, "autoencoder", {}).get("isometry"), name
        assert experiment.cost != "probe" or experiment.probe == "position", name
        assert getattr(s, "betas", (0.5, 0.999)) == (0.5, 0.999), name
        assert getattr(s, "schedule", "slides") == "slides", name
        if name in flows:
            assert (s.lambda_start, s.lambda_end, s.lambda_share, s.margin) == (1, 0, 1, 0), name


@pytest.mark.parametrize("scale", ["quick", "standard", "paper"])
def test_a_note_names_every_margin_isometry_and_use_of_labels(scale, paper):
    at = rehearsal.parameters_at(scale)
    for name, experiment in at.experiments.items():
        dataset, note = at.datasets[experiment.dataset], experiment.note or ""
        assert bool(experiment.settings.get("margin")) == ("margin" in note), name
        isometry = getattr(dataset, "autoencoder", {}).get("isometry")
        assert bool(isometry) == ("isometry" in note), name
        by_digit = experiment.cost == "probe" and experiment.probe != "position"
        assert by_digit == ("labels" in note), name


def test_the_slides_rows_run_alone_and_stand_beside_the_slides_figures(paper, monkeypatch):
    project = Path("data/slides")
    (tables := project / "results/paper/tables").mkdir(parents=True)
    rows = [(p, m, 50.04) for p in ("en-ru", "en-es") for m in ("procrustes", "identity")]
    ours = pd.DataFrame(rows, columns=["pair", "method", "p_at_1"])
    ours.to_csv(tables / "word_translation.csv")
    shutil.copytree(ROOT / "profiles", "profiles")
    calls = []
    monkeypatch.setattr(commands, "_run", lambda *words, folder: calls.append((*words, folder)))
    commands.command(["slides", "--cores", "1"], standalone_mode=False)
    assert calls == [("snakemake", "--cores", "1", project)]

    with contextlib.chdir(project):
        alone = Project().params
    assert alone.scale == "paper" and alone.datasets["word_translation"].wikipedia_only
    assert all(experiment == paper.experiments[name] for name, experiment in alone.chosen().items())
    assert "words_icp" in alone.chosen() and "words_batch_size" not in alone.chosen()
    table = pd.read_csv(project / "results/paper/slides.csv", index_col="method")
    assert table.columns[:2].tolist() == ["en-ru ours", "en-ru slides"]
    assert table.loc["procrustes"].tolist() == [50, 45.2, 50, 82.8]
    assert table.loc["identity"].isna().tolist() == [False, True] * 2
