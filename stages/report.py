"""Gather the tables and pictures of one scale into one HTML file that needs no other.

Reads   every table and figure, and the template report.html beside this script
Writes  results/<scale>/report.html
"""

import base64
import hashlib
import json
import platform
import re
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from unpaired.core.files import digest
from unpaired.experiments import tables
from unpaired.experiments.job import Job, files_under, read_json
from unpaired.experiments.papers import AS_PUBLISHED, PUBLISHED
from unpaired.pipeline import main

PACKAGES = "unpaired torch numpy scipy pot scikit-learn gensim dvc snakemake".split()


def run(job: Job) -> None:
    parameters = job.options["parameters"]
    template = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    html = jinja2.Template(template, autoescape=True).render(
        scale=job.scale,
        sections=[_section(job, name) for name in job.options["tables"]],
        parameters=json.dumps(parameters, indent=2, ensure_ascii=False),
        hashes={name: _hash(job.inputs[f"dataset {name}"]) for name in parameters["datasets"]},
        versions={"python": platform.python_version()} | {name: version(name) for name in PACKAGES},
    )
    job.outputs["report"].write_text(html, encoding="utf-8")


def _section(job: Job, name: str) -> dict[str, Any]:
    folder = job.inputs[f"figures {name}"]
    figures = read_json(folder / "captions.json")
    for figure in figures:
        files = (folder / frame for frame in figure["frames"])
        figure["frames"] = [base64.b64encode(file.read_bytes()).decode() for file in files]
    table, long = (
        pd.read_csv(job.inputs[f"{role} {name}"], keep_default_na=False, na_values={"value": [""]})
        for role in ("tables", "seeds")
    )
    full = tables.averaged(long).drop(columns=["data", "scale"])
    shown = [column for column in full if re.sub("_(low|high)$", "", column) in table]
    return {
        "name": name,
        "data": table["data"].unique(),
        "table": tables.readable(full[shown]),
        "full": tables.readable(full),
        "published": PUBLISHED.get(name.removesuffix(AS_PUBLISHED)),
        "figures": figures,
    }


def _hash(folder: Path) -> str:
    """The SHA-256 of the files' SHA-256 digests, in the order of their names."""
    return hashlib.sha256("".join(map(digest, files_under(folder))).encode()).hexdigest()


if __name__ == "__main__":
    main()
