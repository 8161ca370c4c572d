"""Made-up domains whose optimal map is known."""
