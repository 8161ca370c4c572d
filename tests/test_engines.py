"""A researcher's week under Snakemake, and under DVC. Each step builds on the last."""

import io
import json
import re
import shutil
from pathlib import Path

import pandas as pd
import projects
import pytest
from projects import MODEL, edit, sh, stale

from unpaired.pipeline.project import Project

pytestmark = pytest.mark.slow

SNAKEMAKE, NOTHING = "snakemake --cores 2", "Nothing to be done"
LINE = "results/quick/models/line/all-seed=0.safetensors"
RULE = f"""
rule mine:
    input: "{MODEL}"
    output: "copied/model"
    shell: "cp {{input}} {{output}}"
"""


def ran(output):
    return re.findall(r"Running stage '([\w-]+)'", output)


def jobs(output):
    return set(re.findall(r"^(?:local)?rule ([\w-]+):", output, re.MULTILINE))


def files():
    scratch = {".git", ".snakemake", "tmp", "__pycache__"}
    paths = (path for path in Path().rglob("*") if not scratch & set(path.parts))
    return {path: path.read_bytes() for path in paths if path.is_file()}


def test_snakemakes_habits():
    projects.make()
    sh(f"dvc stage add --name size --deps {MODEL} --outs size.txt 'wc -c <{MODEL} >size.txt'")
    before = files()
    assert {"size", "quick-train-mine"} <= jobs(sh(f"{SNAKEMAKE} --dry-run"))
    assert "good condition" in sh("snakemake --lint")
    assert "quick-tables-plane" in sh("snakemake --dag")
    assert files() == before

    sh(f"{SNAKEMAKE} results/quick/tables/plane.csv")
    assert stale() == {"quick-figures-plane", "quick-report-all", "size"}
    assert jobs(sh(SNAKEMAKE)) == {"quick-figures-plane", "quick-report-all", "size", "all"}
    assert int(Path("size.txt").read_text()) == MODEL.stat().st_size
    assert not ran(sh("dvc repro"))
    sh("snakemake --report shown.html")
    assert "maps.png" in Path("shown.html").read_text()

    # A rule of the user's gets a fresh model, though its own output is newer than the stale one.
    Path("Snakefile").write_text(Path("Snakefile").read_text() + RULE)
    Path("copied").mkdir()
    old = Path(shutil.copy(MODEL, "copied/model")).read_bytes()
    edit("params.yaml", "steps: 20", "steps: 21")
    output = sh(f"{SNAKEMAKE} copied/model --forcerun {LINE}")
    assert jobs(output) == {"plan", "quick-train-mine", "quick-train-line", "mine"}
    assert Path("copied/model").read_bytes() == MODEL.read_bytes() != old
    assert "Fitting" in Path("logs/quick/train/line.log").read_text()

    assert "dvc exp run -S" in sh(f"{SNAKEMAKE} --config scale=paper", ok=False)
    sh(f"{SNAKEMAKE} --delete-all-output")
    assert not [path for path in files() if path.parts[0] in ("data", "results", "size.txt")]
    assert Path("src/unpaired/cli.py").exists()


def test_dvcs_habits(tmp_path_factory, monkeypatch):
    projects.make()
    Path("data/raw").mkdir(parents=True)
    Path("data/raw/notes.txt").write_text("mine")
    sh("dvc add data/raw/notes.txt")
    sh("dvc stage add -n loud -d data/raw/notes.txt -o loud.txt 'cp data/raw/notes.txt loud.txt'")
    Path("loud.txt").write_text("mine")
    projects.finish_quickly()
    assert "l2_uvp" in sh("dvc metrics show")
    sh("dvc plots show")
    assert "curves/mine.csv" in Path("dvc_plots/index.html").read_text()
    sh(f"dvc remote add --default shelf {tmp_path_factory.mktemp('remote')}")
    sh("git add -A")
    sh("git commit -m results")

    edit("params.yaml", "steps: 20", "steps: 21")
    status = json.loads(sh("dvc status --json 2>/dev/null"))
    assert set(status) == {"plan", "quick-train-mine"}
    assert "experiments.mine.settings" in str(status["quick-train-mine"])
    assert "experiments.mine.settings.steps" in sh("dvc params diff")
    edit("params.yaml", "steps: 21", "steps: 20")

    # Even a key that dvc.yaml does not list yet.
    added = "+experiments.line.settings.components=1"
    sh(f"dvc exp run --queue --name more -S {added} quick-evaluate-line")
    sh("dvc exp run --run-all")
    shown = pd.read_csv(io.StringIO(sh("dvc exp show --csv 2>/dev/null")), index_col="Experiment")
    errors = shown["results/quick/metrics/line.json:mean.l2_uvp"]
    assert errors["more"] > 2 * errors.iloc[0]

    # Another scale, with an experiment less, loses nothing of the first.
    model = MODEL.read_bytes()
    edit("params.yaml", "scale: quick", "scale: standard")
    edit("params.yaml", "method: flow", "method: flow, only: [quick]")
    assert "Run the same command again" in sh("dvc repro", ok=False)
    assert "standard-train-line" in ran(sh("dvc repro"))
    sh("dvc checkout")
    assert set(pd.read_csv("results/standard/tables/plane.csv")["experiment"]) == {"line"}
    assert MODEL.read_bytes() == model and NOTHING in sh(SNAKEMAKE)

    # A clone pulls both scales, and recomputes neither.
    sh("git add -A")
    sh("git commit -m standard")
    sh("dvc push")
    clone = tmp_path_factory.mktemp("clone")
    sh(f"git clone . {clone}")
    monkeypatch.chdir(clone)
    sh("dvc pull")
    assert NOTHING in sh(f"{SNAKEMAKE} --dry-run")
    sh("git clean -fX src stages/train.py")  # DVC has to do without the links that Snakemake made.
    assert ran(sh("dvc repro")) == ["plan"] and not stale()
    edit("params.yaml", "scale: standard", "scale: quick")
    assert jobs(sh(SNAKEMAKE)) == {"plan", "all"} and MODEL.read_bytes() == model
    assert "loud" in Path("dvc.yaml").read_text() and Path("loud.txt").read_text() == "mine"


# Notes the GPU that it was shown and when it held it, for as long as another job needs to start.
ON_A_GPU = """
import os, time
import torch

def cost(x, y, calls=[]):
    if not calls:
        calls.append(time.time())
        time.sleep(2)
        with open("held", "a") as file:
            print(os.environ["CUDA_VISIBLE_DEVICES"], calls[0], time.time(), file=file)
    return torch.cdist(x, y)
"""


def test_local_jobs_share_out_the_gpus_and_a_quiet_run_prints_a_line_for_each():
    entry = "{dataset: plane, method: flow, cost: 'held:cost', settings: {steps: 1}}"
    head = projects.PARAMS.partition("  line:")[0]
    projects.make(head + "".join(f"  {name}: {entry}\n" for name in "abc"))
    Path("held.py").write_text(ON_A_GPU)
    asked = sh(f"{SNAKEMAKE} --dry-run train --set-resources train:runtime=77")
    assert len(re.findall("runtime=77.*gpu=1|gpu=1.*runtime=77", asked)) == 3
    output = sh("env CUDA_VISIBLE_DEVICES=7,8 snakemake --cores 3 train --quiet all")
    assert re.findall(r"^\[(\d)/5\] [\w-]+$", output, re.MULTILINE)[-1] == "5"
    assert len(output.splitlines()) < 8
    held = pd.read_csv("held", sep=" ", names=["gpu", "start", "end"]).sort_values("start")
    assert sorted(held["gpu"][:2]) == [7, 8] and len(held) == 3
    edit("held.py", "time.sleep(2)", "raise ValueError('my mistake')")
    assert "my mistake" in sh("snakemake --cores 1 train --quiet all", ok=False)
    assert not (held["start"] < held.groupby("gpu")["end"].shift()).any()


def test_the_snakefile_declares_what_dvc_does():
    projects.make(Path(projects.__file__).parents[1].joinpath("params.yaml").read_text())
    edit("params.yaml", "scale: quick", "scale: standard")
    edit("params.yaml", "[digits,", "[tokens, photographs, digits,")
    summary = sh("snakemake --summary 2>/dev/null").splitlines()[1:]
    declared = {line.split("\t")[0] for line in summary if "\t" in line}
    wanted = {str(path) for job in Project().jobs.values() for path in job.outputs.values()}
    assert {p for p in declared if not p.endswith(".safetensors")} == {
        *wanted,
        "stages/digests.json",
    }
    edit("Snakefile", 'stage.reads(f"{DATA}/downloads")', "stage.reads()")
    assert "The rule dataset must read data/standard/downloads" in sh("snakemake -n", ok=False)


def test_stages_run_where_no_server_of_forks_can_start(tmp_path_factory):
    projects.make()
    (long := tmp_path_factory.mktemp("tmp") / ("long" * 30)).mkdir()
    sh(f"env TMPDIR={long} {SNAKEMAKE} dataset")
    assert Path("data/quick/datasets/plane/all/source.npy").exists()
