"""`unpaired fit`: fit, save, and say how it went."""

from dataclasses import replace
from pathlib import Path

from unpaired.commands.verdicts import check_report, conclude
from unpaired.core.console import say
from unpaired.fitting.fit import fit_inputs
from unpaired.fitting.request import Request
from unpaired.model.outputs import check_model_output
from unpaired.training import checkpoint


def fit(request: Request, output: Path, *, strict: bool, report: Path | None) -> None:
    inputs = request.source, request.target, request.known.path
    check_model_output(output, *inputs)
    check_report(report, output, *inputs)
    real = output.resolve()
    with checkpoint.owned(real.with_name(f".{real.name}.checkpoints")) as folder:
        fitted = fit_inputs(replace(request, checkpoints=folder, say=say))
        fitted.model.save(output)
    say(f"Saved {output}")
    verdict = fitted.model.assessment
    if report:
        from unpaired.report.fit_page import write_page

        write_page(report, fitted.model, verdict, fitted.sides, fitted.case)
        say(f"Wrote {report}")
    conclude(verdict, strict=strict)
