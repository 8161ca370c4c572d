"""Whether translated photographs keep their scenes, resemble the target, and gain no faults."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Comparison:
    """Pictures before and after."""
