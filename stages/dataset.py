"""Split a dataset into a source and a target to fit on, and a part to test on.

Reads   its download, or your own files
Writes  data/<scale>/datasets/<dataset>/
Code    unpaired/pipeline/stages/dataset.py
"""

from unpaired.pipeline import main

main()
