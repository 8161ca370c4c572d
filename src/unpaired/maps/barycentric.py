"""For carrying labels across in many noisy dimensions: each row goes to its mean partner."""

import torch
from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor, nn
from torch.nn import functional

from unpaired.maps._shared_space import SharedSpaceMap, SpaceSettings
from unpaired.problem import Problem
from unpaired.training.loop import Run
from unpaired.transport import couplings
from unpaired.transport.classes import UNKNOWN
from unpaired.transport.groups import nearest
from unpaired.transport.wide import leading_axes

COUPLED_ROWS, MOST_RANK = 3000, 128
ROUNDS, NEIGHBOURS = 8, 10
TEACHER = 0.25  # The labelled side's classifier's share in the other side's scores.
FIT_RIDGE = 0.1  # Of the map itself, which should stay near the fitted rows' partners.


class BarycentricSettings(SpaceSettings):
    regularisation: PositiveFloat = 0.5
    """The entropy's weight in the plan, relative to the costs' spread."""
    label_weight: NonNegativeFloat = 2.0
    """The weight of a disagreement between classes, beside that of the cosine."""


class Barycentric(SharedSpaceMap[BarycentricSettings]):
    """An affine map to the mean partner under an entropic plan, for each direction.

    The mean removes noise, which an invertible map keeps. So outputs suit a classifier, but vary
    less than real rows, and the reverse does not undo the map.
    """

    name = "barycentric"
    settings_class = BarycentricSettings
    couples_by_class = averages = True

    def affine(self, reverse: bool) -> tuple[Tensor, Tensor]:
        first, second = self.network[int(reverse)]
        return first.weight.T @ second.weight.T, second.bias + second.weight @ first.bias

    def _components(self, problem: Problem) -> int | None:
        return super()._components(problem) if self.settings.components else None

    def _network(self, dimensions: int) -> nn.Module:
        rank = min(dimensions, MOST_RANK)
        return nn.ModuleList(
            nn.Sequential(nn.Linear(dimensions, rank), nn.Linear(rank, dimensions))
            for _ in range(2)
        )

    def _train(self, problem: Problem, run: Run) -> None:
        # Labels are not propagated: in so many dimensions, neighbours tell classes apart poorly.
        picks = [run.permutation(len(rows))[:COUPLED_ROWS] for rows in problem.domains]
        x, y = (rows[pick] for rows, pick in zip(problem.domains, picks))
        a, b = (functional.normalize(rows - rows.mean(0)) for rows in (x, y))
        if problem.labels is None:
            plan = self._plan(-a @ b.T)
        else:
            s, t = (labels[pick] for labels, pick in zip(problem.labels, picks))
            swapped = (t != UNKNOWN).sum() > (s != UNKNOWN).sum()
            plan = self._guided(b, t, a, s).T if swapped else self._guided(a, s, b, t)
        for layers, start, end, coupling in zip(self.network, (x, y), (y, x), (plan, plan.T)):
            _regress(layers, start, coupling @ end / coupling.sum(1, keepdim=True))

    def _guided(self, a: Tensor, s: Tensor, b: Tensor, t: Tensor) -> Tensor:
        """The plan under which the classes `s` of `a` agree with those guessed for `b`.

        The guess starts from a classifier on `a`, and is refitted on what the plan carries across.
        """
        count, known, given = int(max(s.max(), t.max())) + 1, s != UNKNOWN, t != UNKNOWN
        classes = functional.one_hot(s[known], count).float()
        shares = classes.mean(0)
        classifier = _ridge(a[known], 1.0) @ (classes - shares)
        classes = functional.one_hot(s.where(known, (a @ classifier).argmax(1)), count).float()
        truth, refit = functional.one_hot(t[given], count).float(), b @ _ridge(b, 1.0)
        near, cosines = nearest(b, b, NEIGHBOURS + 1)[:, 1:], _unit(a @ b.T)
        scores = taught = _unit(b @ classifier)
        for _ in range(ROUNDS + 1):
            scores = _unit(scores + scores[near].mean(1))
            scores[given] = (truth - shares) * count**0.5
            plan = self._plan(-cosines - self.settings.label_weight * classes @ scores.T)
            carried = len(b) * plan.T @ classes
            carried[given] = truth
            scores = torch.lerp(_unit(refit @ (carried - shares)), taught, TEACHER)
        return plan

    def _plan(self, cost: Tensor) -> Tensor:
        epsilon = self.settings.regularisation * max(float(cost.std()), 1e-12)
        return couplings.sinkhorn(cost, epsilon, iterations=30).plan

    def _carry(self, points: Tensor, reverse: bool, time: float) -> Tensor:
        return torch.lerp(points, self.network[int(reverse)](points), time)


def _unit(values: Tensor) -> Tensor:
    return values / values.std().clamp(min=1e-12)


def _ridge(x: Tensor, penalty: float) -> Tensor:
    """(XᵀX + λ)⁻¹ Xᵀ, by the smaller of the two systems that give it."""
    wide = x.shape[1] > len(x)
    gram = x @ x.T if wide else x.T @ x
    gram.diagonal().add_(penalty)
    return torch.linalg.solve(gram, x).T if wide else torch.linalg.solve(gram, x.T)


@torch.no_grad()
def _regress(layers: nn.Sequential, x: Tensor, y: Tensor) -> None:
    """Make the two linear layers send `x` near `y`, through the leading axes of `y`."""
    centred, partners = x - x.mean(0), y - y.mean(0)
    axes = leading_axes(lambda: [partners], min(y.shape[1], MOST_RANK))
    penalty = FIT_RIDGE * float(centred.square().sum(1).mean()) + 1e-12
    matrix = _ridge(centred, penalty) @ (partners @ axes)
    layers[0].load_state_dict({"weight": matrix.T, "bias": -x.mean(0) @ matrix})
    layers[1].load_state_dict({"weight": axes, "bias": y.mean(0)})
