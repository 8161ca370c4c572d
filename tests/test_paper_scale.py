"""The `paper` entries of params.yaml: their settings, their rehearsal, and the slides' table."""

import contextlib
import shutil
from pathlib import Path

import pandas as pd
import pytest
import rehearsal

import unpaired
from unpaired import maps
from unpaired.autoencoder.model import AutoencoderSettings
from unpaired.pipeline import commands
from unpaired.pipeline.plan import Plan
from unpaired.pipeline.project import Project

ROOT = Path(__file__).parents[1]
PUBLISHED = "procrustes_as_published"
WIDTHS = {"width", "size"}
STEPS = {"steps", "epochs", "restarts", "couplings", "convex_steps"}
DATA = {"per_class", "disjoint", "pairs", "parts", "wikipedia_only", "words", "rows"}
SAMPLES = {"batch_size", "coupling_size", "step_rows", "convex_rows", "refine_rows"}
SIZES = WIDTHS | STEPS | DATA | SAMPLES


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

    faces = unpaired.load("results/paper/models/faces_flow_as_published/all-seed=0.safetensors")
    coder = faces.link.domains[0].coder
    assert (coder.size, coder.settings.latent, coder.settings.attention) == (128, 128, True)
    assert len(faces.map.network.blocks) == 9


def settings_of(experiment):
    return maps.method(experiment.method).settings_class.parse(experiment.settings)


def test_a_row_labelled_as_published_keeps_what_its_paper_states(paper):
    rows = {name: e for name, e in paper.experiments.items() if "as_published" in (e.label or "")}
    costs = {(paper.datasets[e.dataset].group, e.cost) for e in rows.values() if e.method == "flow"}
    assert costs == {
        ("digits", "euclidean"),
        ("digits", "probe"),
        ("faces", None),
        ("faces", "histogram"),
    }
    for name, experiment in rows.items():
        dataset, s = paper.datasets[experiment.dataset], settings_of(experiment)
        assert experiment.cost != "probe" or experiment.probe == "position", name
        assert getattr(s, "betas", (0.5, 0.999)) == (0.5, 0.999), name
        assert getattr(s, "schedule", "slides") == "slides", name
        assert experiment.method != "adversarial" or s.components is None, name
        if dataset.group in ("digits", "faces"):
            owner = paper.datasets[getattr(dataset, "networks_from", None) or experiment.dataset]
            coder = AutoencoderSettings.parse(owner.autoencoder)
            assert (coder.latent, coder.attention, coder.mirror) == (128, True, False), name
            assert (s.layers, s.slope, getattr(dataset, "crop", None)) == (9, 1, None), name
            assert experiment.method == "flow" or s.batch_norm, name
        if experiment.method == "flow":
            assert (s.field, s.inverse, s.discrepancy) == ("blocks", "explicit", "adversarial")
            assert (s.lambda_end, s.lambda_share) == (0, 1), name
            assert not (s.margin or s.straightening or s.kinetic), name


def differences(first, second):
    """The names of the values, at any depth, in which two mappings differ."""
    for key in first:
        if isinstance(first[key], dict):
            yield from differences(dict.fromkeys(second[key]) | first[key], second[key])
        elif first[key] != second.get(key):
            yield key


def test_the_paper_scale_differs_from_the_standard_one_in_size_alone(paper):
    standard = rehearsal.parameters_at("standard")
    for name, large in paper.experiments.items():
        if paper.datasets[large.dataset].group not in ("digits", "gaussians", "words", "faces"):
            continue
        pair = [
            {
                "experiment": experiment.model_dump(exclude={"only", "note", "timed", "settings"}),
                "settings": settings_of(experiment).model_dump(),
                "dataset": at.datasets[experiment.dataset].model_dump(exclude={"only"}),
            }
            for at, experiment in ((standard, standard.experiments[name]), (paper, large))
        ]
        assert set(differences(*pair)) <= SIZES, name


@pytest.mark.parametrize("scale", ["quick", "standard", "paper"])
def test_a_note_names_every_margin_isometry_and_use_of_labels(scale, paper):
    at = rehearsal.parameters_at(scale)
    for name, experiment in at.experiments.items():
        dataset, note = at.datasets[experiment.dataset], experiment.note or ""
        assert bool(experiment.settings.get("margin")) == ("margin" in note), name
        isometry = getattr(dataset, "autoencoder", {}).get("isometry")
        assert not isometry or "isometry" in note, name
        by_digit = experiment.cost == "probe" and experiment.probe != "position"
        assert by_digit == ("labels" in note), name


def test_the_slides_rows_run_alone_and_stand_beside_the_slides_figures(paper, monkeypatch):
    project = Path("data/slides")
    (tables := project / "results/paper/tables").mkdir(parents=True)
    rows = [(p, m, 50.04) for p in ("en-ru", "en-es") for m in (PUBLISHED, "identity")]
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
    assert table.loc[PUBLISHED].tolist() == [50, 45.2, 50, 82.8]
    assert table.loc["identity"].isna().tolist() == [False, True] * 2
