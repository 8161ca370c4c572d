"""Held-out photographs before and after."""

from unpaired.experiments.own.figures import draw

__all__ = ["draw"]
