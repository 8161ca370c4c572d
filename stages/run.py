"""The stage `plan`, which checks params.yaml, and some commands: see `python stages/run.py --help`.

The other stages, in order: download, dataset, pretrain, judge, encode, train, evaluate, tables,
figures, report. Each script's `run` does the work, and `main` calls it so that an interruption or
an edit cannot spoil a result. In a folder made by `unpaired init`, they are links to the package's.
"""

from unpaired.pipeline import main

main()
