"""`unpaired evaluate`: score a model on two inputs."""

import json
import logging
from pathlib import Path
from typing import Any

from unpaired.commands.inputs import read_codes
from unpaired.data import domains
from unpaired.evaluation.summary import summarise
from unpaired.maps._aligner import Aligner
from unpaired.maps._base import Map
from unpaired.maps._load import load

SEARCHED = 200_000
SAMPLED = 5000
LABELS = {
    "transport_cost": "transport cost",
    "monge_gap": "Monge gap",
    "discrepancy": "discrepancy to target",
    "variance_ratio": "variance / target's",
    "round_trip_error": "round-trip error %",
    "p_at_1": "P@1 %",
    "p_at_5": "P@5 %",
    "p_at_10": "P@10 %",
    "nn_p_at_1": "P@1 % without CSLS",
}

log = logging.getLogger(__name__)


def evaluate(
    model_path: Path, source: Path, target: Path, pairs: Path | None, *, as_json: bool
) -> None:
    domains.common_kind(source, target)
    model = load(model_path)
    aligner = isinstance(model, Aligner)
    count = SEARCHED if pairs else model.settings.rows if aligner else SAMPLED
    (first, x), (second, y) = (
        read_codes(
            model,
            path,
            side,
            domains.Selection(count, aligner, also=domains.paired_rows(pairs, side)),
        )
        for side, path in enumerate((source, target))
    )
    known = domains.read_pairs(pairs, first, second) if pairs else None
    summary = {"method": model.name} | summarise(model, x, y, known.rows if known else None)
    if known:
        summary["coverage"] = known.coverage
    print(json.dumps(summary, indent=2) if as_json else render(summary))
    if not summary["reliable"]:
        log.warning(doubt(model))


def render(summary: dict[str, Any]) -> str:
    """A summary, or just an aligner's verdict, for people."""
    lines = []
    if scores := summary.get("map"):
        lines.append(f"{'':24}{'map':>12}{'identity':>12}")
        for key in filter(scores.__contains__, LABELS):
            identity = f"{summary['identity'][key]:.4g}" if summary["identity"] else "-"
            lines.append(f"{LABELS[key]:24}{scores[key]:>12.4g}{identity:>12}")
        lines.append(
            f"On {summary['sample_size']} samples. Two halves of the target differ by a "
            f"discrepancy of about {summary['discrepancy_noise']:.2g}."
        )
    if "coverage" in summary:
        lines.append(f"Coverage: {summary['coverage']:.1f}% of the listed sources.")
    grounds = ", ".join(
        f"{key} {summary[key]:.2f}" for key in ("closeness", "agreement") if key in summary
    )
    verdict = "reliable" if summary["reliable"] else "not reliable"
    return "\n".join([*lines, f"Verdict: {verdict}" + (f" ({grounds})" if grounds else "")])


def doubt(model: Map[Any]) -> str:
    """What to tell the owner of a map that is not reliable."""
    if isinstance(model, Aligner):
        return (
            "this alignment is not reliable, and its translations may be no better than chance. "
            "Fit again with a few hundred known pairs (--pairs), with more rows, or with another "
            "--seed and --set attempts=16"
        )
    return (
        "the mapped source is still far from the target. Check that these are the model's two "
        "domains, in this order, or fit again with more --set steps or another --method"
    )
