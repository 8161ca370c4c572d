"""The one loop that all fitting goes through, and its checkpoints."""
