"""Train the autoencoder that turns a dataset's pictures into codes.

Reads   the dataset's training pictures
Writes  results/<scale>/networks/<dataset>/autoencoder/
Code    unpaired/pipeline/stages/pretrain.py
"""

from unpaired.pipeline import main

main()
