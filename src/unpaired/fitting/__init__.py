"""The one way from inputs to a model, and from a model and inputs to its scores."""
