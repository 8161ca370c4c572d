"""The digit swap of the first paper."""
