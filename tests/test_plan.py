"""Validation of params.yaml, and which stages an edit reaches."""

import ast
import re
import shutil
from pathlib import Path

import pytest
import yaml
from ruamel.yaml import YAML

from unpaired import InputError
from unpaired.pipeline import project
from unpaired.pipeline.graph import Graph
from unpaired.pipeline.project import Project

ROOT = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def shipped(folder):
    shutil.copy(ROOT / "params.yaml", folder)
    Path(".git").mkdir()


def edit(old, new, path="params.yaml"):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new, 1))


def orders():
    return Project().digests()


def changed(before):
    return {name for name, digest in orders().items() if digest != before.get(name)}


def test_the_shipped_parameters_inherit_only_from_their_own_entry():
    tokens = yaml.scan(Path("params.yaml").read_text())
    assert not [token for token in tokens if isinstance(token, yaml.AnchorToken)]


def test_the_committed_graph_is_that_of_the_committed_parameters():
    shutil.copy(ROOT / "dvc.yaml", ".")
    Path("src/unpaired").mkdir(parents=True)
    assert Graph(Project()).is_current()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("scale: quick", "scale: huge", "scale: Input should be 'quick', 'standard' or 'paper'"),
        ("seed: 0", "sead: 0", "sead: unknown key 'sead'. Did you mean 'seed'"),
        ("[digits,", "[digit,", "groups: unknown group 'digit'"),
        ("per_class: 5000", "per_clas: 5000", "datasets.digit_swap.per_clas: unknown key"),
        ("{width: 8,", "{width: -8,", "datasets.digit_swap.autoencoder.width"),
        (
            "method: cyclegan",
            "method: gan",
            "experiments.digits_cyclegan.method: .*Allowed: .*cyclegan",
        ),
        (
            "cost: probe",
            "cost: prob",
            "experiments.digits_flow_position.cost: .*Allowed: euclidean",
        ),
        ("cost: shift_invariant", "cost: nowhere:f", "digits_matching_shift.cost: cannot import"),
        ("method: linear", "method: linear, probe: position", "known_linear.probe: .*digit swap"),
        (
            "field: blocks",
            "field: block",
            "experiments.digits_flow_as_published.settings.field: .*'smooth' or 'blocks'",
        ),
        ("dataset: gaussian_gain", "dataset: gain", "experiments.gain_cyclegan.dataset: unknown"),
        ("  gain_flow:", "  $(touch x):", r"experiments.\$\(touch x\).*pattern"),
        ("  gain_flow:", "  gain_cyclegan:", "duplicate key"),
        ("seed: 0", "seed: [0", "line"),
        ("device: auto", "device: gpu", "device: .*cuda"),
    ],
)
def test_a_mistake_gets_its_path_and_what_is_allowed(old, new, message):
    edit(old, new)
    with pytest.raises(InputError, match=re.compile(f"params.yaml: .*{message}", re.DOTALL)):
        Project().check()


@pytest.mark.parametrize(
    ("old", "new", "reached"),
    [
        ("lambda_end: 0.2", "lambda_end: 0.3", {"train-gain_flow"}),
        ("method: linear", "method: linear, timed: true", {"train-known_linear"}),
        ("judge: {steps: 200}", "judge: {steps: 9}", {"judge-digit_swap"}),
        ("method: linear", "method: linear, note: a line", {"tables-known_maps"}),
    ],
)
def test_a_parameter_reaches_only_its_stage_and_the_report(old, new, reached):
    before = orders()
    edit(old, new)
    edit("per_class: 2700", "per_class: 2000")  # These are of another scale.
    edit("steps: 1500}}", "steps: 9}}")
    assert changed(before) == {f"quick-{name}" for name in (*reached, "report-all")}


def test_a_module_reaches_only_the_stages_that_use_its_package(monkeypatch):
    copy = Path("package").absolute()
    shutil.copytree(project.PACKAGE, copy, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(project, "PACKAGE", copy)
    for module, reached in {
        "report/plots.py": "figures-.*",
        "experiments/figures.py": "figures-.*",
        "maps/icp.py": "(dataset|train|evaluate)-.*",
        "experiments/words/scores.py": "evaluate-words_.*",
        "experiments/words/wikipedia.py": "(dataset|train|evaluate)-word.*",
        "cli.py": "nothing",
    }.items():
        before = orders()
        with (copy / module).open("a") as file:
            file.write("# edited\n")
        assert changed(before) == {n for n in before if re.fullmatch(f"quick-{reached}", n)}, module


def imported_by(path):
    """The package's files that this one imports as it loads."""
    for node in ast.parse(path.read_bytes()).body:
        if isinstance(node, ast.ImportFrom) and node.module.startswith("unpaired."):
            base = project.PACKAGE.joinpath(*node.module.split(".")[1:])
            for name in (base, *(base / alias.name for alias in node.names)):
                yield from filter(Path.is_file, (Path(f"{name}.py"), name / "__init__.py"))


def test_every_stage_depends_on_all_the_code_that_it_imports():
    edit("scale: quick", "scale: standard")
    edit("[digits,", "[tokens, photographs, digits,")
    edit("\ndatasets:\n", "\ndatasets:\n  mine: {kind: files, source: a.csv, target: b.csv}\n")
    edit("\nexperiments:\n", "\nexperiments:\n  mine: {dataset: mine}\n")
    whole = Project()
    files = [*project.PACKAGE.rglob("*.py"), *ROOT.glob("stages/*.py")]
    front = project.PACKAGE / "pipeline/__init__.py"  # It only starts the script.
    imports = {path: set(imported_by(path)) - {front} for path in files}
    for job in {(job.rule, job.module): job for job in whole.jobs.values()}.values():
        waiting, run = [ROOT / f"stages/{job.rule}.py"], set()
        if job.module:
            waiting.append(project.PACKAGE / f"experiments/{job.module.replace('.', '/')}.py")
        while waiting:
            run.add(path := waiting.pop())
            waiting += imports[path] - run
        watched = {*whole.code(job), *(ROOT / path for path in project.scripts(job))}
        missed = {path for path in run - watched if len(path.read_bytes()) > 300}
        assert not missed, job.name  # Smaller files only hold a package's docstring.


def test_a_users_cost_reaches_only_its_experiments_even_through_an_import():
    Path("plan_cost.py").write_text("from plan_helper import cost\n")
    Path("plan_helper.py").write_text("def cost(x, y): return x @ y.T\n")
    edit("cost: shift_invariant", "cost: plan_cost:cost")
    before = orders()
    edit("x @", "-x @", "plan_helper.py")
    assert changed(before) == {"quick-train-digits_matching_shift"}
    Graph(Project()).write()
    assert "plan_helper.py" in YAML().load(Path("dvc.yaml"))["stages"]["plan"]["deps"]


def test_groups_and_scales_choose_the_stages():
    assert not any("download" in name or "celeba" in name for name in orders())
    edit("scale: quick", "scale: paper")
    assert (
        "paper-download-celeba_as_published" in orders()
        and "paper-train-tokens_procrustes" not in orders()
    )
    edit("[digits,", "[tokens,")
    assert "paper-train-tokens_procrustes" in orders() and "paper-train-digits_flow" not in orders()


def test_the_device_goes_to_the_stages_that_gain_from_one():
    edit("device: auto", "device: cuda:1")
    devices = {name.removeprefix("quick-"): job.device for name, job in Project().jobs.items()}
    for name in ("pretrain-digit_swap", "train-words_icp", "evaluate-digits_flow"):
        assert devices[name] == "cuda:1"
    for name in (
        "dataset-digit_swap",
        "train-words_supervised",
        "evaluate-gain_flow",
        "tables-digit_swap",
    ):
        assert devices[name] == "cpu"
