"""Maps between domains that share their coordinates, and the costs that they take."""

import warnings
from abc import abstractmethod
from dataclasses import replace
from typing import Annotated, Any, ClassVar, TypeVar

import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn

from unpaired.core.errors import ConvergenceWarning, InputError
from unpaired.core.limits import BOUNDED_ALIGNMENT
from unpaired.core.settings import Settings
from unpaired.maps import _groups
from unpaired.maps._base import Map
from unpaired.maps._exported import Affine, Network
from unpaired.problem import Problem
from unpaired.training.loop import Run
from unpaired.transport import costs
from unpaired.transport.normalisation import Standardisation, enough_components
from unpaired.transport.proportions import Shares
from unpaired.transport.sampling import generator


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
    """Works in a `Standardisation`. A method supplies its network, training and displacement.

    Attributes:
        by_column: whether it needs the rows' own columns, however many, and no components.
        keeps_groups: whether it copes with unequal groups by itself.
    """

    by_column: ClassVar[bool] = False
    keeps_groups: ClassVar[bool] = False
    has_path = True

    @property
    def scaler(self) -> Standardisation:
        return self.parts["frame"]  # type: ignore[return-value]

    @property
    def network(self) -> Any:
        return self.parts["network"]

    def standardised(self, problem: Problem) -> Problem:
        """The same problem, between standardised points."""
        view = problem.view or (lambda rows: rows)
        return replace(
            problem,
            source=self.scaler(problem.source),
            target=self.scaler(problem.target),
            view=lambda points: view(self.scaler.restore(points)),
        )

    def cost(self, problem: Problem) -> costs.Cost:
        """What the map should keep low, between standardised points."""
        return costs.Norm()

    def shares(self, problem: Problem) -> tuple[Shares, Shares] | None:
        if problem.labels is None and problem.balanced is not False:
            return None
        return _groups.shares_in_one_space(self.standardised(problem))

    def exported(self, reverse: bool) -> nn.Module:
        if self.solves(reverse):
            raise InputError(
                f"the reverse of {self.name} searches for each row's answer, so it has no formula "
                "to export. Fit again with the two domains swapped, and export that."
            )
        scaler = self.scaler
        if self.dimensions[0] > BOUNDED_ALIGNMENT or (affine := self.affine(reverse)) is None:
            return Network(scaler, self.network, lambda points: self._carry(points, reverse, 1.0))
        matrix, offset = (part.double() for part in affine)
        identity = torch.eye(self.dimensions[0], dtype=torch.float64)
        basis = scaler.basis.double() if scaler.basis.numel() else identity
        into, out = basis / scaler.scale[:, None], basis.T * (scaler.scale * scaler.varying)
        change = into @ (matrix - torch.eye(len(matrix))) @ out
        return Affine(identity + change, offset @ out - scaler.centre @ change)

    def affine(self, reverse: bool) -> tuple[Tensor, Tensor] | None:
        """A and b, if standardised points arrive at xA + b."""
        return None

    def solves(self, reverse: bool) -> bool:
        """Whether this direction searches for each row's answer, with no formula for it."""
        return False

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
        self.parts["network"] = self._network(self.scaler.dimensions)

    def _fit(self, problem: Problem, run: Run) -> None:
        x, y = problem.domains
        if x.shape[1] != y.shape[1]:
            raise InputError(
                f"{self.name} needs shared coordinates, but the source has {x.shape[1]} "
                f"dimensions and the target {y.shape[1]}. Use --method procrustes."
            )
        self.settings = self.settings.replace(components=self._components(problem))
        self.parts["frame"] = Standardisation.fit(
            x, y, components=self.settings.components, each_column=self.settings.standardise
        )
        with run.seeded():
            self.parts["network"] = self._network(self.scaler.dimensions).to(run.device)
        problem = self.standardised(problem)
        if not (problem.labels is None or self.couples_by_class or _groups.known_classes(problem)):
            raise InputError(
                f"--labels: {self.name} can only weigh classes that are known on both sides. "
                "Use --method matching or barycentric."
            )
        weighed = problem.labels is not None or not self.keeps_groups
        if weighed and (shares := _groups.shares_in_one_space(problem)):
            random = generator(int(run.indices(2**62, 1)))
            problem = _groups.evened(problem, shares, random)
        self._train(problem, run)

    def _components(self, problem: Problem) -> int | None:
        count, dimensions = min(map(len, problem.domains)), problem.dimensions[0]
        if self.settings.components:
            return min(self.settings.components, dimensions, count, 1000)
        return None if problem.view or self.by_column else enough_components(count, dimensions)

    def _move(self, rows: Tensor, reverse: bool, time: float) -> Tensor:
        points = self.scaler(rows)
        return self.scaler.displace(rows, self._carry(points, reverse, time) - points)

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

    def cost(self, problem: Problem) -> costs.Cost:
        s, view = self.settings, problem.view
        assert view is not None
        if s.cost in ("euclidean", "probe"):
            weights = None if s.weights is None else problem.source.new_tensor(s.weights)
            return costs.Norm(s.p, weights)
        if s.cost not in costs.IMAGE_FEATURES:
            assert problem.cost is not None
            return costs.UserCost(problem.cost, view, s.cost)
        if not problem.pictures:
            raise InputError(f"cost: {s.cost} compares images, and these are not images.")
        return costs.FeatureDistance(lambda points: costs.IMAGE_FEATURES[s.cost](view(points)))

    def _resolve_cost(self, problem: Problem) -> costs.Cost:
        """`cost`, after working out the probe's weights."""
        x, weights = problem.source, self.settings.weights
        costs.check_name(self.settings.cost)
        if self.settings.cost == "probe" and weights is None:
            weights = _probe_weights(problem).tolist()
            self.settings = self.settings.replace(weights=weights)
        if weights is not None and len(weights) != x.shape[1]:
            raise InputError(f"weights: {len(weights)} given for {x.shape[1]} dimensions.")
        if weights is not None and not any(weights):
            cause = "the probe reads from every column, so it leaves none with any weight"
            raise InputError(
                f"cost: {cause if self.settings.cost == 'probe' else 'every weight is zero'}, and "
                "nothing would hold the map in place. Use the cost euclidean, or give weights."
            )
        return self.cost(problem)

    def _components(self, problem: Problem) -> int | None:
        if self.settings.weights and not self.settings.components:
            return None  # The weights belong to the user's own columns.
        return super()._components(problem)


def _probe_weights(problem: Problem) -> Tensor:
    """Zero for the coordinates that show the attribute or, if none is given, the domain."""
    rows = torch.cat(problem.domains).cpu()
    values = (torch.arange(len(rows)) >= len(problem.source)).long()
    if problem.attribute is not None:
        values = torch.cat(problem.attribute).cpu()
        rows, values = rows[values >= 0], values[values >= 0]
    if len(values.unique()) < 2:
        raise InputError("probe: the attribute has one value only, so nothing can be probed.")
    return costs.probe_weights(rows, values)
