"""All the checks that apply to a map, and the verdict that they give."""

from dataclasses import replace

import numpy as np
import torch

from unpaired.checks import groups
from unpaired.checks.alignments import check_alignment
from unpaired.checks.case import Case
from unpaired.checks.inputs import check_inputs
from unpaired.checks.known_pairs import check_neighbourhoods, check_pairs
from unpaired.checks.pictures import check_pictures
from unpaired.checks.transport import Transport
from unpaired.checks.verdict import Check, Verdict
from unpaired.maps import Aligner, thinned

# What true pairs say nothing about, however well they are found.
BEYOND_PAIRS = ("round_trip", "reverse", "regions", "reconstruction", "neighbourhood")


@torch.no_grad()
def examine(case: Case) -> Verdict:
    """Judge the map as it is. Nothing is refitted in its place."""
    even = _evened(case)
    if isinstance(case.map, Aligner):
        checks = [*check_alignment(even), *groups.check_matching(case)]
        if not any(c.name in ("twins", "agreement") and c.answer == "pass" for c in checks):
            checks += groups.check_proportions(case)
    elif case.map.averages:
        checks = list(check_inputs(case))
    else:
        checks = [*check_inputs(case), *Transport(even).checks(), *check_pictures(case)]
        if case.problem.view is None:
            checks += [*groups.check_proportions(case), *groups.check_lone_rows(case)]
    checks += [*groups.check_classes(case), *check_neighbourhoods(case)]
    pairs, decisive = check_pairs(case)
    if case.problem.pairs is None:  # Pairs that spoke against the fit still do.
        pairs = next((check for check in case.earlier.objections if check.name == "pairs"), None)
    if decisive:
        checks = [_outranked(check) for check in checks]
    checks = [pairs, *checks] if pairs else checks
    verdict = Verdict(checks, [*case.uncovered, *_uncovered(case, checks)])
    if case.advice and verdict.objections:
        last = verdict.objections[-1]
        advised = replace(last, sentence=" ".join([last.sentence, *case.advice]))
        checks[checks.index(last)] = advised
    return verdict


def _evened(case: Case) -> Case:
    """The case on rows that hold their groups alike, which is what such a map was fitted to."""
    if case.shares is None:
        return case
    kept = thinned(case.shares)
    first, second = (np.flatnonzero(np.isin(own.cpu(), held)) for own, held in zip(kept, case.held))
    return replace(case, problem=case.problem.among(*kept), held=(first, second))


def _outranked(check: Check) -> Check:
    if check.answer == "pass" or check.name in BEYOND_PAIRS:
        return check
    return replace(check, answer="pass", sentence="The known pairs outrank this sign.")


def _uncovered(case: Case, checks: list[Check]) -> list[str]:
    names, said = {check.name for check in checks}, []
    if isinstance(case.map, Aligner):
        if "pairs" not in names:
            said.append(
                "Whether single rows find their true partners, which no fresh pairs showed."
            )
        if case.ranked:
            said.append(f"Words beyond the first {case.map.settings.rows}.")
        if not case.map.orthogonal:
            said.append(
                "Whether search is good enough, which only the scores of `evaluate --queries "
                "--relevance` show. Outputs are for searching the other side or being searched by "
                "it, not for one index together with its rows."
            )
        return [*said, "The rows' lengths: outputs have unit length, for cosine search alone."]
    if case.map.averages:
        return ["The outputs' spread: they are means, for a classifier, and cannot be reversed."]
    if "pairs" not in names:
        said.append(
            "Whether the true change is the cheapest one, and whether the proportions differ of "
            "groups that no gap separates. Unpaired rows cannot show either."
        )
    if "cost" not in names and not case.guided:
        said.append("The transport cost, since a saved model does not hold its cost function.")
    if case.pictures is not None:
        said.append(f"Detail finer than {case.pictures[0].shape[1]} pixels a side.")
    return said
