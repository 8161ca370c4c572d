"""The report: one HTML file that needs no other."""

import base64
import json
import platform
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from unpaired.experiments import tables
from unpaired.experiments.papers import PUBLISHED
from unpaired.report.gallery import INDEX

PACKAGES = (
    "unpaired",
    "torch",
    "numpy",
    "scipy",
    "pot",
    "scikit-learn",
    "gensim",
    "dvc",
    "snakemake",
)


@dataclass(frozen=True)
class Section:
    name: str
    table: Path
    seeds: Path
    gallery: Path


def render(
    scale: str, sections: list[Section], parameters: dict[str, Any], hashes: dict[str, str]
) -> str:
    template = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    return (
        jinja2.Environment(autoescape=True)
        .from_string(template)
        .render(
            scale=scale,
            sections=[_content(section) for section in sections],
            parameters=json.dumps(parameters, indent=2, ensure_ascii=False),
            hashes=hashes,
            versions={"python": platform.python_version()}
            | {name: version(name) for name in PACKAGES},
        )
    )


def _content(section: Section) -> dict[str, Any]:
    figures = json.loads((section.gallery / INDEX).read_text())
    for figure in figures:
        files = (section.gallery / name for name in figure["frames"])
        figure["frames"] = [base64.b64encode(file.read_bytes()).decode() for file in files]
    table, long = (
        pd.read_csv(path, keep_default_na=False, na_values={"value": [""]})
        for path in (section.table, section.seeds)
    )
    full = tables.averaged(long).drop(columns=["data", "scale"])
    return {
        "name": section.name,
        "data": table["data"].unique(),
        "table": tables.readable(full[[name for name in full if _stem(name) in table]]),
        "full": tables.readable(full),
        "published": PUBLISHED.get(section.name),
        "figures": figures,
    }


def _stem(column: str) -> str:
    return column.removesuffix("_low").removesuffix("_high")
