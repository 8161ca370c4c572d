"""The reference pages leave nothing out. `mkdocs build` checks links and generated parts."""

import inspect
import re
import shlex

from manual import DOCS, ROOT

import unpaired as library
from unpaired import maps
from unpaired.cli import main
from unpaired.commands.evaluate import LABELS
from unpaired.estimator import Keywords
from unpaired.fitting.options import DataSettings
from unpaired.report import glossary

PAGES = {path.stem: path.read_text() for path in [ROOT / "README.md", *DOCS.glob("*.md")]}
LINK = re.compile(r"\[([^]]*)\]\(docs/([\w-]+)\.md#([\w-]+)\)")
NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
FIGURE = re.compile(r"\d+(?:,\d{3})+|\d+\.\d+|\d+(?=%)")


def named(text):
    """Every word that stands in backticks."""
    return set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", text))))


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
    assert set(DataSettings.model_fields) <= named(PAGES["command"])
    assert all(glossary.score(name).meaning for name in LABELS)


def linked_section(page, anchor):
    """The text under the heading that a link leads to, with its subsections."""
    text = re.sub(r"```.*?```", "", PAGES[page], flags=re.S)
    for heading in re.finditer(r"^(#+) (.*)", text, re.M):
        if re.sub(r"[^\w -]", "", heading[2].lower()).replace(" ", "-") == anchor:
            return re.split(rf"\n#{{1,{len(heading[1])}}} ", text[heading.end() :])[0]
    raise AssertionError(f"docs/{page}.md has no heading {anchor}")


def unsupported(readme):
    """The figures that are in no section that their own link, or else their paragraph, leads to."""
    for paragraph in re.sub(r"```.*?```", "", readme, flags=re.S).split("\n\n"):
        links = LINK.findall(paragraph)
        claims = [(text, [place]) for text, *place in links]
        for text, places in [*claims, (LINK.sub("", paragraph), [place for _, *place in links])]:
            sections = " ".join(linked_section(*place) for place in places)
            given = [float(number.replace(",", "")) for number in NUMBER.findall(sections)]
            for figure in FIGURE.findall(text):
                digits = len(figure.partition(".")[2])
                if float(figure.replace(",", "")) not in [round(x, digits) for x in given]:
                    yield figure


def test_the_readme_quotes_each_figure_from_the_section_that_it_links_to():
    jobs = PAGES["README"].split("\n## ", 1)[1].split("\n## Limits")[0]
    assert len(FIGURE.findall(jobs)) > 5
    assert not list(unsupported(jobs))


def test_a_figure_from_elsewhere_on_the_page_is_caught(monkeypatch):
    monkeypatch.setitem(PAGES, "p", "# Page\n## Cells\n90.44\n### More\n5,187\n## Words\n79.7\n")
    right = "[90.4%](docs/p.md#cells) of 5,187, and [79.7](docs/p.md#words)"
    assert not list(unsupported(right))
    assert list(unsupported(right.replace("90.4", "79.7"))) == ["79.7"]
    assert list(unsupported("[90.4%](docs/p.md#cells), against 79.7")) == ["79.7"]
    assert list(unsupported("[90.4%](docs/p.md)")) == ["90.4"]
