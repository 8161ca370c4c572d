"""Draw the pictures that go with a table.

Reads   its experiments' scores, times and curves
Writes  results/<scale>/figures/<table>/
Code    unpaired/pipeline/stages/figures.py
"""

from unpaired.pipeline import main

main()
