"""Runs on this family's datasets need nothing of their own."""

from unpaired.experiments.training import fit

__all__ = ["fit"]
