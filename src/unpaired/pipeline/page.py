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
    table: pd.DataFrame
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
    return {
        "name": section.name,
        "data": section.table["data"].unique(),
        "table": _readable(section.table.drop(columns=["data", "scale"])),
        "published": PUBLISHED.get(section.name),
        "figures": figures,
    }


def _readable(table: pd.DataFrame) -> pd.DataFrame:
    """Each score as text, with its spread over seeds and its interval folded in."""

    def cell(row: pd.Series, name: str) -> str:
        if pd.isna(row[name]) or isinstance(row[name], str):
            return row[name] if isinstance(row[name], str) else ""
        spread, low, high = (row.get(f"{name}_{part}") for part in ("std", "low", "high"))
        text = f"{row[name]:.4g}" + (f" ± {spread:.2g}" if pd.notna(spread) else "")
        return text + (f" [{low:.1f}, {high:.1f}]" if pd.notna(low) else "")

    names = [name for name in table if not name.endswith(("_std", "_low", "_high"))]
    return pd.DataFrame([{name: cell(row, name) for name in names} for _, row in table.iterrows()])
