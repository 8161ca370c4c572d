"""The experiments that the pipeline runs, a folder for each family of datasets.

A family holds a module for each kind of dataset, with `prepare` and perhaps `download`, and
`training.fit`, `scores.score` and `figures.draw`.
"""
