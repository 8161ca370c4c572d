"""A tiny project folder, and the engines run in it."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from unpaired.commands.init import init
from unpaired.pipeline import runner
from unpaired.pipeline.graph import Graph
from unpaired.pipeline.project import Project

PARAMS = """\
scale: quick
groups: [toy]
datasets:
  plane: {group: toy, kind: gaussians, rows: 200, standard: {rows: 300}}
experiments:
  line: {dataset: plane, method: linear}
  mine: {dataset: plane, method: flow, cost: "hooked:cost", settings: {steps: 20, width: 8}}
"""
ONE_EXPERIMENT = PARAMS.replace("  line: {dataset: plane, method: linear}\n", "")

# A cost that, on its tenth call, runs the code in the file `hook` once.
COST = """\
import itertools, os, pathlib, signal, time
import torch
from unpaired.training import loop

loop.CHECKPOINT_SECONDS, calls, hook = 0, itertools.count(1), pathlib.Path("hook")

def cost(x, y):
    if next(calls) == 10 and hook.exists():
        code = hook.read_text()
        hook.unlink()
        exec(code)
    return torch.cdist(x, y) ** 2
"""
MODEL = Path("results/quick/models/mine/all-seed=0.safetensors")


def make(params=PARAMS):
    """Turn the empty working folder into a project."""
    init(Path.cwd())
    Path("params.yaml").write_text(params)
    Path("hooked.py").write_text(COST)


def run_here(*names):
    """Run these stages, or all, in this process and with neither engine."""
    if not Path(".git").exists():
        Path(".git").mkdir()
    project = Project()
    Graph(project).write()
    runner.plan()
    for name in names or project.jobs:
        runner.run_stage(name)
    return project.jobs


def finish_quickly():
    """Run every stage in one process, and have DVC record the results."""
    code = "import sys; sys.path.append(sys.argv[1]); import projects; projects.run_here()"
    sh(f"python -c '{code}' '{Path(__file__).parent}'")
    sh("dvc commit --force")


def environment():
    names = {
        f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
    }
    inherited = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    return (
        inherited
        | names
        | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    )


def start(command):
    return subprocess.Popen(
        f"exec {command}",
        shell=True,
        env=environment(),
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )


def finish(process, ok=True):
    try:
        output = process.communicate(timeout=600)[0]
    finally:
        process.kill()
    assert (process.returncode == 0) == ok, output
    return output


def sh(command, ok=True):
    return finish(start(command), ok)


def stale():
    return set(json.loads(sh("dvc status --json 2>/dev/null")))


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


def wait_for(condition, process):
    deadline = time.monotonic() + 300
    while not condition():
        assert process.poll() is None, process.stdout.read()
        assert time.monotonic() < deadline
        time.sleep(0.1)
