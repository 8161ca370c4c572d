"""The five methods as classes. Their settings are defined, with their meanings, in `maps`."""

from typing import Any, Self

from unpaired.estimator import Estimator, Keywords, takes
from unpaired.maps.cyclegan import CycleGANSettings
from unpaired.maps.flow import FlowSettings
from unpaired.maps.matching import MatchingSettings
from unpaired.maps.potential import PotentialSettings
from unpaired.maps.procrustes import ProcrustesSettings
from unpaired.transport.costs import CostFunction


class _CostKeywords(Keywords):
    cost: str | CostFunction = "euclidean"
    """A cost's name, `module:function`, or a function from (n, d) and (m, d) tensors to (n, m)."""


class _PotentialArguments(Keywords, PotentialSettings): ...


class _MatchingArguments(_CostKeywords, MatchingSettings): ...  # type: ignore[misc]


class _FlowArguments(_CostKeywords, FlowSettings): ...  # type: ignore[misc]


class _CycleGANArguments(Keywords, CycleGANSettings): ...


class _ProcrustesArguments(Keywords, ProcrustesSettings): ...


class Potential(Estimator):
    """The optimal map for the squared Euclidean cost, as the gradient of a convex function.

    The objective is to minimise E f(x) + E f*(y) over convex f. The map is ∇f, and its inverse
    ∇f*. `fit` takes shapes (n, d) and (m, d), and `transform` maps (k, d) to (k, d).

    Example:
        >>> import numpy as np
        >>> x, y = np.random.default_rng(0).normal(size=(2, 300, 2))
        >>> model = Potential(width=8, steps=50).fit(x, y + 5)
        >>> round(model.transform(x).mean())
        5
    """

    method_name = "potential"

    @takes(_PotentialArguments)
    def __init__(self, **arguments: Any) -> None:
        self._configure(arguments)


class Matching(Estimator):
    """Optimal-transport flow matching, under any cost.

    The objective is to minimise |vₖ(x + kΔt (y − x)) − (y − x)|² over pairs (x, y) that are drawn
    from optimal couplings. The map takes K Euler steps along v. `fit` takes shapes (n, d) and
    (m, d), and `transform` maps (k, d) to (k, d).

    Example:
        >>> import numpy as np
        >>> x, y = np.random.default_rng(0).normal(size=(2, 300, 2))
        >>> model = Matching(width=16, steps=200, couplings=1).fit(x, y + 6)
        >>> round(model.transform(x, time=0.5).mean())
        3
    """

    method_name = "matching"

    @takes(_MatchingArguments)
    def __init__(self, **arguments: Any) -> None:
        self._configure(arguments)


class Flow(Estimator):
    """The dynamic-transport flow of *Optimal Unsupervised Domain Translation*.

    The objective is to minimise λ Δt Σₖ |vₖ(φₖ)|ᵖ + D(φ_K(source), target), the transport cost
    plus a discrepancy, while λ falls. `fit` takes shapes (n, d) and (m, d), and `transform` maps
    (k, d) to (k, d).

    Example:
        >>> import numpy as np
        >>> x, y = np.random.default_rng(0).normal(size=(2, 300, 2))
        >>> model = Flow(width=16, layers=3, steps=150, discrepancy="mmd").fit(x, y + 5)
        >>> round(model.transform(x).mean())
        5
    """

    method_name = "flow"

    @takes(_FlowArguments)
    def __init__(self, **arguments: Any) -> None:
        self._configure(arguments)


class CycleGAN(Estimator):
    """CycleGAN on rows, the baseline of the flow. It has no transport cost, and no path.

    The objective is to minimise D(T(source), target) + D(S(target), source) plus `cycle` times
    the L1 error of both round trips, over two networks T and S. `fit` takes shapes (n, d) and
    (m, d), and `transform` maps (k, d) to (k, d).

    Example:
        >>> import numpy as np
        >>> x, y = np.random.default_rng(0).normal(size=(2, 300, 2))
        >>> CycleGAN(width=16, steps=20).fit(x, y + 5).transform(x).shape
        (300, 2)
    """

    method_name = "cyclegan"

    @takes(_CycleGANArguments)
    def __init__(self, **arguments: Any) -> None:
        self._configure(arguments)


class Procrustes(Estimator):
    """Wasserstein Procrustes: a rotation between two embedding spaces.

    The objective is to minimise |XQ − PY|² over orthogonal Q and permutations P. `fit` takes
    shapes (n, d) and (m, e), most frequent rows first, and `transform` maps (k, d) to (k, e) rows
    of unit length. After `fit`, `reliable` says whether the result can be trusted.

    Example:
        >>> import numpy as np
        >>> random = np.random.default_rng(0)
        >>> x = random.exponential(size=(400, 8)) - 1
        >>> y = x @ np.linalg.qr(random.normal(size=(8, 8))).Q
        >>> Procrustes().fit(x, random.permutation(y)).reliable
        True
    """

    method_name = "procrustes"

    @takes(_ProcrustesArguments)
    def __init__(self, **arguments: Any) -> None:
        self._configure(arguments)

    def fit(self, source: Any, target: Any, pairs: Any = None) -> Self:
        """Learn the rotation. `pairs` are known partners, as (k, 2) row numbers."""
        return self._fit(source, target, pairs, check=True)


CLASSES = {kind.method_name: kind for kind in (Potential, Matching, Flow, CycleGAN, Procrustes)}
