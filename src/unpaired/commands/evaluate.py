"""`unpaired evaluate`: print a model's scores and verdict on two inputs."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from unpaired.commands.verdicts import check_report, conclude
from unpaired.core.console import say
from unpaired.core.errors import InputError
from unpaired.fitting import domains, unequal
from unpaired.fitting.evaluating import Scoring, evaluate_inputs
from unpaired.fitting.evaluating_many import evaluate_many
from unpaired.fitting.options import Use
from unpaired.fitting.rows import Known
from unpaired.model.hub import Hub
from unpaired.model.loading import load

LABELS = {
    "transport_cost": "transport cost",
    "monge_gap": "Monge gap",
    "discrepancy": "discrepancy to target",
    "variance_ratio": "variance / target's",
    "round_trip_error": "round-trip error %",
    "psnr": "PSNR, dB",
    "ssim": "SSIM",
    "clipped": "clipped pixels %",
    "p_at_1": "P@1 %",
    "p_at_5": "P@5 %",
    "p_at_10": "P@10 %",
    "nn_p_at_1": "P@1 % without CSLS",
    "class_kept": "keep their class %",
    "label_accuracy": "labels carried across %",
    "ndcg_at_10": "nDCG@10 %",
    "recall_at_10": "recall@10 %",
    "mrr_at_10": "MRR@10 %",
}


def evaluate(
    path: Path,
    inputs: Sequence[Path],
    known: Known,
    scoring: Scoring,
    *,
    use: Use,
    settings: dict[str, Any],
    device: str,
    method: str | None,
    as_json: bool,
    strict: bool,
    report: Path | None,
) -> None:
    check_report(report, path, *inputs, known.path, scoring.queries, scoring.relevance)
    model = load(path, device=device, method=method)
    if isinstance(model, Hub):
        scoring.refuse_for_many(known)
        named = domains.named(inputs)
        summary, verdict, members = evaluate_many(model, named, use, settings, scoring.labels)
    elif len(inputs) != 2:
        raise InputError("this model has two domains: give SOURCE and TARGET.")
    else:
        result = evaluate_inputs(model, inputs[0], inputs[1], known, use, settings, None, scoring)
        summary, verdict = result.summary, result.verdict
    say(json.dumps(summary, indent=2) if as_json else _table(summary))
    if report and isinstance(model, Hub):
        from unpaired.report import hub_page

        hub_page.write_page(report, model, verdict, members)
    elif report:
        from unpaired.report import fit_page

        fit_page.write_page(report, model, verdict, result.sides, result.case)
    conclude(verdict, strict=strict, quiet=as_json)


def _table(summary: dict[str, Any]) -> str:
    lines, scores = [f"{'':24}{'map':>12}{'identity':>12}"], summary["map"]
    for key in filter(scores.__contains__, LABELS):
        identity = f"{summary['identity'][key]:.4g}" if key in (summary["identity"] or ()) else "-"
        lines.append(f"{LABELS[key]:24}{scores[key]:>12.4g}{identity:>12}")
    lines.append(
        f"On {summary['sample_size']} samples. Two halves of the target differ by a "
        f"discrepancy of about {summary['discrepancy_noise']:.2g}."
    )
    if "paired_pictures" in summary:
        lines.append(f"PSNR and SSIM are means over {summary['paired_pictures']} pairs.")
    if "domains" in summary:
        verdicts = (f"{name}: {own['verdict']}" for name, own in summary["domains"].items())
        lines.append(f"These are means over the domains ({', '.join(verdicts)}).")
    if search := summary.get("search"):
        lines.append(
            "Search: {queries} judged queries on {documents} documents, by cosine, with the "
            "{mapped} mapped.".format(**search)
        )
    if "proportions" in summary:
        lines += unequal.describe(summary["proportions"])
    if "coverage" in summary:
        lines.append(f"Coverage: {summary['coverage']:.1f}% of the listed sources.")
    return "\n".join(lines) + "\n"
