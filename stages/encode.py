"""Turn a dataset's pictures into codes.

Reads   the dataset and its autoencoder
Writes  data/<scale>/codes/<dataset>/
Code    unpaired/pipeline/stages/encode.py
"""

from unpaired.pipeline import main

main()
