"""One graph under Snakemake and DVC, end to end. Each step builds on the last."""

import re
import shutil
from pathlib import Path

import pandas as pd
import projects
from projects import MODEL, edit, sh, stale

SNAKEMAKE, NOTHING = "snakemake --cores 2", "Nothing to be done"


def ran(output):
    return re.findall(r"Running stage '([\w-]+)'", output)


def test_two_engines_one_graph(tmp_path_factory, monkeypatch):
    projects.make()
    sh(SNAKEMAKE)
    assert not stale() and not ran(sh("dvc repro"))
    assert "l2_uvp" in sh("dvc metrics show")
    sh("dvc plots show")
    assert "curves/mine.csv" in Path("dvc_plots/index.html").read_text()
    assert "dvc exp run -S" in sh(f"{SNAKEMAKE} --config scale=paper", ok=False)
    assert "dvc repro --force" in sh(f"{SNAKEMAKE} -R train", ok=False)

    sh("git add -A")
    sh("git commit -m results")
    reran = ran(sh("dvc exp run -S experiments.mine.settings.steps=25"))
    assert "quick-train-mine" in reran and not [
        name for name in reran if "line" in name or "dataset" in name
    ]
    assert NOTHING in sh(SNAKEMAKE)

    # Another scale, with an experiment less, loses nothing of the first.
    model = MODEL.read_bytes()
    edit("params.yaml", "scale: quick", "scale: standard")
    edit("params.yaml", "method: flow", "method: flow, only: [quick]")
    assert "Run the same command again" in sh("dvc repro", ok=False)
    sh("dvc repro")
    sh("dvc checkout")
    assert pd.read_csv("results/standard/tables/plane.csv")["method"].tolist() == ["linear"]
    assert MODEL.read_bytes() == model

    # A clone pulls both scales, and recomputes neither.
    sh(f"dvc remote add --default shelf {tmp_path_factory.mktemp('remote')}")
    sh("git add -A")
    sh("git commit -m standard")
    sh("dvc push")
    clone = tmp_path_factory.mktemp("clone")
    sh(f"git clone . {clone}")
    monkeypatch.chdir(clone)
    sh("python stages/run.py graph")
    sh("dvc pull")
    assert not stale() and NOTHING in sh(SNAKEMAKE)
    edit("params.yaml", "scale: standard", "scale: quick")
    assert NOTHING in sh(SNAKEMAKE) and MODEL.read_bytes() == model
    shutil.rmtree(MODEL.parent)
    assert "quick-train-mine" in sh(f"{SNAKEMAKE} --dry-run")
