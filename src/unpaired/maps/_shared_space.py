"""Maps between domains that share their coordinates, and the costs that they take."""

import importlib
import inspect
import sys
import warnings
from abc import abstractmethod
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn

from unpaired.autoencoder.model import Autoencoder
from unpaired.core.errors import ConvergenceWarning, InputError
from unpaired.core.settings import Settings, unknown
from unpaired.maps._base import Map
from unpaired.maps._coders import Plain
from unpaired.training.loop import Run
from unpaired.transport import costs
from unpaired.transport.frames import Standardisation, enough_components

COST_NAMES = ("euclidean", "probe", *costs.IMAGE_FEATURES)


class SpaceSettings(Settings):
    standardise: bool = False
    components: PositiveInt | None = None


class CostSettings(SpaceSettings):
    cost: str = "euclidean"
    p: float = Field(2.0, ge=1)
    weights: list[NonNegativeFloat] | None = None


S = TypeVar("S", bound=SpaceSettings)
C = TypeVar("C", bound=CostSettings)


class SharedSpaceMap(Map[S]):
    """Works in a `Standardisation`. A method supplies its network, training and displacement."""

    has_path: ClassVar[bool] = True

    @property
    def frame(self) -> Standardisation:
        return self.parts["frame"]  # type: ignore[return-value]

    @property
    def network(self) -> Any:
        return self.parts["network"]

    @abstractmethod
    def _network(self, dimensions: int) -> nn.Module: ...

    @abstractmethod
    def _train(self, x: Tensor, y: Tensor, run: Run) -> None: ...

    @abstractmethod
    def _carry(self, points: Tensor, reverse: bool, time: float) -> Tensor:
        """Where the standardised `points` go."""

    def _build(self, columns: tuple[int, int]) -> None:
        self.parts["frame"] = Standardisation(columns[0], self.settings.components)
        self.parts["network"] = self._network(self.frame.dimensions)

    def _fit(self, x: Tensor, y: Tensor, run: Run) -> None:
        if x.shape[1] != y.shape[1]:
            raise InputError(
                f"{self.name} needs shared coordinates, but the source has {x.shape[1]} "
                f"dimensions and the target {y.shape[1]}. Use the method procrustes."
            )
        self.settings = self.settings.replace(components=self._components(x, y))
        self.parts["frame"] = Standardisation.fit(
            x, y, components=self.settings.components, each_column=self.settings.standardise
        )
        with run.seeded():
            self.parts["network"] = self._network(self.frame.dimensions).to(run.device)
        self._train(self.frame(x), self.frame(y), run)

    def _components(self, x: Tensor, y: Tensor) -> int | None:
        rows = min(len(x), len(y))
        if self.settings.components:
            return min(self.settings.components, x.shape[1], rows, 1000)
        return enough_components(rows, x.shape[1]) if isinstance(self.coders[0], Plain) else None

    def _move(self, rows: Tensor, reverse: bool, time: float) -> Tensor:
        points = self.frame(rows)
        return self.frame.displace(rows, self._carry(points, reverse, time) - points)

    def _report_inverse(self, converged: Tensor) -> None:
        if not converged.all():
            warnings.warn(
                f"the inverse did not converge for {int((~converged).sum())} of {len(converged)} "
                "rows, so their results are approximate.",
                ConvergenceWarning,
                stacklevel=2,
            )


class CostMap(SharedSpaceMap[C]):
    """A map that minimises a cost of the user's choice.

    Args:
        cost: a name, `module:function`, or a function from tensors of n sources and m targets
            to their (n, m) costs.
    """

    def __init__(self, *, cost: str | costs.CostFunction = "euclidean", **options: Any) -> None:
        self._function = cost if callable(cost) else None
        if callable(cost):
            cost = f"{getattr(cost, '__module__', '')}:{getattr(cost, '__name__', 'function')}"
        super().__init__(cost=cost, **options)

    def _cost(self, x: Tensor, y: Tensor) -> costs.Cost:
        """The cost between standardised points, such as `x` and `y`."""
        name, weights, (coder, _) = self.settings.cost, self.settings.weights, self.coders
        if name in ("euclidean", "probe"):
            if name == "probe" and weights is None:
                domain = torch.arange(len(x) + len(y)) >= len(x)
                weights = costs.probe_weights(torch.cat([x, y]), domain).tolist()
                self.settings = self.settings.replace(weights=weights)
            if weights is not None and len(weights) != x.shape[1]:
                raise InputError(f"weights: {len(weights)} given for {x.shape[1]} dimensions.")
            return costs.Norm(self.settings.p, None if weights is None else x.new_tensor(weights))

        def view(points: Tensor) -> Tensor:
            return coder.render(self.frame.restore(points))

        if name not in costs.IMAGE_FEATURES:
            return costs.UserCost(self._function or find_cost(name), view)
        if not isinstance(coder, Autoencoder):
            raise InputError(f"cost: {name} compares images, and these are not images.")
        return costs.FeatureDistance(lambda points: costs.IMAGE_FEATURES[name](view(points)))

    def _components(self, x: Tensor, y: Tensor) -> int | None:
        if self.settings.weights and not self.settings.components:
            return None  # The weights belong to the user's own columns.
        return super()._components(x, y)

    def _fit(self, x: Tensor, y: Tensor, run: Run) -> None:
        check_cost(self.settings.cost)
        super()._fit(x, y, run)

    def _identity(self) -> list[Any]:
        name = self.settings.cost
        if ":" not in name:
            return super()._identity()
        function = self._function or find_cost(name)
        try:
            code = inspect.getsource(inspect.getmodule(function))  # type: ignore[arg-type]
        except (OSError, TypeError):
            raise InputError("checkpoints need a cost that is defined in a file.") from None
        captured = [repr(cell.cell_contents) for cell in getattr(function, "__closure__", ()) or ()]
        return [*super()._identity(), code, captured]


def check_cost(name: str, path: str = "cost") -> None:
    if name not in COST_NAMES and ":" not in name:
        raise InputError(f"{path}: {unknown('cost', name, [*COST_NAMES, 'module:function'])}")


def find_cost(name: str, path: str = "cost") -> costs.CostFunction:
    """Import `module:function`, looking in the working folder too."""
    module, _, function = name.partition(":")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return getattr(importlib.import_module(module.removesuffix(".py")), function)
    except (ImportError, AttributeError, SyntaxError, ValueError, TypeError) as error:
        raise InputError(
            f"{path}: cannot import {name!r} ({error}). "
            "For a function f in ./my_cost.py, write my_cost:f."
        ) from None
