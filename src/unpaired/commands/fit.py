"""`unpaired fit`: fit, save, and say how it went."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from unpaired.commands.verdicts import check_report, conclude
from unpaired.core.console import say
from unpaired.core.errors import InputError
from unpaired.fitting import domains
from unpaired.fitting.fit import fit_inputs
from unpaired.fitting.many import Many, fit_many
from unpaired.fitting.request import Request
from unpaired.model.outputs import check_model_output
from unpaired.training.ownership import owned


def fit(
    inputs: Sequence[Path],
    request: Request,
    output: Path,
    *,
    by: str | None,
    to: str | None,
    strict: bool,
    report: Path | None,
) -> None:
    if (len(inputs) == 1) != (by is not None):
        raise InputError(
            "give SOURCE and TARGET, or more inputs, or one input with --by COLUMN for its domains."
        )
    files = *inputs, request.known.path, request.queries
    check_model_output(output, *files)
    check_report(report, output, *files)
    real, two = output.resolve(), len(inputs) == 2 and to is None
    with owned(real.with_name(f".{real.name}.checkpoints")) as folder:
        request = replace(request, checkpoints=folder, say=say)
        if two:
            fitted = fit_inputs(replace(request, source=inputs[0], target=inputs[1]))
        else:
            hub, members = fit_many(Many(domains.named(inputs), by, to), request)
        model = fitted.model if two else hub
        model.save(output)
    say(f"Saved {output}")
    if report and two:
        from unpaired.report import fit_page

        fit_page.write_page(report, fitted.model, model.assessment, fitted.sides, fitted.case)
    elif report:
        from unpaired.report import hub_page

        hub_page.write_page(report, hub, model.assessment, members)
    if report:
        say(f"Wrote {report}")
    conclude(model.assessment, strict=strict)
