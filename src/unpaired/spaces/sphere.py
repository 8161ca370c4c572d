"""Rows of which only the direction counts: word vectors and other embeddings."""

from typing import Any, cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unpaired.checks import groups, known_pairs
from unpaired.checks.alignments import check_alignment
from unpaired.checks.case import Case
from unpaired.checks.ranges import check_range
from unpaired.checks.searches import check_search
from unpaired.checks.verdict import Check
from unpaired.evaluation.retrieval import scores_by_csls
from unpaired.formats import Sample, Selection
from unpaired.maps import Aligner, Map
from unpaired.problem import SIDES
from unpaired.spaces.base import Space
from unpaired.transport.normalisation import equally_long
from unpaired.transport.sampling import SAMPLE, SMALL_SAMPLE, strided

PAIRED_WORDS = 200_000  # Known pairs may name words this far down the list.
LATER_ROWS = 2000  # Of those that an alignment leaves unfitted, how many are judged.
SORTED = 0.05  # The mean cosine between successive rows from which a file counts as sorted.


class Sphere(Space):
    """It takes an input's leading rows, which may be the most frequent."""

    enough_rows, many_rows = 5000, 32_000
    pair_scores = staticmethod(scores_by_csls)

    def selection(
        self,
        mapping: Map[Any],
        widths: tuple[int, int],
        usual: Selection,
        *,
        words: bool,
        paired: bool,
    ) -> Selection:
        count = _most_rows(mapping, widths)
        if words:
            return Selection(max(count, PAIRED_WORDS) if paired else count)
        return Selection(count, LATER_ROWS)

    def judged_rows(self, mapping: Map[Any]) -> int:
        return mapping.settings.rows

    def is_biased(self, sample: Sample) -> bool:
        return len(sample.rows) < sample.total and _sorted_by_group(sample.rows)

    def fitted_order(
        self, mapping: Map[Any], rows: Any, widths: tuple[int, int], random: np.random.Generator
    ) -> np.ndarray:
        order = random.permutation(len(rows)) if _sorted_by_group(rows) else np.arange(len(rows))
        return order[: _most_rows(mapping, widths)]

    def project(self, rows: Tensor) -> Tensor:
        return functional.normalize(rows.float())

    def warnings(self, case: Case) -> list[str]:
        notes = [
            f"{zeros} all-zero rows of the {side} are left out"
            for side, rows in zip(SIDES, case.problem.domains)
            if (zeros := int((~rows.any(1)).sum()))
        ]
        if count := case.findings.get("spelled_alike"):
            notes.append(
                f"geometry alone gave no alignment, so the fit started from the {count} words that "
                "are spelled alike once romanised. To forbid that, add --set spelling=false"
            )
        if self._has_lengths(case):
            notes.append(
                "the target's rows differ in length, but outputs have unit length. They suit a "
                "search by cosine, not one by dot product or distance"
            )
        return notes

    def _has_lengths(self, case: Case) -> bool:
        """Whether the lengths of the target's rows may mean something."""
        some = case.problem.target[:SAMPLE]
        return not (case.ranked or equally_long(some[some.any(1)]))

    def _checks(self, case: Case) -> list[Check]:
        checks = [*check_alignment(case.evened()), *groups.check_matching(case)]
        confirmed = any(c.name in ("twins", "agreement") and c.answer == "pass" for c in checks)
        # Pairs say which group is which, and a stretch does not match the groups' proportions.
        if not (confirmed or case.started_from_pairs) and case.map.orthogonal:
            checks += groups.check_group_sizes(case)
        if self._has_lengths(case) and not case.problem.view:
            checks += check_range(
                case,
                "An alignment gives directions alone. For the target's units, give known pairs to "
                "--method regression, or columns of the same names to --method potential.",
            )
        return [*checks, *groups.check_classes(case), *check_search(case)]

    def _check_pairs(self, case: Case) -> tuple[Check | None, bool]:
        return known_pairs.check_pairs(case, known_pairs.by_search)

    def _uncovered(self, case: Case, checked: set[str]) -> list[str]:
        notes = []
        if "pairs" not in checked:
            notes.append(
                "Whether single rows find their true partners, which no fresh pairs showed."
            )
        if case.ranked:
            notes.append(f"Words beyond the first {case.map.settings.rows}.")
            if "spelled_alike" in case.findings:
                notes.append("Words that are spelled alike: the fit started from their spelling.")
        elif not case.map.orthogonal:
            notes.append(
                "Whether search is good enough, which only an evaluation with --queries, "
                "--old-queries and --relevance shows."
            )
            notes.append("One index of both outputs and real rows, which are spread differently.")
        return [*notes, "The rows' lengths: outputs have unit length, for cosine search alone."]


def _most_rows(mapping: Map[Any], widths: tuple[int, int]) -> int:
    """How many rows are aligned. Pictures have no width until they are encoded."""
    aligner = cast(Aligner[Any], mapping)
    aligner.check_memory(widths)
    return aligner.rows_for(widths) if all(widths) else aligner.requested.rows


def _sorted_by_group(rows: Any) -> bool:
    """Whether each of the (n, d) rows resembles the next."""

    def unit(part: Any) -> Tensor:
        return functional.normalize(torch.tensor(np.asarray(part, "f4")).flatten(1))

    centre, step = unit(strided(rows)).mean(0), len(rows) // SMALL_SAMPLE + 1
    first, second = (
        functional.normalize(unit(part) - centre) for part in (rows[:-1:step], rows[1::step])
    )
    cosines = (first * second).sum(1)
    return float(cosines.mean()) > max(SORTED, 4 * float(cosines.std()) / len(cosines) ** 0.5)
