"""All the checks that apply to a map, and the verdict that they give."""

from dataclasses import replace

import torch

from unpaired.checks.alignments import check_alignment
from unpaired.checks.case import Case
from unpaired.checks.inputs import check_inputs
from unpaired.checks.known_pairs import check_pairs
from unpaired.checks.pictures import check_pictures
from unpaired.checks.transport import Transport
from unpaired.checks.verdict import Check, Verdict
from unpaired.maps import Aligner

# What true pairs say nothing about, however well they are found.
BEYOND_PAIRS = ("round_trip", "reverse", "regions", "reconstruction")


@torch.no_grad()
def examine(case: Case) -> Verdict:
    """Judge the map as it is. Nothing is refitted in its place."""
    if isinstance(case.map, Aligner):
        checks = list(check_alignment(case))
    else:
        checks = [*check_inputs(case), *Transport(case).checks(), *check_pictures(case)]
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
        return [*said, "The rows' lengths: outputs have unit length."]
    if "pairs" not in names:
        said.append(
            "Whether the true change is the cheapest one, and whether both domains hold their "
            "groups in the same proportions. Unpaired rows cannot show either."
        )
    if "cost" not in names:
        said.append("The transport cost, since a saved model does not hold its cost function.")
    if case.pictures is not None:
        said.append(f"Detail finer than {case.pictures[0].shape[1]} pixels a side.")
    return said
