"""Get the public files that a dataset is made from. No other stage needs the network for data.

Reads   the folder in UNPAIRED_DATA, or else the web
Writes  data/<scale>/downloads/<dataset>/
Code    unpaired/pipeline/stages/download.py
"""

from unpaired.pipeline import main

main()
