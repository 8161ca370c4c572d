"""Gather the tables and pictures of one scale into a single page."""

import hashlib
from pathlib import Path

from unpaired.core.files import digest
from unpaired.experiments.job import Job, files_under
from unpaired.pipeline import page


def run(job: Job) -> None:
    sections = [
        page.Section(
            name, *(job.inputs[f"{role} {name}"] for role in ("table", "seeds", "figures"))
        )
        for name in job.options["tables"]
    ]
    datasets = job.options["parameters"]["datasets"]
    hashes = {name: _folder_hash(job.inputs[f"dataset {name}"]) for name in datasets}
    html = page.render(job.scale, sections, job.options["parameters"], hashes)
    job.outputs["report"].write_text(html, encoding="utf-8")


def _folder_hash(folder: Path) -> str:
    """The SHA-256 of the files' SHA-256 digests, in the order of their names."""
    digests = [digest(path) for path in files_under(folder)]
    return hashlib.sha256("".join(digests).encode()).hexdigest()
