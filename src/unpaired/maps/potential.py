"""Brenier's map: the gradient of a convex potential, learnt from the semi-dual problem."""

import copy
from typing import cast

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from unpaired.maps._shared_space import SharedSpaceMap, SpaceSettings
from unpaired.networks.convex import ConvexPotential, conjugate
from unpaired.problem import Problem
from unpaired.training.loop import Run
from unpaired.training.optimise import Average, Descent
from unpaired.transport.normalisation import Balance

TRAINING_TOLERANCE = 3e-3
STRAGGLERS = 0.03  # The share of a batch that may miss it. Their searches go on in later steps.
INVERSE_TOLERANCE = 1e-10
ACCEPTED = 1e-6
SNAPSHOTS = 15
RISES = 4  # Training ends once this many snapshots in a row do ever worse on the held-out rows.
ROUGHNESS_ROWS = 128
TRUSTS = (0.0, 0.25, 0.5, 0.75, 1.0)


class PotentialSettings(SpaceSettings):
    width: PositiveInt = 128
    """Units in a hidden layer of the convex network."""
    smoothing: NonNegativeFloat | None = None
    """The penalty on uneven curvature. None: 6 × dimensions / rows, up to 0.05."""
    steps: PositiveInt | None = None
    """The most training steps. None: by the rows, up to 2,000."""
    batch_size: PositiveInt = 512
    """Rows of each domain in a step."""
    learning_rate: PositiveFloat = 0.02
    """Adam's rate at its peak."""


class PotentialMap(SharedSpaceMap[PotentialSettings]):
    """Minimises E f(x) + E f*(y) over convex f; the map is ∇f and its inverse ∇f*.

    The gradient of a convex function is the optimal map onto its own image for the squared
    Euclidean cost, so all of the error lies in how well that image matches the target.
    """

    name = "potential"
    settings_class = PotentialSettings
    stops_early = always_cheapest = True

    def solves(self, reverse: bool) -> bool:
        return reverse

    def _network(self, dimensions: int) -> nn.Module:
        potential = ConvexPotential(dimensions, self.settings.width)
        return nn.ModuleDict({"balance": Balance(dimensions), "potential": potential})

    def _train(self, problem: Problem, run: Run) -> None:
        balance, f, (x, y) = self.network["balance"], self.network["potential"], problem.domains
        spread = balance.fit(x, y)
        f.reach.copy_((spread / 0.3).clamp(max=1))
        held = problem.validation or (None, None)
        (held_x, x), (held_y, y) = _split(balance(x, 0), held[0]), _split(balance(y, 1), held[1])
        steps, smoothing = _sizes(self.settings, min(len(x), len(y)), x.shape[1])
        s = self.settings = self.settings.replace(steps=steps, smoothing=smoothing)
        count = min(s.batch_size, max(len(x), len(y)))
        descent = Descent(f.parameters(), s.learning_rate, steps)
        average, best = Average(f), copy.deepcopy(f)
        lowest, recent = x.new_tensor(torch.inf), torch.full((RISES + 1,), torch.inf)
        # Each target's last solution starts its next search.
        preimages, held_preimages = y.clone(), held_y.clone()

        def keep_if_best(g: ConvexPotential) -> None:
            score, solved = semi_dual(g, held_x, held_y, held_preimages)
            held_preimages.copy_(solved)
            recent.copy_(torch.cat([recent[1:], score.cpu()[None]]))
            if score < lowest:
                lowest.copy_(score)
                best.load_state_dict(g.state_dict())

        def step(i: int) -> dict[str, Tensor]:
            sources, rows = run.batch(x, count), run.permutation(len(y))[:count]
            now, targets, starts = f.folded(), y[rows], preimages[rows]
            late = int(STRAGGLERS * len(rows))
            solved = conjugate(now, targets, starts, TRAINING_TOLERANCE, 30, stragglers=late)
            preimages[rows] = solved.x
            some = sources[:ROUGHNESS_ROWS]
            nudge = 0.5 * run.normal(*some.shape)
            points = sources, solved.x, some + nudge, some - nudge
            values = now.value(torch.cat(points))
            on_sources, on_preimages, ahead, behind = values.split([*map(len, points)])
            penalty = smoothing * _roughness(ahead, on_sources[: len(some)], behind) / x.shape[1]
            # By the envelope theorem, the gradient of f*(y) is that of −f at the maximiser.
            descent.descend(on_sources.mean() - on_preimages.mean() + penalty, i)
            average.update(i)
            if (i + 1) * SNAPSHOTS // steps > i * SNAPSHOTS // steps:
                keep_if_best(cast(ConvexPotential, average.module))
            return {"loss": on_sources.mean() + solved.value.mean()}

        networks = {"f": f, "average": average, "best": best, "descent": descent}
        scores = {"lowest": lowest, "recent": recent}
        state = {**networks, **scores, "preimages": preimages, "held_preimages": held_preimages}
        run.loop("potential", steps, step, state, until=lambda: bool((recent.diff() > 0).all()))
        f.load_state_dict(best.state_dict())

        def held_out(trust: float) -> float:
            f.trust.fill_(trust)
            return float(semi_dual(f, held_x, held_y, held_y.lerp(held_preimages, trust))[0])

        f.trust.fill_(min(TRUSTS, key=held_out))

    def _carry(self, points: Tensor, reverse: bool, time: float) -> Tensor:
        balance, f = self.network["balance"], self.network["potential"]
        start = balance(points, reverse)
        if reverse:
            solved = conjugate(f, start, start, INVERSE_TOLERANCE, 1000)
            self._report_inverse(solved.error < ACCEPTED * (1 + start.square().mean(1)))
            end = solved.x
        else:
            end = f.folded().gradient(start)
        return torch.lerp(points, balance.restore(end, not reverse), time)


@torch.no_grad()
def semi_dual(f: ConvexPotential, x: Tensor, y: Tensor, start: Tensor) -> tuple[Tensor, Tensor]:
    """E f(x) + E f*(y), which on held-out rows ranks potentials by their error, and ∇f*(y)."""
    solved = conjugate(f, y, start, 1e-4, 200)
    return f(x).mean() + solved.value.mean(), solved.x


def _roughness(ahead: Tensor, values: Tensor, behind: Tensor) -> Tensor:
    """The variance of the curvature along random directions, which is least for linear maps."""
    return (4 * (ahead + behind - 2 * values)).var()


def _split(rows: Tensor, held: Tensor | None) -> tuple[Tensor, Tensor]:
    """The rows to stop by, and those to train on. With none marked, all rows are both."""
    if held is None or held.all() or not held.any():
        return rows, rows
    return rows[held], rows[~held]


def _sizes(settings: PotentialSettings, rows: int, dimensions: int) -> tuple[int, float]:
    """The steps and the smoothing. Many rows to a dimension need little smoothing."""
    steps = settings.steps or min(2000 if dimensions <= 128 else 1200, 300 + rows // 6)
    smoothing = settings.smoothing
    return steps, min(0.05, 6 * dimensions / rows) if smoothing is None else smoothing
