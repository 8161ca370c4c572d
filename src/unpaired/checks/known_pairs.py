"""Whether known pairs are found. Where they are many and decisive, they outrank the other signs."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from unpaired.alignment.cross_validation import NEAR
from unpaired.alignment.wasserstein_procrustes import procrustes
from unpaired.checks.case import Case
from unpaired.checks.outputs import column_scales
from unpaired.checks.verdict import Check, at_least, at_most, undecided
from unpaired.evaluation.retrieval import Retrieval, distinct_rows
from unpaired.transport.sampling import SAMPLE_NUMBERS, SMALL_SAMPLE, strided

FEWEST_PAIRS = 10
LEAST_FOUND, DECISIVE_FOUND = 50.0, 70.0
MOST_ERROR, DECISIVE_ERROR = 20.0, 10.0
COST_CURE = "The true map is not the cheapest under this cost: try another --cost or --method."
PAIRS_CURE = "Check that the rows really match, and give more pairs."


def check_pairs(
    case: Case, judge: Callable[[Case, np.ndarray], tuple[Check, bool]]
) -> tuple[Check | None, bool]:
    """The check by `judge`, unless it can say nothing, and whether it outranks the others."""
    if case.problem.pairs is None:  # Pairs that spoke against the fit still do.
        return next((c for c in case.earlier.objections if c.name == "pairs"), None), False
    if case.pairs_fitted and (left_out := case.findings.get("cross_validation")):
        return _found(left_out["found"], left_out["held"])
    pairs = case.problem.pairs.cpu().numpy()
    sources = np.unique(pairs[:, 0])
    check, decisive = judge(case, pairs[np.isin(pairs[:, 0], strided(sources, SMALL_SAMPLE))])
    # A rotation can learn by heart about as many pairs as it has dimensions.
    few = len(sources) < 5 * min(case.map.dimensions)
    if case.pairs_fitted and few:
        return (check if check.answer == "fail" else None), False
    perhaps_fitted = case.started_from_pairs and case.earlier.objections
    return check, decisive and not (perhaps_fitted and few)


def check_left_out(case: Case, error: float) -> tuple[Check, bool]:
    """The same for a fit that left out each pair in turn, and missed it by `error`."""
    assert case.problem.pairs is not None
    count = len(case.problem.pairs)
    finding = (
        f"Left out in turn, the {count} known pairs are missed by {error:.3g}% of the target's "
        "variance."
    )
    check = at_most("pairs", error, MOST_ERROR, finding, f"{finding} {PAIRS_CURE}")
    return check, error <= DECISIVE_ERROR and count >= FEWEST_PAIRS


def by_search(case: Case, pairs: np.ndarray) -> tuple[Check, bool]:
    """Whether sources find their partners, for (k, 2) row numbers."""
    x, y = case.problem.domains
    i, j, pairs = distinct_rows(x, y, pairs, directions=True)
    search = Retrieval.through(case.map, x, y, among=(i, j))
    sources, owner = np.unique(pairs[:, 0], return_inverse=True)
    a, b = search.mapped[pairs[:, 0]], search.targets[pairs[:, 1]]
    best = search.best(sources, 1)[1][:, 0].cpu().numpy()
    hits = (best[owner] == pairs[:, 1]) | ((a * b).sum(1) >= NEAR).cpu().numpy()
    share = 100 * len(np.unique(owner[hits])) / len(sources)
    return _found(share, len(sources), near=share < LEAST_FOUND and _as_good_as_any_rotation(a, b))


def _found(share: float, count: int, *, near: bool = False) -> tuple[Check, bool]:
    """The check on `count` sources, of which `share` % find their partner. Others may be `near`."""
    margin = 100 / count**0.5  # Two standard errors, at most.
    finding = f"{share:.0f}% of {count} known sources find their partner."
    if share < LEAST_FOUND and share + margin > LEAST_FOUND + 15 and share:
        return undecided("pairs", share, LEAST_FOUND, f"{finding} They are too few to tell."), False
    if near:
        sentence = (
            f"{finding} Rows land near their partners, and no rotation does much better, so use "
            "the map for groups of rows and not for single ones."
        )
        return undecided("pairs", share, LEAST_FOUND, sentence), False
    failed = (
        f"Only {finding} Give more pairs, and check that each gives the source first and that both "
        "sides hold the same kind of content. Some spaces are too unlike for any linear map."
    )
    check = at_least("pairs", share, LEAST_FOUND, finding, failed)
    return check, share >= DECISIVE_FOUND and share - margin >= LEAST_FOUND


def _as_good_as_any_rotation(a: Tensor, b: Tensor) -> bool:
    """Whether the partners correlate nearly as well as under a rotation fitted to them."""
    if len(a) < 10 * a.shape[1]:
        return False
    ours, best = ((rows * b).sum(1).mean() for rows in (a, a @ procrustes(a, b)))
    return bool(ours >= 0.85 * best and ours >= 0.4)


def by_error(case: Case, pairs: np.ndarray) -> tuple[Check, bool]:
    """Whether outputs lie near their partners, for (k, 2) row numbers."""
    most = max(4 * FEWEST_PAIRS, SAMPLE_NUMBERS // case.map.dimensions[0])
    pairs = strided(pairs, most)
    (x, y), (i, j) = case.problem.domains, torch.from_numpy(pairs).T
    units = column_scales(strided(y, most), x[i], each_column=not case.problem.pictures)
    errors = 100 * ((case.map.move(x[i]) - y[j]) / units).square().mean(0)
    error = float(errors.mean())
    finding = (
        f"Outputs miss their {len(pairs)} known partners by {error:.3g}% of the target's variance."
    )
    failed = f"{finding} {PAIRS_CURE if case.map.needs_pairs else COST_CURE}"
    decisive = error <= DECISIVE_ERROR and errors.max() <= 2 * MOST_ERROR
    check = at_most("pairs", error, MOST_ERROR, finding, failed)
    return check, bool(decisive) and len(pairs) >= FEWEST_PAIRS
