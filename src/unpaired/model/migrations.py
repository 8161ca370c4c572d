"""From the record of a model in an earlier format to one in today's.

Format 3 added methods, and each domain's `centre`, `left_out`, `regions` and `values`. A model
without those maps every number, as it always did. The setting `pull` was a constant.
"""

from typing import Any

from unpaired.problem import SIDES


def migrated(record: dict[str, Any]) -> dict[str, Any]:
    if record["format_version"] == 2 and record.get("method") == "procrustes":
        return record | {"settings": record["settings"] | {"pull": 0.7}}
    return _from_format_1(record) if record["format_version"] == 1 else record


def _from_format_1(record: dict[str, Any]) -> dict[str, Any]:
    notes, inputs = record["notes"], {}
    columns = notes.get("input", {}).get("columns", ([], []))
    for side, dimensions, names in zip(SIDES, record["columns"], columns):
        layout = {"dimensions": dimensions, "columns": names}
        if autoencoder := record["autoencoders"].get(record["encoders"][side]):
            layout = {key: autoencoder[key] for key in ("size", "channels")}
        inputs[side] = {"layout": layout, "reading": {}}
    checks, findings = [], {}
    if stored := notes.get("verdict"):  # It judged an alignment as a whole, on two figures.
        findings = {key: stored[key] for key in ("start", "attempts")}
        checks = [
            {
                "name": name,
                "figure": stored[name],
                "threshold": threshold,
                "answer": "pass" if stored["reliable"] else "fail",
                "sentence": "As an earlier release judged it. Evaluate it for today's checks.",
            }
            for name, threshold in (("closeness", 0.33), ("agreement", 0.25))
        ]
    notes = {"verdict": {"checks": checks, "uncovered": []}, "findings": findings}
    added = {"requested": record["settings"], "inputs": inputs, "keeps_form": False}
    return record | added | {"notes": notes}
