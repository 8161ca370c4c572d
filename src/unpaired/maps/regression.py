"""For known pairs of measurements: ridge regression, shrunk towards a shift."""

from typing import cast

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from unpaired.core.errors import InputError
from unpaired.core.settings import Settings
from unpaired.maps._base import Map
from unpaired.maps._exported import Affine
from unpaired.problem import Problem
from unpaired.training.loop import Run

# As multiples of the largest squared singular value.
PENALTIES = [torch.inf, *torch.logspace(3, -9, 49).tolist()]
FEWEST_PAIRS, MOST_RANK = 3, 1000
RELATED = 0.3  # The mean correlation from which each column is taken to be its counterpart's.


class RegressionSettings(Settings):
    standardise: bool | None = None
    """Scale each column by its own spread. None: by cross-validation."""
    components: PositiveInt | None = None
    """Regress on this many principal components. None: all, up to 1,000."""


class Ridge(nn.Module):
    """x ↦ offset + (x − centre)(sI + AB), with A of shape (d, rank) and B of shape (rank, e)."""

    centre: Tensor
    offset: Tensor
    shift: Tensor
    a: Tensor
    b: Tensor

    def __init__(self, inputs: int, outputs: int, rank: int) -> None:
        super().__init__()
        shapes = {"centre": (inputs,), "offset": (outputs,), "shift": ()}
        for name, shape in (shapes | {"a": (inputs, rank), "b": (rank, outputs)}).items():
            self.register_buffer(name, torch.zeros(shape, dtype=torch.float64))

    def forward(self, rows: Tensor) -> Tensor:
        centred = rows.double() - self.centre
        return self.offset + centred @ self.a @ self.b + (centred if self.shift else 0)

    def fit(self, x: Tensor, y: Tensor, standardise: bool | None) -> tuple[float, bool]:
        """Fit to paired (k, d) and (k, e) rows, with the penalty that leaves one out best.

        Returns that error in % of the targets' variance, and whether the columns were scaled.
        """
        self.centre, self.offset = x.mean(0), y.mean(0)
        self.shift.fill_(column_correlation(x, y) > RELATED)
        x, y = x - self.centre, y - self.offset
        change, variances = y - x if self.shift else y, y.square().mean(0)
        weights = torch.where(variances > 0, 1 / variances, 0) / (variances > 0).sum().clamp(min=1)
        best = torch.inf, False
        for scaled in (False, True) if standardise is None else (standardise,):
            units = x.std(0) if scaled else x.new_ones(x.shape[1])
            units = units.where(units > 0, 1)
            u, values, axes = _svd(x / units, self.a.shape[1])
            projected = u.T @ change
            for penalty in PENALTIES:
                gains = values / (values.square() + penalty * (values[0].square() + 1e-300))
                leverage = 1 / len(x) + u.square() @ (gains * values)
                missed = (change - (u * (gains * values)) @ projected) / (1 - leverage)[:, None]
                # A weaker penalty must do better by more than the luck of one pair.
                if (error := float(missed.square().mean(0) @ weights)) < best[0] * (1 - 1 / len(x)):
                    best = error, scaled
                    self.a, self.b = axes * gains / units[:, None], projected
        return 100 * best[0], best[1]


class Regression(Map[RegressionSettings]):
    """Minimises |y − x − b − xA|² + α |A|² over the pairs (x, y), with α by cross-validation.

    Outputs are in the target's units. Where the two sides have other columns, the term x is left
    out. The reverse is a second regression.
    """

    name = "regression"
    settings_class = RegressionSettings
    takes_pairs = needs_pairs = averages = True
    can_overfit = False  # Its error is known from leaving out each pair in turn.

    @property
    def has_path(self) -> bool:  # type: ignore[override]
        return bool(self._ridge(False).shift)

    def exported(self, reverse: bool) -> nn.Module:
        ridge = self._ridge(reverse)
        matrix = ridge.a @ ridge.b + ridge.shift * torch.eye(len(ridge.a), ridge.b.shape[1])
        return Affine(matrix, ridge.offset - ridge.centre @ matrix)

    def _build(self, dimensions: tuple[int, int]) -> None:
        for name, (inputs, outputs) in (("ahead", dimensions), ("back", dimensions[::-1])):
            self.parts[name] = Ridge(inputs, outputs, min(inputs, self.settings.components or 1))

    def _fit(self, problem: Problem, run: Run) -> None:
        assert problem.pairs is not None
        i, j = problem.pairs.unique(dim=0).T
        if len(i) < FEWEST_PAIRS:
            raise InputError(f"regression needs {FEWEST_PAIRS} known pairs, and has {len(i)}.")
        x, y = problem.source[i].double(), problem.target[j].double()
        rank = min(self.settings.components or MOST_RANK, len(x) - 1, max(problem.dimensions))
        self.settings = self.settings.replace(components=rank)
        self._build(problem.dimensions)
        with run.seeded():
            error, scaled = self._ridge(False).to(x).fit(x, y, self.settings.standardise)
            self._ridge(True).to(x).fit(y, x, self.settings.standardise)
        self.settings = self.settings.replace(standardise=scaled)
        run.findings["cross_validated_error"] = error

    def _move(self, rows: Tensor, reverse: bool, time: float) -> Tensor:
        ends = self._ridge(reverse)(rows).to(rows.dtype)
        return ends if time == 1 else rows.lerp(ends, time)

    def _ridge(self, reverse: bool) -> Ridge:
        return cast(Ridge, self.parts["back" if reverse else "ahead"])


def column_correlation(x: Tensor, y: Tensor) -> float:
    """The mean correlation of each column with the same one of its partner; 0 for other widths."""
    if x.shape != y.shape:
        return 0.0
    x, y = x - x.mean(0), y - y.mean(0)
    return float(((x * y).sum(0) / (x.norm(dim=0) * y.norm(dim=0))).nanmean().nan_to_num())


def _svd(rows: Tensor, rank: int) -> tuple[Tensor, Tensor, Tensor]:
    """U, the singular values and V, cut to `rank`."""
    if min(rows.shape) > 2 * MOST_RANK:
        return torch.svd_lowrank(rows, rank)
    u, values, vh = torch.linalg.svd(rows, full_matrices=False)
    return u[:, :rank], values[:rank], vh[:rank].T
