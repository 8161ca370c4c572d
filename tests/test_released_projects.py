"""The parameters and project folders that a release stored still open."""

import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest
import samples
import yaml
from projects import sh, stale

import unpaired
from unpaired.pipeline.project import Project

STORED = Path(__file__).parent / "released"
EVERY_KEY = """\
scale: standard
groups: [all]
seed: 1
datasets:
  own:
    {kind: files, source: a.csv, target: b.csv, source_test: a.csv, target_test: b.csv,
     test_pairs: a.csv, ignore: [id], max_rows: 20, size: 16, autoencoder: {}, group: all}
  horses: {kind: files, folder: pictures, only: [standard], quick: {}, standard: {}, paper: {}}
  digits:
    kind: digit_swap
    digits: mnist
    per_class: 9
    disjoint: false
    autoencoder: &autoencoder
      {width: 4, latent: 4, steps: 2, batch_size: 4, learning_rate: 0.1, attention: true,
       mirror: true, structure: 0.1, isometry: 0.1}
    judge: &judge {width: 4, steps: 2, batch_size: 4, learning_rate: 0.1, mirror: true}
  faces:
    {kind: celeba, source: Male, target: not Male, size: 16, crop: 99, split: validation,
     report: [Smiling], autoencoder: *autoencoder, judge: *judge}
  biased: {kind: celeba, source: Male, target: Smiling, networks_from: faces}
  plane: {kind: gaussians, dimensions: 1, rows: 9}
  convex: {kind: convex, dimensions: [2, 3], rows: 9}
  sample: {kind: wikipedia_sample, dimensions: 4, epochs: 1, articles: 2}
  words: {kind: languages, pairs: [en-fr], words: 99, wikipedia_only: true}
  tokens: {kind: token_tables, pairs: {two: [a, b]}, shuffle: [two]}
experiments:
  a: {dataset: own, method: identity, table: mine, label: none, note: a remark}
  b: {dataset: horses, method: matching, cost: shift_invariant}
  c: {dataset: digits, method: flow, cost: probe, settings: {steps: 2}, seeds: 2}
  d: {dataset: biased, method: flow, cost: histogram, rows: forward, sweep: {gain: [1, 2]}}
  e: {dataset: plane, method: mean_shift}
  f: {dataset: convex, method: linear, parts: ["2"]}
  g: {dataset: sample, method: supervised}
  h: {dataset: words, method: adversarial}
  i: {dataset: tokens, method: icp}
  j: {dataset: tokens, method: gromov_wasserstein}
"""


def test_every_key_of_the_parameters():
    for name in ("a.csv", "b.csv"):
        shutil.copy(STORED / name, name)
    for name in ("trainA", "trainB"):
        samples.write_discs(f"pictures/{name}", "red", count=1)
    Path("params.yaml").write_text(EVERY_KEY)
    jobs = Project().jobs.values()
    assert {job.subject for job in jobs if job.rule == "evaluate"} == set("abcdefghij")
    rules = "download dataset pretrain judge encode train evaluate tables figures report"
    assert {job.rule for job in jobs} == set(rules.split())


def unpack(archive):
    """A stored folder, with just one of its experiments."""
    zipfile.ZipFile(STORED / archive).extractall()
    sh("git init --quiet")
    Path("src").mkdir()
    Path("src/unpaired").symlink_to(Path(unpaired.__file__).parent)
    top = Path("params.yaml").read_text().partition("\nexperiments:")[0]
    params = f"{top}\nexperiments:\n  known_linear: {{dataset: known_maps, method: linear}}\n"
    Path("params.yaml").write_text(params)
    return params


def runs_to_the_released_figure():
    sh("snakemake --cores 1")
    no_map, linear = pd.read_csv("results/quick/tables/known_maps.csv")["l2_uvp"]
    return not stale() and no_map > linear == pytest.approx(6.6504, abs=0.01)


@pytest.mark.parametrize("archive", ["init.zip", "format-2/init.zip"])
def test_stored_parameters_open_whole_and_train_what_they_did(archive):
    zipfile.ZipFile(STORED / archive).extractall()
    (project := Project()).check()
    stages = yaml.safe_load(Path("dvc.yaml").read_text())["stages"]
    trained = {name for name in stages if "-train-" in name}
    assert trained == {name for name in project.jobs if "-train-" in name}
    written = yaml.safe_load(Path("params.yaml").read_text())["experiments"]
    assert {name for scale in project.scales for name in scale.experiments} == set(written)


@pytest.mark.slow
@pytest.mark.parametrize("archive", ["init.zip", "format-2/init.zip"])
def test_a_released_folder_runs_after_the_upgrade_that_it_asks_for(archive):
    params = unpack(archive)
    assert "python stages/run.py upgrade" in sh("snakemake --cores 1", ok=False)
    if Path("stages/train.py").exists():
        sh("python stages/run.py graph")
        assert "python stages/run.py upgrade" in sh("dvc repro", ok=False)
    Path("Snakefile").write_text(Path("Snakefile").read_text() + "# Mine.\n")
    sh("python stages/run.py upgrade")
    assert "# Mine." in Path("Snakefile.old").read_text()
    assert Path("params.yaml").read_text() == params
    assert runs_to_the_released_figure()
