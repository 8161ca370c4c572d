"""Whether two sets of principal components come from one PCA."""

from typing import Any

import numpy as np

from unpaired.formats.arrays import blocks

TESTED_COMPONENTS = 10


def differ(fitted: dict[str, float], own: dict[str, float]) -> bool:
    """Whether some genes' `fitted` loadings are not among an input's `own`. Either may be empty."""
    pairs = np.array([(fitted[gene], own[gene]) for gene in fitted if gene in own])
    alike = len(pairs) and np.allclose(pairs[:, 0], pairs[:, 1], rtol=1e-3)
    return bool(fitted and own and not alike)


def are_separate(first: Any, second: Any) -> bool:
    """Whether each of two (n, d) matrices is the result of a PCA of just its own rows.

    Only then are they centred and uncorrelated far more exactly than chance would have it.
    """
    variances = []
    for components in (first, second):
        count, moments = components.shape[0], np.zeros(())
        for group in blocks.groups(*components.shape):
            leading = blocks.read(components, group)[:, :TESTED_COMPONENTS]
            rows = np.column_stack([np.ones(len(group)), leading])
            moments = moments + rows.T @ rows / count
        variances.append(squares := moments.diagonal())
        chance = np.sqrt(np.outer(squares, squares) / count)
        if len(squares) < 3 or not (np.abs(moments - np.diag(squares)) < 0.05 * chance).all():
            return False
    return not np.allclose(variances[0], variances[1], rtol=1e-4, atol=0)
