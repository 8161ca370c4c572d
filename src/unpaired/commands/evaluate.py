"""`unpaired evaluate`: print a model's scores and verdict on two inputs."""

import json
from pathlib import Path
from typing import Any

from unpaired.commands.verdicts import check_report, conclude
from unpaired.core.console import say
from unpaired.fitting.evaluating import evaluate_inputs
from unpaired.fitting.options import Use
from unpaired.fitting.rows import Known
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
}


def evaluate(
    path: Path,
    source: Path,
    target: Path,
    known: Known,
    *,
    use: Use,
    settings: dict[str, Any],
    device: str,
    as_json: bool,
    strict: bool,
    report: Path | None,
) -> None:
    check_report(report, path, source, target, known.path)
    model = load(path, device=device)
    result = evaluate_inputs(model, source, target, known, use, settings)
    say(json.dumps(result.summary, indent=2) if as_json else _table(result.summary))
    if report:
        from unpaired.report.fit_page import write_page

        write_page(report, model, result.verdict, result.sides, result.case)
    conclude(result.verdict, strict=strict, quiet=as_json)


def _table(summary: dict[str, Any]) -> str:
    lines, scores = [f"{'':24}{'map':>12}{'identity':>12}"], summary["map"]
    for key in filter(scores.__contains__, LABELS):
        identity = f"{summary['identity'][key]:.4g}" if summary["identity"] else "-"
        lines.append(f"{LABELS[key]:24}{scores[key]:>12.4g}{identity:>12}")
    lines.append(
        f"On {summary['sample_size']} samples. Two halves of the target differ by a "
        f"discrepancy of about {summary['discrepancy_noise']:.2g}."
    )
    if "paired_pictures" in summary:
        lines.append(f"PSNR and SSIM are means over {summary['paired_pictures']} pairs.")
    if "coverage" in summary:
        lines.append(f"Coverage: {summary['coverage']:.1f}% of the listed sources.")
    return "\n".join(lines) + "\n"
