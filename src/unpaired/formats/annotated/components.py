"""Whether two sets of principal components come from one PCA."""

from collections.abc import Mapping, Sequence

import numpy as np

from unpaired.formats.arrays.held import Held

KEPT_GENES = 50
TESTED_COMPONENTS = 10
BLOCK_ROWS = 50_000


def loadings_key(part: str, varm: Sequence[str]) -> str | None:
    """The key of `varm` that holds the loadings of `obsm[part]`, as scanpy and others name it."""
    bare = part.lower().removeprefix("x_")
    names = {part.lower(), bare, f"{bare}_loadings", "pcs" if bare == "pca" else bare}
    return next((key for key in varm if key.lower() in names), None)


def summary(loadings: Mapping[str, float]) -> dict[str, float]:
    """The genes that weigh most, which are enough to know a PCA again."""
    return dict(sorted(loadings.items(), key=lambda item: -abs(item[1]))[:KEPT_GENES])


def differ(kept: Mapping[str, float], loadings: Mapping[str, float]) -> bool:
    """Whether a `summary` was made of other loadings than these. Both may be empty."""
    pairs = np.array([(kept[gene], loadings[gene]) for gene in kept if gene in loadings])
    alike = len(pairs) and np.allclose(pairs[:, 0], pairs[:, 1], rtol=1e-3)
    return bool(kept and loadings and not alike)


def own_variances(components: Held) -> np.ndarray | None:
    """The leading variances, if a PCA of just these rows made the (n, d) `components`.

    Only then are they centred and uncorrelated far more exactly than chance would have it.
    """
    count, moments = components.shape[0], np.zeros(())
    for block in components.read(np.array_split(np.arange(count), 1 + count // BLOCK_ROWS)):
        rows = np.column_stack([np.ones(len(block)), block[:, :TESTED_COMPONENTS]])
        moments = moments + rows.T @ rows / count
    squares = moments.diagonal()
    chance = np.sqrt(np.outer(squares, squares) / count)
    exact = (np.abs(moments - np.diag(squares)) < 0.05 * chance).all()
    return squares[1:] if exact and len(squares) > 2 else None
