"""CelebA in the first paper."""
