"""Gather the tables and the pictures into one page.

Reads   all of them
Writes  results/<scale>/report.html
Code    unpaired/pipeline/stages/report.py
"""

from unpaired.pipeline import main

main()
