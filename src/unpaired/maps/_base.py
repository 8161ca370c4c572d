"""The mathematics that every method has: from a problem to a function between rows."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Generic, Self, TypeVar

import torch
from torch import Tensor, nn

from unpaired.core import storage
from unpaired.core.errors import InputError, RunError
from unpaired.core.settings import Settings
from unpaired.problem import SIDES, Problem
from unpaired.training.loop import Run
from unpaired.transport.proportions import Shares

S = TypeVar("S", bound=Settings)
CHUNK_ROWS, CHUNK_NUMBERS = 4096, 2**22  # The most that is mapped at once.


class Map(ABC, Generic[S]):
    """A function from a source domain's rows to a target domain's, and back.

    Attributes:
        space: where its rows live, which decides how they are read, scored and checked:
            `vectors`, `sphere` or `photographs`.
        takes_pairs, needs_pairs: whether it can, and whether it must, be given known pairs.
        can_overfit: whether it may do better on its own rows than on others.
        stops_early: whether it wants some rows marked as the problem's `validation`.
        couples_by_class: whether classes decide which rows meet, and not only how they count.
        always_cheapest: whether no map gives the same outputs at a lower squared distance.
        has_path: whether rows can stop part of the way.
        orthogonal: whether it keeps angles, so that the reverse undoes it.
        averages: whether its outputs are means of rows, and so need not look like real ones.
        requested: the settings that were asked for. Every fit starts from them.
        settings: the same, with what the last fit worked out from the data.
        parts: everything that is learnt.
    """

    name: ClassVar[str]
    settings_class: type[S]
    space: ClassVar[str] = "vectors"
    takes_pairs: ClassVar[bool] = False
    needs_pairs: ClassVar[bool] = False
    can_overfit: ClassVar[bool] = True
    stops_early: ClassVar[bool] = False
    couples_by_class: ClassVar[bool] = False
    always_cheapest: ClassVar[bool] = False
    has_path: bool = False
    orthogonal: bool = False
    averages: ClassVar[bool] = False

    def __init__(self, **settings: Any) -> None:
        self.requested = self.settings = self.settings_class.parse(settings)
        self.parts = nn.ModuleDict()
        self.device = torch.device("cpu")
        self._dimensions: tuple[int, int] | None = None

    @property
    def dimensions(self) -> tuple[int, int]:
        """Of the source's rows and the target's."""
        if self._dimensions is None:
            raise InputError("this map is not fitted yet. Call fit(source, target) first.")
        return self._dimensions

    def fit(self, problem: Problem, run: Run) -> Self:
        """Learn the map, afresh. The problem's rows are on the run's device."""
        if problem.pairs is None and self.needs_pairs:
            raise InputError(f"{self.name} needs known pairs. Give them, or use procrustes.")
        self.settings, self.parts, self.device = self.requested, nn.ModuleDict(), run.device
        self._dimensions = None
        self._fit(problem, run)
        if not all(part.isfinite().all() for part in self.parts.state_dict().values()):
            raise RunError(
                f"{self.name} overflowed on these numbers, so no model was saved. Rescale them."
            )
        self.parts.eval().requires_grad_(False)
        self._dimensions = problem.dimensions
        return self

    @torch.no_grad()
    def move(self, rows: Tensor, *, reverse: bool = False, time: float = 1.0) -> Tensor:
        """Map (n, d) rows the fraction `time` of the way to the target, or with `reverse` back."""
        self.check_time(time)
        self._check_width(rows, reverse)
        chunks = rows.split(min(CHUNK_ROWS, CHUNK_NUMBERS // max(self.dimensions)))
        return torch.cat([self._move(chunk.to(self.device), reverse, time) for chunk in chunks])

    def compared(self, rows: Tensor, side: int, *, moved: bool) -> Tensor:
        """One side's (n, d) rows as a search compares them: in their own space, or `moved`."""
        return self.move(rows, reverse=bool(side)) if moved else rows

    def common_space(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        """Mapped (n, d) sources and (m, e) targets, in the units in which distances count."""
        units = y.std(0).clamp(min=1e-30) if getattr(self.settings, "standardise", False) else 1
        return self.move(x) / units, y / units

    def exported(self, reverse: bool) -> nn.Module:
        """One direction as a module on raw rows, which runs without this library."""
        raise InputError(f"{self.name} cannot be exported. Use `unpaired apply`.")

    def shares(self, problem: Problem) -> tuple[Shares, Shares] | None:
        """How each side's rows count towards equal proportions, unless they all count alike."""
        return None

    def cross_validates(self, dimensions: tuple[int, int]) -> bool:
        """Whether a fit between these widths scores its own left-out pairs, so none are held."""
        return False

    def check_time(self, time: float) -> None:
        if not 0 <= time <= 1:
            raise InputError(f"time: {time} is not between 0 and 1.")
        if time != 1 and not self.has_path:
            raise InputError(f"time: a {self.name} map has no path to stop on. Leave time out.")

    def rebuild(
        self, dimensions: tuple[int, int], tensors: dict[str, Tensor], device: torch.device
    ) -> None:
        """Become the fitted map whose parts hold `tensors`."""

        def build() -> nn.Module:
            self.parts = nn.ModuleDict()
            self._build(dimensions)
            return self.parts

        storage.restore(build, tensors).to(device)
        self._dimensions, self.device = dimensions, device

    def _check_width(self, rows: Tensor, side: int) -> None:
        if rows.shape[1] != (expected := self.dimensions[side]):
            raise InputError(
                f"the model's {SIDES[side]} has {expected} dimensions, "
                f"but this input has {rows.shape[1]}."
            )

    @abstractmethod
    def _build(self, dimensions: tuple[int, int]) -> None:
        """Put untrained modules of the right shapes in `parts`."""

    @abstractmethod
    def _fit(self, problem: Problem, run: Run) -> None:
        """Fill `parts`, and resolve every setting that depends on the data."""

    @abstractmethod
    def _move(self, rows: Tensor, reverse: bool, time: float) -> Tensor: ...
