"""How `fit` and `evaluate` give their verdict."""

import logging
import sys
from pathlib import Path

from unpaired.checks.verdict import Verdict
from unpaired.core.console import say
from unpaired.core.errors import InputError
from unpaired.fitting.evaluating import doubt
from unpaired.model.outputs import check_output

NOT_RELIABLE = 3  # The exit status under --strict.

log = logging.getLogger(__name__)


def check_report(report: Path | None, *others: Path | None) -> None:
    if report is None:
        return
    if report.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--report: {report} is a web page, so end its name in .html.")
    if report.resolve() in [other.resolve() for other in others if other]:
        raise InputError(f"--report: {report} is also an input or the model. Choose another name.")
    check_output(report, *others)


def conclude(verdict: Verdict, *, strict: bool, quiet: bool = False) -> None:
    """Print the checks and the verdict, warn of any doubt, and under `strict` exit with it."""
    if not quiet:
        say(f"{'check':16}{'figure':>10}{'threshold':>11}  answer")
        for check in verdict.checks:
            say(f"{check.name:16}{check.figure:>10.3g}{check.threshold:>11.3g}  {check.answer}")
        for check in verdict.checks:
            if check.name == "neighbourhood" and check.answer == "pass":
                say(check.sentence)
        for sentence in verdict.uncovered:
            say(f"Not covered: {sentence}")
        say(f"Verdict: {verdict.answer}")
    if verdict.answer != "reliable":
        log.warning("%s", doubt(verdict))
        if strict:
            sys.exit(NOT_RELIABLE)
