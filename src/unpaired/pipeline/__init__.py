"""The pipeline's front: the only part that knows of params.yaml, DVC and Snakemake.

The files in a project's folder call `main` and `Stages`, so these names do not change.
"""

from typing import Any

from unpaired.pipeline.worker import main as main


def __getattr__(name: str) -> Any:
    if name in ("Bridge", "Pipeline"):
        raise SystemExit("This Snakefile is out of date. Run `python stages/run.py upgrade`.")
    if name != "Stages":
        raise AttributeError(name)
    from unpaired.pipeline.bridge import Stages  # A stage must not wait for the engines.

    return Stages
