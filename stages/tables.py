"""Average the scores of a table's experiments over their seeds.

Reads   their scores and times
Writes  results/<scale>/tables/<table>.csv, <table>.tex, <table>.seeds.csv
Code    unpaired/pipeline/stages/tables.py
"""

from unpaired.pipeline import main

main()
