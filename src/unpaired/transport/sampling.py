"""Bounded samples of rows, for work whose cost must not grow with the input."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

# The most rows of a side. The thresholds of the checks were measured at these sizes.
SMALL_SAMPLE, SAMPLE, LARGE_SAMPLE = 1000, 2000, 5000
PAIRWISE_SAMPLE = 1500  # Where every pair of rows is compared.
COORDINATES_SAMPLE, ALIGNMENT_SAMPLE = 4000, 20_000
SAMPLE_NUMBERS = 2**22

Rows = TypeVar("Rows", Tensor, np.ndarray)


def row_limit(most: int, width: int, numbers: int = SAMPLE_NUMBERS) -> int:
    """`most`, or fewer if rows of this `width` would hold more than so many `numbers`."""
    return min(most, numbers // width)


def strided(rows: Rows, most: int = SAMPLE) -> Rows:
    """A view of up to `most` of the rows, at even intervals."""
    return rows[:: len(rows) // most + 1]


def generator(seed: int = 0) -> torch.Generator:
    """A random stream of its own on the CPU, so that the result is the same on any device."""
    return torch.Generator().manual_seed(seed)


def sample_rows(count: int, random: torch.Generator, most: int = PAIRWISE_SAMPLE) -> Tensor:
    """Up to `most` of the row numbers below `count`, in random order."""
    return torch.randperm(count, generator=random)[:most]


def subsample(sides: Iterable[Tensor], most: int = PAIRWISE_SAMPLE, seed: int = 0) -> list[Tensor]:
    """Up to `most` rows of each side, in random order."""
    random = generator(seed)
    return [rows[sample_rows(len(rows), random, most)] for rows in sides]


def pooled(domains: Sequence[Tensor], most: int, but: int | None = None) -> Tensor:
    """Up to about `most` leading rows, equally many of each domain `but` one."""
    kept = [rows for number, rows in enumerate(domains) if number != but]
    return torch.cat([rows[: -(-most // len(kept))] for rows in kept])
