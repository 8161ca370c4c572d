"""Conditions whose effect must survive a map, such as a diagnosis or an age: `--keep`."""

from collections.abc import Sequence

import numpy as np
import torch

from unpaired.core.errors import InputError
from unpaired.core.limits import MOST_CLASSES
from unpaired.fitting.data import Side
from unpaired.formats.columns import EMPTY, NUMBER, Column, shared_values

FEWEST_AMOUNTS = 6  # A column with fewer different numbers holds classes.
LEAST_WITHIN = 0.01  # Of a condition's variance, that must lie within the domains.


def even_out(sides: Sequence[Side]) -> None:
    """Change the sides' codes to what they would be if every side had all the sides' conditions.

    Each condition's linear effect is estimated within the domains, where no difference between
    them can pass for it. A map between the changed rows then leaves that effect alone, and needs
    no condition when it is applied.
    """
    if not (names := list(sides[0].conditions)):
        return
    coded = [_coded(name, sides) for name in names]
    design = np.hstack([columns[positions] for columns, positions in coded])
    ends = np.cumsum([len(side) for side in sides])[:-1]
    within = [own - own.mean(0) for own in np.split(design, ends)]
    scatter, total = sum(own.T @ own for own in within), np.cov(design.T, ddof=0) * len(design)
    root = np.linalg.pinv(np.atleast_2d(total), hermitian=True)
    varied = np.sort(np.linalg.eigvals(root @ scatter).real)[-np.linalg.matrix_rank(root) :]
    if varied[0] < LEAST_WITHIN:
        raise InputError(
            f"--keep: {' or '.join(map(repr, names))} hardly varies within any domain, so its "
            "effect cannot be told from the domains' own. Fit each condition by itself, or add "
            "a domain that holds several."
        )
    cross = sum(
        torch.from_numpy(own.T).to(s.codes) @ (s.codes - s.codes.mean(0))
        for own, s in zip(within, sides)
    )
    effects = torch.from_numpy(np.linalg.pinv(scatter, hermitian=True)).to(cross) @ cross
    wanted = np.hstack([columns[_like_all(positions, ends)] for columns, positions in coded])
    for side, change in zip(sides, np.split(wanted - design, ends)):
        side.codes = side.codes + torch.from_numpy(change).to(effects) @ effects


def _coded(name: str, sides: Sequence[Side]) -> tuple[np.ndarray, np.ndarray]:
    """The regressors for each value of a condition, in their order, and each row's value."""
    columns: list[Column] = [side.conditions[name] for side in sides]
    for side, column in zip(sides, columns):
        if len(empty := side.sample.taken[column.codes == EMPTY]):
            raise InputError(
                f"--keep: {side.input.name}, row {empty.min()} (from 0): column {name!r} is empty. "
                "Fill it, or drop the row."
            )
    values = sorted(shared_values(columns))
    if len(values) >= FEWEST_AMOUNTS and all(map(NUMBER.fullmatch, values)):
        values.sort(key=float)
        amounts = np.array([float(value) for value in values])
        regressors = ((amounts - amounts.mean()) / amounts.std())[:, None]
    elif 2 <= len(values) <= MOST_CLASSES:
        regressors = np.eye(len(values))[:, 1:]
    else:
        raise InputError(
            f"--keep: column {name!r} has {len(values)} different values. It needs numbers that "
            f"differ, or 2 to {MOST_CLASSES} classes."
        )
    return regressors, np.concatenate([column.positions_in(values) for column in columns])


def _like_all(positions: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """For each row, the value that has the rank among all the rows that it has in its domain."""
    everyone, random, found = np.sort(positions), np.random.default_rng(0), []
    for own in np.split(positions, ends):
        ranks = np.lexsort((random.random(len(own)), own)).argsort()
        found.append(everyone[((ranks + 0.5) / len(own) * len(everyone)).astype(int)])
    return np.concatenate(found)
