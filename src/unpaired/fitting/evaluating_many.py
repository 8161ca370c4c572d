"""From a model of many domains and their rows to its scores and its verdict."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from unpaired.checks.verdict import Verdict, undecided
from unpaired.core.errors import InputError
from unpaired.core.limits import FEWEST_ROWS
from unpaired.fitting import domains, options
from unpaired.fitting.domains import Member
from unpaired.fitting.evaluating import SAMPLED, Scoring, evaluate_inputs, verdict_entries
from unpaired.fitting.many import centre_rows
from unpaired.fitting.options import Use
from unpaired.fitting.rows import Known
from unpaired.formats import Selection
from unpaired.maps import Aligner
from unpaired.model.hub import Hub, joined


def evaluate_many(
    hub: Hub,
    inputs: Mapping[str, Any],
    use: Use,
    reading: Mapping[str, Any],
    labels: Any,
    keep: domains.Keep = None,
) -> tuple[dict[str, Any], Verdict, dict[str, Member]]:
    """Each domain is scored against the centre's own rows, or else the other domains' outputs."""
    members = _read(hub, inputs, options.for_each_side(reading, use, len(inputs)), labels)
    members = domains.kept(members, keep)
    if len(members) < 2:
        raise InputError("give the rows of two domains or more, to be compared.")
    arrived, summaries, verdicts = centre_rows(hub, members), {}, {}
    for name, member in members.items():
        if name == hub.centre:
            continue
        others = [hub.centre] if hub.centre in members else [n for n in members if n != name]
        if (count := min(len(member), sum(len(members[n]) for n in others))) < FEWEST_ROWS:
            sentence = f"{count} rows are too few to check."
            verdicts[name] = Verdict([undecided("rows", count, FEWEST_ROWS, sentence)])
            continue
        spoke, pool = hub.spokes[name], [members[other] for other in others]
        rows = np.concatenate([arrived[other] for other in others])
        known = domains.pooled_labels(pool, np.arange(len(rows)))
        target = member.moved(rows, known, "the other domains")
        target.rows.layout = spoke.domains[1].layout
        # With no map, a domain would stand beside the others as they were.
        unmapped = [other.sample.rows for other in pool]
        alike = len({rows.shape[1] for rows in (*unmapped, member.sample.rows)}) == 1
        scoring = Scoring(domains.labels_for(member, target))
        scoring = replace(scoring, unmapped=np.concatenate(unmapped) if alike else None)
        result = evaluate_inputs(spoke, member.rows, target.rows, Known(), scoring=scoring)
        summaries[name], verdicts[name] = result.summary, result.verdict
        if found := result.summary.get("proportions"):
            result.summary["proportions"] = {"source": domains.in_own_numbers(found, member)}
    if not summaries:
        raise InputError(f"no two domains have {FEWEST_ROWS} rows each. Give more.")
    verdict = joined(verdicts)
    means = {key: _mean([one[key] for one in summaries.values()]) for key in ("map", "identity")}
    sizes = {
        "sample_size": sum(one["sample_size"] for one in summaries.values()),
        "discrepancy_noise": float(
            np.mean([one["discrepancy_noise"] for one in summaries.values()])
        ),
    }
    summary = {"method": hub.method, **sizes, **means, **verdict_entries(verdict)}
    return summary | {"domains": summaries}, verdict, members


def _read(
    hub: Hub, inputs: Mapping[str, Any], changes: list[dict[str, Any]], labels: Any
) -> dict[str, Member]:
    model, side = hub.side(None)
    most = model.settings.rows if isinstance(model.map, Aligner) else SAMPLED
    if len(inputs) == 1 and hub.by is not None:
        one, layout = model.open(next(iter(inputs.values())), side, changes[0])
        hub.owners(one)  # Refuses domains that the model lacks.
        return domains.read_by(one, layout, hub.by, most, 0, labels)
    if strangers := [name for name in inputs if name not in hub.names]:
        raise InputError(
            f"{strangers[0]!r} is no domain of this model. Each input must be named as one of "
            f"{', '.join(hub.names)}."
        )
    opened, layouts = {}, []
    for (name, data), own in zip(inputs.items(), changes):
        model, side = hub.side(name)
        opened[name], layout = model.open(data, side, own)
        layouts.append(layout)
    return domains.read_inputs(opened, layouts, Selection(scattered=most), labels)


def _mean(scores: list[dict[str, float] | None]) -> dict[str, float] | None:
    """Each score's mean over the domains that have it."""
    found = [one for one in scores if one]
    keys = dict.fromkeys(key for one in found for key in one)
    return {key: float(np.mean([one[key] for one in found if key in one])) for key in keys} or None
