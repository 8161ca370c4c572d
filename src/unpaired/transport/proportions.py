"""How two domains' groups differ in size, and which of them the other domain lacks."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from unpaired.transport import couplings
from unpaired.transport.costs import squared_distances
from unpaired.transport.groups import find_groups, nearest, neighbour_graph, reduced
from unpaired.transport.sampling import generator, sample_rows

EPSILON = 0.02  # Like the penalties, in units of the two domains' total variance.
SHIFT_PENALTY, MARGINAL_PENALTY = 0.3, 0.02
SHIFT_ROWS, SHIFT_ROUNDS = 600, 6
GROUP_ROUNDS, SMOOTHING = 3, 5
LEAST_WEIGHT = 0.05
LEAST_DRAWN = 0.1  # Of the other side's rows that a group would draw if proportions were equal.
LEAST_DISTANCE = 1.5  # Squared, to the other side, over that between a group's own neighbours.


@dataclass(frozen=True)
class Shares:
    """One domain, as the other sees it. Each tensor has an entry for each row.

    Attributes:
        groups: the row's group, or its class.
        weights: how often the row must count for both domains to hold their groups alike. It is
            0 where the group has no counterpart, and 1 on average elsewhere.
        demand: the weight that the other domain's proportions alone would give it.
    """

    groups: Tensor
    weights: Tensor
    demand: Tensor

    @property
    def lone(self) -> Tensor:
        """Which rows have no counterpart."""
        return self.weights == 0

    def mean(self, rows: Tensor) -> Tensor:
        """The weighted mean of the domain's (n, d) rows."""
        return self.weights @ rows / self.weights.sum()

    def table(self) -> Tensor:
        """For each group, its share of its own domain and that of its counterpart in the other."""
        own = self.groups.bincount().to(self.demand)
        other = torch.zeros_like(own).index_add_(0, self.groups, self.demand)
        return torch.stack([own, other], dim=1) / len(self.groups)

    def thinned(self, random: torch.Generator) -> Tensor:
        """The positions of rows in the weights' proportions, with none taken twice."""
        chances, groups = self.weights.cpu(), self.groups.cpu()
        # A few heavy rows would thin out all the others, but a small group must keep its share.
        means = groups.bincount(chances) / groups.bincount().clamp(min=1)
        ceiling = max(float(chances[chances > 0].quantile(0.95)), float(means.max()))
        kept = torch.rand(len(chances), generator=random) * ceiling < chances
        return kept.nonzero()[:, 0].to(self.weights.device)

    def resampled(self, random: torch.Generator) -> Tensor:
        """The positions of rows in the weights' proportions, each as near to that as can be."""
        order = self.groups.cpu().argsort(stable=True)
        ends = self.weights.cpu()[order].double().cumsum(0) + torch.rand((), generator=random)
        counts = ends.floor().diff(prepend=ends.new_zeros(1)).long()
        return order.repeat_interleave(counts).to(self.weights.device)


def of_classes(first: Tensor, second: Tensor) -> tuple[Shares, Shares]:
    """The shares that follow from a class for every row of both sides."""
    count = int(max(first.max(), second.max())) + 1
    p, q = (classes.bincount(minlength=count) / len(classes) for classes in (first, second))

    def shares(classes: Tensor, own: Tensor, other: Tensor) -> Shares:
        demand = (other / own)[classes]
        return Shares(classes, _of_mean_one(demand.sqrt()), demand)

    return shares(first, p, q), shares(second, q, p)


def estimate(x: Tensor, y: Tensor) -> tuple[Shares, Shares]:
    """Compare (n, d) and (m, d) rows in shared coordinates, which differ by about a shift.

    Each side's rows choose among the other's by a plan whose second marginal is nearly free. What
    a row receives is then spread over its neighbours, so that a group gains or loses as a whole.
    """
    random = generator()
    picks = [sample_rows(len(rows), random) for rows in (x, y)]
    x, y = reduced(x, y)
    first, second = _Cloud(x[picks[0]]), _Cloud(y[picks[1]])
    shift = _shift(first.rows[:SHIFT_ROWS], second.rows[:SHIFT_ROWS])
    moved = first.rows + shift
    kept = torch.ones_like(first.groups).bool(), torch.ones_like(second.groups).bool()
    for _ in range(GROUP_ROUNDS):
        cost = squared_distances(moved, second.rows)
        (distances, ahead), (others, behind) = cost.min(1), cost.min(0)
        (here, matched), (there, _) = (
            first.counterparts(second, distances, (ahead, behind), kept[1]),
            second.counterparts(first, others, (behind, ahead), kept[0]),
        )
        kept = here, there
        # A group that has found its counterpart may differ from it by a shift of its own.
        gaps = (
            second.rows[cost.topk(min(3, len(second.rows)), largest=False).indices].mean(1) - moved
        )
        back = second.rows - moved[behind]
        voters = first.members[behind] * there[:, None]
        shifts = (first.members.T @ gaps + voters.T @ back) / (
            first.members.sum(0) + voters.sum(0)
        )[:, None]
        moved = moved + (shifts * matched[:, None])[first.groups]
    cost = squared_distances(moved, second.rows)
    if not (kept[0].any() and kept[1].any()):  # With nothing in common, all rows move as they must.
        kept = torch.ones_like(kept[0]), torch.ones_like(kept[1])
    cost = cost[kept[0]][:, kept[1]]
    forward, back = (
        couplings.unbalanced(matrix, EPSILON, (math.inf, MARGINAL_PENALTY), iterations=10)
        for matrix in (cost, cost.T)
    )
    demands = first.smooth(back.sum(0), kept[0]), second.smooth(forward.sum(0), kept[1])
    # The two meet half way, so that neither direction of the map is starved of rows.
    sent = demands[0].sqrt().clamp(min=LEAST_WEIGHT) * kept[0]
    received = second.smooth(sent[kept[0]] @ forward, kept[1]).clamp(min=LEAST_WEIGHT) * kept[1]
    return (
        first.extended(x, sent, demands[0] * kept[1].float().mean()),
        second.extended(y, received, demands[1] * kept[0].float().mean()),
    )


class _Cloud:
    """Some rows of one side, with their groups and the graph of their neighbours."""

    def __init__(self, rows: Tensor) -> None:
        self.rows, self.groups = rows, find_groups(rows)
        self.members = torch.nn.functional.one_hot(self.groups).float()
        self.graph = neighbour_graph(rows, self.groups)
        self.spacing = squared_distances(rows, rows).fill_diagonal_(torch.inf).amin(1)

    def counterparts(
        self, other: "_Cloud", distances: Tensor, choices: tuple[Tensor, Tensor], voters: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Which rows have a counterpart, and which groups are each other's choice with one.

        A group has none if it is far from the other side, and draws none of its `voters`.
        `choices` are this side's nearest rows, which lie at `distances`, and then the other's.
        """
        votes = self.members[choices[1]].T @ (other.members * voters[:, None])
        returned = self.members.T @ other.members[choices[0]]
        sizes = self.members.sum(0)
        rare = votes.sum(1) / voters.sum() < LEAST_DRAWN * sizes / len(self.rows)
        mutual = ((2 * votes > other.members.sum(0)) & (2 * returned > sizes[:, None])).any(1)
        far = distances @ self.members > LEAST_DISTANCE * self.spacing @ self.members
        return ~(rare & far & ~mutual)[self.groups], mutual

    def smooth(self, values: Tensor, kept: Tensor) -> Tensor:
        """Weights for all the rows, of mean 1, from `values` for those that are `kept`."""
        weights = self.rows.new_zeros(len(self.rows)).masked_scatter_(kept, values)
        for _ in range(SMOOTHING):
            weights = self.graph @ weights
        return weights / weights.mean()

    def extended(self, rows: Tensor, weights: Tensor, demand: Tensor) -> Shares:
        """The same for all `rows`, each of which follows the nearest of this cloud's."""
        owners = nearest(rows, self.rows, 1)[:, 0]
        return Shares(self.groups[owners], _of_mean_one(weights[owners]), demand[owners])


def _of_mean_one(weights: Tensor) -> Tensor:
    return weights / weights[weights > 0].mean()


def _shift(x: Tensor, y: Tensor) -> Tensor:
    """The shift under which the most mass finds a partner.

    The difference of the means is misled by unequal groups, and no shift by a large one, so the
    search starts from both.
    """

    def search(shift: Tensor) -> tuple[Tensor, float]:
        for _ in range(SHIFT_ROUNDS):
            cost = squared_distances(x + shift, y)
            plan = couplings.unbalanced(cost, EPSILON, (SHIFT_PENALTY,) * 2, iterations=30)
            mass = plan.sum().clamp(min=1e-30)
            shift = (plan.sum(0) @ y - plan.sum(1) @ x) / mass
        return shift, float(mass)

    (near, mass), (far, other) = search(torch.zeros_like(x[0])), search(y.mean(0) - x.mean(0))
    return near if mass > 0.9 * other else far
