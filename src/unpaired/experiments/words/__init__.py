"""Word translation in the slides, and token tables."""
