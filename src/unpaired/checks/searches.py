"""Whether a map keeps enough of an index's search."""

from collections.abc import Iterator

from torch.nn import functional

from unpaired.alignment.cross_validation import NEIGHBOURHOOD, neighbours_kept
from unpaired.checks.case import Case
from unpaired.checks.verdict import Check, Verdict, answered, at_least, overridden, undecided
from unpaired.transport.sampling import SMALL_SAMPLE, strided

LEAST_SURVIVING, MOST_INDEXED = 35.0, 2**23
ENOUGH_PAIRS, ADVISED_PAIRS = 150, 200
ROWS_A_PAIR = 16  # So many rows with no partner, on each side, teach about as much as one pair.
LEAST_KEPT, MOST_KEPT = 80.0, 150.0  # Of the old model's nDCG, in percent.
ENOUGH_QUERIES = 30
SIGNS = (
    "pairs", "documents", "neighbourhood", "rows", "closeness", "mixing", "agreement", "headroom",
    "regions", "proportions",
)  # fmt: skip


def check_search(case: Case) -> Iterator[Check]:
    if case.ranked:
        return
    if not case.map.orthogonal and "pairs" in case.findings:
        yield _documents(case)
    # In a few dimensions, rows lie so densely that the neighbours of near copies differ.
    if (check := _neighbourhood(case)) and (check.answer == "pass" or not case.map.orthogonal):
        yield check


def with_judgements(verdict: Verdict, ours: float, old: float, queries: int) -> Verdict:
    """The verdict, given the map's nDCG and the old model's. Many `queries` override its signs."""
    kept = 100 * ours / old if old else float("inf")
    finding = f"The map scores an nDCG@10 of {ours:.1f}, and the old model {old:.1f}."
    cure = "Give more pairs, or embed everything again with one model."
    check = at_least("search", kept, LEAST_KEPT, finding, f"{finding} {cure}")
    if kept > MOST_KEPT:
        cure = "Check that --old-queries holds the same queries, embedded as the index was."
        check = undecided("search", kept, MOST_KEPT, f"{finding} {cure}")
    checks = verdict.checks
    if check.answer == "pass" and queries >= ENOUGH_QUERIES:
        checks = [overridden(own, "judgements") if own.name in SIGNS else own for own in checks]
    uncovered = [sentence for sentence in verdict.uncovered if "--old-queries" not in sentence]
    return Verdict([check, *checks], uncovered)


def _documents(case: Case) -> Check:
    """What the fit had to learn from, in pairs. Few rows fit a poor map as snugly as a good one."""
    pairs, rows = case.findings.get("pairs", 0), min(case.findings["fitted_rows"])
    figure = pairs + max(0, rows - pairs) / ROWS_A_PAIR
    if figure >= ENOUGH_PAIRS:
        return answered("documents", figure, ENOUGH_PAIRS, "pass", "The fit had enough documents.")
    sentence = (
        f"{rows} rows on one side, with {pairs or 'no'} known pairs, seldom keep most of a search. "
        f"Embed {ADVISED_PAIRS} of the index's documents with both models, and give these pairs "
        "with --pair-on or --pairs."
    )
    return undecided("documents", figure, ENOUGH_PAIRS, sentence)


def _neighbourhood(case: Case) -> Check | None:
    """How many of the targets nearest to a known partner are also nearest to the mapped row.

    Pairs that are given for an evaluation may have been fitted, so the fit's own figure caps it.
    """
    (x, y), pairs, measured = case.problem.domains, case.problem.pairs, []
    if left_out := case.findings.get("cross_validation"):
        measured.append((left_out["neighbourhood"][left_out["picked"]], left_out["held"]))
    if pairs is not None and not case.pairs_fitted:
        i, j = strided(pairs, SMALL_SAMPLE).T
        rows = case.map.move(x[i]), y[j], y[:: y.numel() // MOST_INDEXED + 1]
        kept = neighbours_kept(*(functional.normalize(own.float()) for own in rows))[1]
        measured.append((100 * float(kept.mean()), len(i)))
    if not measured or len(y) < 20 * NEIGHBOURHOOD:
        return None
    share, count = min(measured)
    finding = (
        f"{share:.0f}% of a row's {NEIGHBOURHOOD} nearest neighbours survive the move, on "
        f"{count} known pairs."
    )
    if left_out and not case.map.orthogonal:
        likely = ", ".join(f"{kept:.0f}% with {n}" for n, kept in left_out["forecast"])
        plain = left_out["neighbourhood"]["procrustes"]
        finding += f" Plain Procrustes keeps {plain:.0f}%. Expect about {likely} pairs."
    failed = f"Only {finding} Give more pairs, or embed everything again with one model."
    return at_least("neighbourhood", share, LEAST_SURVIVING, finding, failed)
