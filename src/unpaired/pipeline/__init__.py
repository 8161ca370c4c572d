"""The pipeline's front: the only part that knows of params.yaml, DVC and Snakemake.

`main` and `Bridge` are what the files in a project's folder call, so their names do not change.
"""

from unpaired.pipeline.bridge import Bridge
from unpaired.pipeline.runner import main

__all__ = ["Bridge", "main"]
