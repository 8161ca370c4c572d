"""A map with its coders and what it knows of its inputs: what is saved, loaded and applied."""
