"""Run one stage of dvc.yaml by its name. The work is in the package, under unpaired.pipeline."""

from unpaired.pipeline import main

main()
