"""Whether the domains' groups and classes go where they should."""

from collections.abc import Iterator
from typing import cast

import torch
from torch import Tensor
from torch.nn import functional

from unpaired.alignment.grouping import match_groups
from unpaired.checks.case import Case
from unpaired.checks.verdict import Check, at_least, at_most, undecided
from unpaired.evaluation import classes
from unpaired.maps import SharedSpaceMap
from unpaired.transport import proportions
from unpaired.transport.classes import UNKNOWN
from unpaired.transport.groups import nearest, reduced, vote
from unpaired.transport.sampling import PAIRWISE_SAMPLE, strided, subsample

MOST_MOVED, MOST_MOVED_IF_LONE = 0.05, 0.01  # Beyond what sampling explains.
LEAST_KEPT = 0.85  # Of the share of the target's own rows that their neighbours classify rightly.
FEWEST_LABELLED = 30
MOST_ABSORBED = 0.2
LEAST_LEAD = 4.0
BOTH_FLAGS = (
    "If rows keep their group and only the proportions differ, fit with --unbalanced. If rows "
    "really change their group, fit with --balanced."
)


def check_moved_rows(case: Case) -> Iterator[Check]:
    """With no word from the user: whether unequal proportions explain what the map did."""
    if case.problem.balanced is None and case.shares is None:
        x, y = subsample(case.problem.domains, seed=case.seed)
        yield _proportions(*_moved_between_groups(cast(SharedSpaceMap, case.map), x, y))


def check_group_sizes(case: Case) -> Iterator[Check]:
    """The same for an alignment, from the sizes of the groups that match."""
    if case.problem.balanced is None and case.shares is None:
        x, y = subsample(case.problem.domains, seed=case.seed)
        if found := match_groups(x, y):
            shares = proportions.of_classes(*(own + 1 for own in found.classes))
            yield _proportions(*_difference(shares[0].table(), len(x), len(y)))


def _proportions(moved: float, threshold: float) -> Check:
    return at_most(
        "proportions",
        moved,
        threshold,
        "The answer does not depend on whether the groups' proportions are equal.",
        f"About {moved:.0%} of the rows must change their group to match the target's "
        f"proportions. {BOTH_FLAGS}",
    )


def check_lone_rows(case: Case) -> Iterator[Check]:
    """Whether rows with no counterpart stay away from the target's rows."""
    if not (case.shares and case.shares[0].lone.any()):
        return
    lone = case.problem.source[case.shares[0].lone]
    y = strided(case.problem.target, PAIRWISE_SAMPLE)
    count = max(5, len(lone) * len(y) // len(case.problem.source))
    mapped = case.map.move(strided(lone, count))
    scaler = cast(SharedSpaceMap, case.map).scaler
    both = torch.cat(reduced(scaler(mapped), scaler(y)))
    near = nearest(both[: len(mapped)], both, min(6, len(mapped)))
    absorbed = float(((near >= len(mapped)).float().mean(1) > 0.5).float().mean())
    yield at_most(
        "apart",
        absorbed,
        MOST_ABSORBED,
        "Rows with no counterpart stay apart from the target's.",
        f"{absorbed:.0%} of the rows with no counterpart land among the target's rows. Fit again "
        "with more --set steps, or with --method matching.",
    )


def check_matching(case: Case) -> Iterator[Check]:
    """For an unbalanced alignment with no classes: whether the groups can be matched one way."""
    problem = case.problem
    if problem.balanced is not False or problem.labels is not None or case.started_from_pairs:
        return
    if (found := match_groups(*problem.domains)) and found.lead < LEAST_LEAD:
        sentence = (
            "The sizes of the groups and the distances between them allow another matching of the "
            "groups too. Give the classes of a few rows on both sides, with --labels."
        )
        yield undecided("groups", found.lead, LEAST_LEAD, sentence)


def check_classes(case: Case) -> Iterator[Check]:
    """Whether rows of a known class land among the target's rows of that class."""
    labels = case.problem.labels
    if labels is not None and len(held := torch.from_numpy(case.held[0])):
        fresh = torch.full_like(labels[0], UNKNOWN).index_copy(
            0, held.to(labels[0]), labels[0][held]
        )
        labels = (fresh, labels[1]) if (fresh != UNKNOWN).sum() >= 2 * FEWEST_LABELLED else labels
    scored = labels and classes.Labelled.of(case.map, *case.problem.domains, *labels)
    if scored and min(len(scored.mapped), len(scored.target)) >= FEWEST_LABELLED:
        kept, ceiling = scored.class_kept(), scored.ceiling()
        finding = (
            f"{kept:.0f}% of the labelled rows land among their own class, as {ceiling:.0f}% of "
            "the target's own rows lie."
        )
        cure = "Fit again with --labels." if case.earlier.checks else "Check the labels."
        slack = 200 * (ceiling / 100 * (1 - ceiling / 100) / len(scored.mapped)) ** 0.5
        yield at_least(
            "labels", kept, LEAST_KEPT * ceiling - slack, finding, f"Only {finding} {cure}"
        )
    elif case.map.averages and not case.map.needs_pairs:
        sentence = (
            "Outputs are means of rows, so only classes can show whether they are right. Evaluate "
            f"with --labels on {FEWEST_LABELLED} or more rows of each side."
        )
        yield undecided("labels", 0, FEWEST_LABELLED, sentence)


def _moved_between_groups(mapping: SharedSpaceMap, x: Tensor, y: Tensor) -> tuple[float, float]:
    """The share of rows that the map takes from their group, and other proportions would not."""
    a, b = mapping.scaler(x), mapping.scaler(y)
    first, second = proportions.estimate(a, b)
    differences = [_difference(side.table(), len(x), len(y)) for side in (first, second)]
    moved, threshold = max(differences, key=lambda pair: pair[0] / pair[1])
    if moved <= threshold and not (first.lone.any() or second.lone.any()):
        return moved, threshold
    mapped, b = reduced(mapping.scaler(mapping.move(x)), b)
    arrivals = functional.one_hot(vote(mapped, b, second.groups, 5)).float()
    table = functional.one_hot(first.groups).float().T @ arrivals / len(x)
    torn = max(1 - float(table.amax(axis).sum()) for axis in (0, 1))
    if lone := max(float(side.lone.float().mean()) for side in (first, second)):
        threshold = min(threshold, MOST_MOVED_IF_LONE + lone / 2)
    return min(moved, torn), threshold


def _difference(table: Tensor, count: int, other: int) -> tuple[float, float]:
    """The share of rows by which two lists of proportions differ, and how much they may."""
    own, theirs = table.T
    noise = 0.4 * float((own * (1 - own) * (1 / count + 1 / other)).sqrt().sum())
    return float((own - theirs).clamp(min=0).sum()), MOST_MOVED + 1.5 * noise
