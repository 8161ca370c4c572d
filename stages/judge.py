"""Train the classifier that scores the translated digits or faces.

Reads   the dataset's training pictures and their labels
Writes  results/<scale>/networks/<dataset>/judge/
Code    unpaired/pipeline/stages/judge.py
"""

from unpaired.pipeline import main

main()
