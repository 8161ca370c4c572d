"""The stage `plan`, which checks params.yaml, and some commands: see `python stages/run.py --help`.

The other stages, in order: download, dataset, pretrain, judge, encode, train, evaluate, tables,
figures, report.
"""

from unpaired.pipeline import main

main()
