"""The reference pages say what the code does. `mkdocs build` checks the links."""

import inspect
import re
import shlex

import pytest
from click.testing import CliRunner
from manual import DOCS, ROOT
from ruamel.yaml import YAML

import unpaired as library
from unpaired import maps
from unpaired.autoencoder.model import AutoencoderSettings
from unpaired.cli import main
from unpaired.commands.evaluate import LABELS
from unpaired.estimator import Keywords
from unpaired.experiments.judge import JudgeSettings
from unpaired.fitting.options import DataSettings
from unpaired.formats import Reading
from unpaired.pipeline import schema

PAGES = {path.stem: path.read_text() for path in [ROOT / "README.md", *DOCS.glob("*.md")]}


def section(page, heading):
    return PAGES[page].split(f"# {heading}\n")[1].split("\n#")[0]


def named(text):
    """Every word that stands in backticks."""
    return set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", text))))


def value(text):
    return None if text == "None" else YAML(typ="safe").load(text)


def defaults_in(text):
    return {key: value(default) for key, default in re.findall(r"`(\w+)` \((.*?)\)", text)}


@pytest.mark.parametrize("name", main.commands)
def test_each_command_is_shown_with_its_help(name):
    printed = CliRunner().invoke(main, [name, "--help"], prog_name="unpaired").output
    shown = section("command", f"`{name}`").split("```")[1].removeprefix("text")
    assert shown.split() == printed.split("-h, --help")[0].replace("Options:", "").split()


def test_every_command_in_the_manual_has_the_flags_that_it_is_given():
    lines = re.findall(r"^(?:\./run )?unpaired (\w+ .*)", "\n".join(PAGES.values()), re.M)
    assert len(lines) > 20
    for line in lines:
        name, *words = shlex.split(line.split("&&")[0], comments=True)
        flags = {flag for option in main.commands[name].params for flag in option.opts}
        assert {word for word in words if word.startswith("-")} <= flags, line


def test_every_name_option_and_score_is_documented():
    functions = library.fit, library.evaluate, library.load, library.Adapter
    arguments = {name for function in functions for name in inspect.signature(function).parameters}
    assert {*library.__all__, *Keywords.model_fields, *arguments} - named(PAGES["api"]) <= {
        "reading"  # The name of `evaluate`'s **options.
    }
    assert set(maps.method_names()) <= named(PAGES["choosing"])
    assert set(Reading.model_fields) <= named(section("tables", "Options"))
    assert {*DataSettings.model_fields, *LABELS} <= named(PAGES["command"])


def test_every_key_of_the_parameters_is_documented_in_its_place():
    def keys(kind, base=schema.Dataset):
        return set(kind.model_fields) - set(base.model_fields)

    def rows(heading):
        lines = section("params", heading).splitlines()
        return dict(line[2:].split(" | ") for line in lines if line.startswith("| `"))

    assert named(" ".join(rows("Top level"))) == set(schema.Top.model_fields)
    assert named(" ".join(rows("Experiments"))) == keys(schema.Experiment, schema.Entry)
    assert named(" ".join(rows("Datasets"))) == keys(schema.Dataset, schema.Entry)
    assert named(" ".join(rows("`files`"))) == keys(schema.Files)
    for name in schema.KINDS.keys() - {"files"}:
        assert keys(schema.KINDS[name]) <= named(rows("The papers' datasets")[f"`{name}`"])
    assert {*schema.Entry.model_fields, *JudgeSettings.model_fields} <= named(PAGES["params"])
    assert keys(schema.Made, schema.Files) <= named(section("adding-a-method", "A dataset"))


def test_the_settings_have_their_documented_defaults():
    lines = section("api", "Settings").splitlines()
    head, *rows = [[c.strip() for c in x.split("|")[1:-1]] for x in lines if x.startswith("| ")]
    methods = [name.strip("`") for name in head[1:-1]]
    documented, method = {name: {} for name in methods}, None
    for first, *cells in rows:
        if len(cells) == len(head) - 1:
            for name, cell in zip(methods, cells):
                documented[name] |= {first.strip("`"): value(cell)} if cell else {}
        elif first != "Method":
            method = first.strip("`") or method
            documented.setdefault(method, {}).update(defaults_in(cells[0]))
    documented["barycentric"] |= {"standardise": False, "components": None}
    assert len(documented) == 6
    for name, settings in documented.items():
        real = maps.method(name).settings_class().model_dump(mode="json")
        assert settings == {k: v for k, v in real.items() if k not in ("cost", "p", "weights")}
    assert defaults_in(section("api", "Autoencoder")) == AutoencoderSettings().model_dump()


def test_the_readme_quotes_only_figures_that_the_pages_it_links_to_give():
    jobs = re.split(r"\n##+ ", PAGES["README"].split("## What it can do")[1].split("\n## ")[0])[1:]
    assert jobs
    for job in jobs:
        pages = " ".join(PAGES[name] for name in re.findall(r"docs/([\w-]+)\.md", job))
        given = [float(figure) for figure in re.findall(r"\d+\.\d+", pages)]
        for figure in re.findall(r"\d+\.\d+", job):
            digits = len(figure.split(".")[1])
            assert float(figure) in [round(number, digits) for number in given], figure
