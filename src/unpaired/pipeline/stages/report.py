"""Gather the tables and pictures of one scale into a single page."""

import hashlib
from pathlib import Path

import pandas as pd

from unpaired.core.files import digest
from unpaired.experiments.job import Job
from unpaired.pipeline import page


def run(job: Job) -> None:
    sections = [
        page.Section(name, pd.read_csv(job.inputs[f"table {name}"]), job.inputs[f"figures {name}"])
        for name in job.options["tables"]
    ]
    datasets = job.options["parameters"]["datasets"]
    hashes = {name: _folder_hash(job.inputs[f"dataset {name}"]) for name in datasets}
    html = page.render(job.scale, sections, job.options["parameters"], hashes)
    job.outputs["report"].write_text(html, encoding="utf-8")


def _folder_hash(folder: Path) -> str:
    """The SHA-256 of the files' SHA-256 digests, in the order of their names."""
    digests = [digest(path) for path in sorted(folder.rglob("*")) if path.is_file()]
    return hashlib.sha256("".join(digests).encode()).hexdigest()
