"""Fit an experiment's maps: one for each part of the dataset, swept value and seed.

Reads   the dataset's training rows or codes
Writes  results/<scale>/models/<experiment>/, curves/<experiment>.csv, times/<experiment>.json
Code    unpaired/pipeline/stages/train.py
"""

from unpaired.pipeline import main

main()
