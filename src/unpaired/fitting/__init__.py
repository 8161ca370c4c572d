"""The one way from inputs to a model, and from a model to its scores. Start at `solve.py`."""
