"""The pipeline's front: the only part that knows of params.yaml, DVC and Snakemake.

The files in a project's folder call `main` and `Pipeline`, so these names do not change.
"""

from typing import Any

from unpaired.pipeline.warm import main as main


def __getattr__(name: str) -> Any:
    if name == "Bridge":
        raise SystemExit("This Snakefile is out of date. Run `python stages/run.py upgrade`.")
    if name != "Pipeline":
        raise AttributeError(name)
    from unpaired.pipeline.bridge import Pipeline  # A stage must not wait for the engines.

    return Pipeline
