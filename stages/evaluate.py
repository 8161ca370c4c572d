"""Score an experiment's maps on the held-out data.

Reads   the models, the dataset and any judge
Writes  results/<scale>/scores/<experiment>/, metrics/<experiment>.json
Code    unpaired/pipeline/stages/evaluate.py
"""

from unpaired.pipeline import main

main()
