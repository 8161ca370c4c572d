"""Questions about a fitted map, each with a figure, a threshold, an answer and a sentence."""
