"""The experiments that the pipeline runs, a folder for each family of datasets.

A family has `training.fit`, `scores.score`, and its datasets' `prepare` and perhaps `download`.
"""
