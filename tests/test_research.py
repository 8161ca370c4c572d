"""Plug-ins, sweeps, every option of `fit` on a `files` dataset, and what tables and scores hold."""

import json
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import projects
import pytest
import samples
from manual import DOCS

import unpaired as library
from unpaired import InputError
from unpaired.experiments import tables
from unpaired.pipeline.graph import Graph
from unpaired.pipeline.project import Project
from unpaired.report import plots

MINE = """
import numpy as np, torch

def blobs(seed, gap=3):
    source, target = np.random.default_rng(seed).normal(size=(2, 300, 3))
    return {"source": source, "target": target + gap}

def mean_gap(source, outputs, target):
    return np.abs(outputs.mean(0) - target.mean(0)).max()

def tiny(source, outputs, target):
    return 3.9e-05

class Shift(torch.nn.Module):
    def __init__(self, dimensions, scale=1.0):
        super().__init__()
        self.scale = scale

    def fit(self, source, target):
        self.register_buffer("shift", self.scale * (target.mean(0) - source.mean(0)))

    def forward(self, rows):
        return rows + self.shift

class Forgetful(Shift):
    shift = 0

    def fit(self, source, target):
        self.shift = target.mean(0) - source.mean(0)
"""
PLUGGED = """
datasets:
  made: {kind: "mine:blobs", settings: {gap: 4}, metrics: ["mine:mean_gap", "mine:tiny"]}
experiments:
  a: {dataset: made, method: "mine:Shift", seeds: 2, sweep: {scale: [0.5, 1]}}
"""


@pytest.fixture(autouse=True)
def mine(folder):
    Path("mine.py").write_text(MINE)
    yield
    sys.modules.pop("mine", None)


def write(entries):
    Path("params.yaml").write_text(f"scale: quick\ngroups: []\n{entries}")


def run(entries):
    write(entries)
    jobs = projects.run_here().values()
    return {job.subject: pd.read_csv(job.outputs["table"]) for job in jobs if job.rule == "tables"}


def test_a_users_dataset_method_and_metrics(unpaired):
    table = run(PLUGGED)["made"]
    assert table["method"].tolist() == ["no map", "mine:Shift", "mine:Shift"]
    assert table["scale_setting"].tolist()[1:] == [0.5, 1] and table["seeds"].tolist() == [1, 2, 2]
    assert np.allclose(table["mean_gap"], [4, 2, 0], atol=0.5)
    assert json.loads(Path("results/quick/metrics/a.json").read_text())["1"]["tiny"] == 3.9e-05
    assert r"$3.9\times10^{-5}$" in Path("results/quick/tables/made.tex").read_text()

    model = "results/quick/models/a/all-scale=1-seed=0.safetensors"
    del sys.modules["mine"]
    with pytest.raises(InputError, match="If you trust that code"):
        library.load(model)
    assert "mine" not in sys.modules
    np.save("rows.npy", np.zeros((2, 3)))
    unpaired("apply", model, "rows.npy", "-o", "out.npy", "--method", "mine:Shift", "--reverse")
    assert np.allclose(np.load("out.npy"), -4, atol=0.3)

    before = Project().digests()
    Path("mine.py").write_text(MINE + "# edited\n")
    reached = {name for name, now in Project().digests().items() if now != before[name]}
    assert reached == {"quick-dataset-made", "quick-train-a", "quick-evaluate-a"}


def test_the_manuals_example():
    page = (DOCS / "adding-a-method.md").read_text()
    code, params = re.findall(r"```\w+\n(.*?)```", page, re.S)[:2]
    Path("mine.py").write_text(code)
    Path("params.yaml").write_text(params)
    projects.run_here()
    gaps = pd.read_csv("results/quick/tables/blobs.csv")["mean_gap"]
    assert np.allclose(gaps, [4, 2, 0], atol=0.5)


def test_a_method_that_would_not_survive_saving_is_refused(random):
    x = random.normal(size=(50, 2))
    with pytest.raises(InputError, match="a saved copy would give other results"):
        library.fit(x, x + 1, "mine:Forgetful")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("scale: [", "scal: [", "a.sweep.scal: unknown key 'scal'. Did you mean 'scale'"),
        ("mine:Shift", "mine:tiny", "a.method: .*torch.nn.Module"),
        ("mine:tiny", "mine:absent", "made.metrics: cannot import"),
        ("[0.5, 1]", "[1, 1]", "a swept value is repeated"),
        ("settings: {gap: 4}", "source: a.csv", "made: the function returns the data"),
        ("datasets:", "columns: {maid: [x]}\ndatasets:", "unknown table 'maid'"),
    ],
)
def test_a_mistake_in_a_plug_in_is_named(old, new, message):
    write(PLUGGED.replace(old, new))
    with pytest.raises(InputError, match=message):
        Project().check()


def test_a_sweep_over_methods_costs_and_datasets(monkeypatch):
    figures = []
    draw = plots.displacements
    monkeypatch.setattr(plots, "displacements", lambda p: figures.append(draw(p)) or figures[-1])
    found = run("""
columns: {both: [optimal_cost, l2_uvp]}
datasets:
  few: {kind: convex, dimensions: [200], rows: 400}
  plane: {kind: gaussians, rows: 50}
experiments:
  a:
    table: both
    settings: {steps: 2, couplings: 1, width: 4}
    sweep: {method: [mean_shift, matching], dataset: [few, plane]}
  b: {dataset: plane, method: flow, settings: {steps: 1, width: 4}, sweep: {cost: [euclidean, "torch:cdist"]}}
""")
    both = found["both"]
    assert sorted(zip(both["dataset"], both["method"])) == [
        (dataset, method)
        for dataset in ("few", "plane")
        for method in ("matching", "mean_shift", "no map")
    ]
    assert " ".join(both.columns[3:6]) == "optimal_cost l2_uvp seeds"
    assert found["plane"]["cost"].tolist()[1:] == ["euclidean", "torch:cdist"]

    stored = [
        next(Path(f"results/quick/scores/a-{m}-few").glob("*.npz")) for m in both["method"][2::2]
    ]
    assert all(path.stat().st_size < 100_000 for path in stored)  # Whole paths would take 7 MB.
    assert np.array_equal(*(np.load(path)["target"] for path in stored))
    first, second = (figure.axes[0] for figure in figures[0])
    assert (first.get_xlim(), first.get_ylim()) == (second.get_xlim(), second.get_ylim())


def batches(random, sizes=(300, 300, 300)):
    kinds = [random.integers(2, size=size) for size in sizes]
    frames = [
        pd.DataFrame(random.normal(size=(len(kind), 3)) + np.outer(kind, [9, 0, 0]) + [0, 2 * n, 0])
        .add_prefix("gene")
        .assign(kind=kind, batch=f"b{n}")
        for n, kind in enumerate(kinds)
    ]
    for n, frame in enumerate(frames):
        frame.to_csv(f"b{n}.csv", index=False)
    pd.concat(frames).to_csv("all.csv", index=False)


def test_many_domains_and_labels_are_scored_on_rows_that_were_not_fitted(random, monkeypatch):
    from unpaired.experiments.own import scores
    from unpaired.fitting import solve

    batches(random)
    seen = {}
    for module, name in ((solve, "fit"), (scores, "evaluate")):
        real = getattr(module, name)

        def spy(*arguments, real=real, name=name):
            result = real(*arguments)
            seen[name] = set(result.sides[0].sample.taken)
            return result

        monkeypatch.setattr(module, name, spy)
    found = run("""
datasets:
  one: {kind: files, source: all.csv, by: batch, to: b1, labels: kind, balanced: false}
  three: {kind: files, domains: [b0.csv, b1.csv, b2.csv], labels: kind}
experiments:
  a: {dataset: one, method: mean_shift}
  b: {dataset: three, method: linear, unsupervised: true}
""")
    for table in found.values():
        assert table["discrepancy"][1] < 0.3 * table["discrepancy"][0]
        assert table["class_kept"][1] > 95
    assert sorted([*seen["fit"], *seen["evaluate"]]) == list(range(300))
    for name, told in (("a", True), ("b", False)):
        spoke = library.load(f"results/quick/models/{name}/all-seed=0.safetensors").links["b0"]
        assert spoke.map.dimensions == (3, 3) and spoke.findings.get("labels", False) == told


def test_pairs_by_id_queries_and_the_method_that_fit_chooses(random):
    x, y = samples.embeddings(rows=300, dimensions=16)
    ids, order = np.arange(300) + 1000, random.permutation(300)
    pd.DataFrame(x).add_prefix("new").assign(key=ids).to_csv("a.csv", index=False)
    pd.DataFrame(y).add_prefix("old").assign(key=ids).iloc[order].to_csv("b.csv", index=False)
    queries = pd.DataFrame(x + random.normal(0, 0.01, x.shape)).add_prefix("new")
    queries[:30].to_csv("q.csv", index=False)
    queries[30:60].to_csv("test.csv", index=False)
    Path("judged.txt").write_text("".join(f"{i} 0 {1030 + i} 1\n" for i in range(30)))
    table = run("""
datasets:
  docs: {kind: files, source: a.csv, target: b.csv, pair_on: key, queries: q.csv, test_queries: test.csv, relevance: judged.txt}
experiments:
  a: {dataset: docs}
""")["docs"].set_index("method")
    assert table["ndcg_at_10"]["procrustes"] > 90 > 30 > table["ndcg_at_10"]["no map"]
    assert table["p_at_1"]["procrustes"] > 90
    held = (
        np.load(f"data/quick/datasets/docs/all/{s}_test_rows.npy") for s in ("source", "target")
    )
    assert sorted(next(held)) == sorted(order[next(held)])


def test_a_users_part_of_dvc_yaml_is_kept():
    Path(".git").mkdir()
    write(PLUGGED)
    own = "# Why.\nvars:\n- n: 1\nplots:\n- mine.csv\nstages:\n  quick-own-a:  # Mine.\n    cmd: echo ${n}\n"
    Path("dvc.yaml").write_text(own)
    Graph(Project()).write()
    projects.edit("dvc.yaml", "  quick-train-a:\n", "  quick-train-a:\n    frozen: true\n")
    write(PLUGGED.replace("seeds: 2", "timed: true"))
    Graph(Project()).write()
    assert set(own.splitlines()) <= set(Path("dvc.yaml").read_text().splitlines())
    graph = Graph(Project())
    assert graph.is_current() and graph.written["quick-train-a"]["frozen"]


def test_latex_keeps_a_users_text_as_text():
    row = {"method": r"a_b & 5% \input{x}", "cost": "none", "error": 12345.6, "error_std": 0.123}
    table = pd.DataFrame([row | {"experiment": "e", "data": "d", "scale": "quick"}])
    expected = r"a\_b \& 5\% \textbackslash{}input\{x\} & 12346 $\pm$ 0.12 \\"
    assert expected in tables.latex(table).splitlines()


def test_a_spread_that_rounds_to_a_hundred_has_no_exponent():
    table = pd.DataFrame([{"error": 182.7, "error_std": 99.8}])
    assert tables.readable(table)["error"].item() == "182.7 ± 100"


def test_equal_values_have_no_spread():
    long = pd.DataFrame({"method": "a", "seed": range(3), "score": "seconds", "value": 45.2})
    assert tables.averaged(long)["seconds_std"].item() == 0


def test_the_row_for_no_map_does_not_set_a_plots_scale():
    table = pd.DataFrame({"method": ["no map", "a", "a"], "size": ["", "1", "2"]})
    (figure,) = plots.against(table.assign(score=[0.1, 85, 96]), "size", ["score"])
    assert figure.axes[0].get_yscale() == "linear"


def test_init_makes_a_short_starter_for_ones_own_data(unpaired, random, monkeypatch):
    for name, shift in (("my: a.csv", 0), ("b #1.csv", 2)):
        pd.DataFrame(random.normal(shift, size=(100, 2)), columns=["x", "y"]).to_csv(
            name, index=False
        )
    assert "both SOURCE and TARGET" in unpaired("init", "mine", "b #1.csv", status=2).stderr
    unpaired("init", "mine", "my: a.csv", "b #1.csv")
    monkeypatch.chdir("mine")
    assert len(Path("params.yaml").read_text().splitlines()) < 25
    projects.run_here(
        "quick-dataset-mine", "quick-train-default", "quick-evaluate-default", "quick-tables-mine"
    )
    no_map, ours = pd.read_csv("results/quick/tables/mine.csv")["discrepancy"]
    assert ours < no_map / 5
