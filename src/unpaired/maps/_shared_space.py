"""Maps between domains that share their coordinates, and the costs that they take."""

import warnings
from abc import abstractmethod
from dataclasses import replace
from typing import Annotated, Any, ClassVar, TypeVar

import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn

from unpaired.core.errors import ConvergenceWarning, InputError
from unpaired.core.settings import Settings
from unpaired.maps._base import Map
from unpaired.problem import Problem
from unpaired.training.loop import Run
from unpaired.transport import costs
from unpaired.transport.frames import Standardisation, enough_components


class SpaceSettings(Settings):
    standardise: bool = False
    """Scale each column by its own spread, for columns whose units are unrelated."""
    components: PositiveInt | None = None
    """Fit in this many principal components, and keep the remainder. None: by the data."""


class CostSettings(SpaceSettings):
    cost: str = "euclidean"
    """`euclidean`, `probe`, `shift_invariant`, `histogram`, or `module:function`."""
    p: Annotated[float, Field(ge=1)] = 2.0
    """The exponent of the cost Σ wᵢ |xᵢ − yᵢ|ᵖ."""
    weights: list[NonNegativeFloat] | None = None
    """Its weights wᵢ, one for each dimension. None: all ones."""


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

    def framed(self, problem: Problem) -> Problem:
        """The same problem, between standardised points."""
        view = problem.view or (lambda rows: rows)
        return replace(
            problem,
            source=self.frame(problem.source),
            target=self.frame(problem.target),
            view=lambda points: view(self.frame.restore(points)),
        )

    def cost(self, framed: Problem) -> costs.Cost:
        """What the map should keep low, between standardised points."""
        return costs.Norm()

    @abstractmethod
    def _network(self, dimensions: int) -> nn.Module: ...

    @abstractmethod
    def _train(self, problem: Problem, run: Run) -> None:
        """Fit the network to a problem between standardised points."""

    @abstractmethod
    def _carry(self, points: Tensor, reverse: bool, time: float) -> Tensor:
        """Where the standardised `points` go."""

    def _build(self, dimensions: tuple[int, int]) -> None:
        self.parts["frame"] = Standardisation(dimensions[0], self.settings.components)
        self.parts["network"] = self._network(self.frame.dimensions)

    def _fit(self, problem: Problem, run: Run) -> None:
        x, y = problem.domains
        if x.shape[1] != y.shape[1]:
            raise InputError(
                f"{self.name} needs shared coordinates, but the source has {x.shape[1]} "
                f"dimensions and the target {y.shape[1]}. Use the method procrustes."
            )
        self.settings = self.settings.replace(components=self._components(problem))
        self.parts["frame"] = Standardisation.fit(
            x, y, components=self.settings.components, each_column=self.settings.standardise
        )
        with run.seeded():
            self.parts["network"] = self._network(self.frame.dimensions).to(run.device)
        self._train(self.framed(problem), run)

    def _components(self, problem: Problem) -> int | None:
        count, dimensions = min(map(len, problem.domains)), problem.dimensions[0]
        if self.settings.components:
            return min(self.settings.components, dimensions, count, 1000)
        return None if problem.view else enough_components(count, dimensions)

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
    """A map that minimises a cost of the user's choice."""

    def cost(self, framed: Problem) -> costs.Cost:
        s, view = self.settings, framed.view
        assert view is not None
        if s.cost in ("euclidean", "probe"):
            weights = None if s.weights is None else framed.source.new_tensor(s.weights)
            return costs.Norm(s.p, weights)
        if s.cost not in costs.IMAGE_FEATURES:
            assert framed.cost is not None
            return costs.UserCost(framed.cost, view, s.cost)
        if not framed.pictures:
            raise InputError(f"cost: {s.cost} compares images, and these are not images.")
        return costs.FeatureDistance(lambda points: costs.IMAGE_FEATURES[s.cost](view(points)))

    def _resolve_cost(self, framed: Problem) -> costs.Cost:
        """`cost`, after working out the probe's weights."""
        (x, y), weights = framed.domains, self.settings.weights
        costs.check_name(self.settings.cost)
        if self.settings.cost == "probe" and weights is None:
            domain = torch.arange(len(x) + len(y)) >= len(x)
            weights = costs.probe_weights(torch.cat([x, y]), domain).tolist()
            self.settings = self.settings.replace(weights=weights)
        if weights is not None and len(weights) != x.shape[1]:
            raise InputError(f"weights: {len(weights)} given for {x.shape[1]} dimensions.")
        if weights is not None and not any(weights):
            cause = "the domains differ in every column, so the probe leaves none with any weight"
            raise InputError(
                f"cost: {cause if self.settings.cost == 'probe' else 'every weight is zero'}, and "
                "nothing would hold the map in place. Use the cost euclidean, or give weights."
            )
        return self.cost(framed)

    def _components(self, problem: Problem) -> int | None:
        if self.settings.weights and not self.settings.components:
            return None  # The weights belong to the user's own columns.
        return super()._components(problem)
