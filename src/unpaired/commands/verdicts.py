"""How `fit` and `evaluate` give their verdict."""

import logging
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from unpaired.checks.verdict import Verdict
from unpaired.core.console import echo
from unpaired.core.errors import InputError
from unpaired.core.outputs import check_output, replacing

NOT_RELIABLE = 3  # The exit status under --strict.

log = logging.getLogger(__name__)


def guarded_report(
    report: Path, model: Path, inputs: Sequence[Path], *, force: bool
) -> AbstractContextManager[None]:
    """The context in which the page is written, once its place is known to be free."""
    if report.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--report: {report} is a web page, so end its name in .html.")
    if report.resolve() in [other.resolve() for other in (model, *inputs)]:
        raise InputError(f"--report: {report} is also an input or the model. Choose another name.")
    check_output(report, model, *inputs)
    return replacing(report, model, force=force)


def conclude(verdict: Verdict, *, strict: bool, quiet: bool = False) -> None:
    """Print the checks and the verdict, warn of any doubt, and under `strict` exit with it."""
    if not quiet:
        echo(f"{'check':16}{'figure':>10}{'threshold':>11}  answer")
        for check in verdict.checks:
            answer = f"overridden by {check.overridden_by}" if check.overridden_by else check.answer
            echo(f"{check.name:16}{check.figure:>10.3g}{check.threshold:>11.3g}  {answer}")
        for check in verdict.checks:
            if check.name == "neighbourhood" and check.answer == "pass" and not check.overridden_by:
                echo(check.sentence)
        for sentence in verdict.uncovered:
            echo(f"Not covered: {sentence}")
        echo(f"Verdict: {verdict.answer}")
    if verdict.answer != "reliable":
        log.warning("%s", verdict.doubt)
        if strict:
            sys.exit(NOT_RELIABLE)
