"""Rows whose numbers count as they are: tables, arrays, and the codes of pictures."""

from unpaired.checks import groups, known_pairs
from unpaired.checks.case import Case
from unpaired.checks.inputs import check_inputs, check_pictures
from unpaired.checks.ranges import check_range
from unpaired.checks.transport import Transport
from unpaired.checks.verdict import Check
from unpaired.spaces.base import Space
from unpaired.transport.sampling import strided

UNLIKE_SPREADS = 100


class Vectors(Space):
    keeps_units = shared = True

    def warnings(self, case: Case) -> list[str]:
        spreads = strided(case.problem.source).std(0)
        factor = float(spreads.max() / spreads.where(spreads > 0, spreads.max()).min())
        scaled = case.problem.view or case.map.settings.standardise or case.map.needs_pairs
        if scaled or case.least_change or not factor > UNLIKE_SPREADS:
            return []
        return [
            f"the columns' spreads differ by a factor of {factor:.0f}, so the widest decide the "
            "map. If their units are unrelated, add --set standardise=true"
        ]

    def _checks(self, case: Case) -> list[Check]:
        checks = list(check_inputs(case))
        if case.map.averages:
            checks += check_range(case, "Check that these are the model's domains, in its order.")
        else:
            checks += Transport(case.evened()).checks()
        checks += check_pictures(case)
        if not (case.map.averages or case.problem.view):
            checks += [*groups.check_moved_rows(case), *groups.check_counterparts(case)]
        return [*checks, *groups.check_classes(case)]

    def _check_pairs(self, case: Case) -> tuple[Check | None, bool]:
        if case.pairs_fitted and (error := case.findings.get("cross_validated_error")) is not None:
            return known_pairs.check_left_out(case, error)
        return known_pairs.check_pairs(case, known_pairs.by_error)

    def _uncovered(self, case: Case, checked: set[str]) -> list[str]:
        if case.map.averages:
            return [
                "The outputs' spread: they are predictions of means, so they vary less than real "
                "rows, and the reverse does not quite undo the map."
            ]
        notes = []
        if "pairs" not in checked:
            notes.append(
                "Whether the true change is the cheapest one, and whether the proportions differ "
                "of groups that no gap separates. Unpaired rows cannot show either."
            )
        if "cost" not in checked and not case.guided:
            notes.append("The transport cost, since a saved model does not hold its cost function.")
        if case.problem.pictures:
            notes.append(f"Detail finer than {case.layouts[0].size} pixels a side.")
        return notes
