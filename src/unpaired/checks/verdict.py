"""A check's result, and the verdict that all of them give."""

from dataclasses import dataclass, field
from typing import Literal

Answer = Literal["pass", "fail", "unknown"]


@dataclass(frozen=True)
class Check:
    """One question about a fitted model.

    Attributes:
        figure, threshold: what was measured, and the value at which the answer changes.
        answer: `pass`, `fail`, or `unknown` where the data cannot tell.
        sentence: what that means and, unless it passed, what to try.
    """

    name: str
    figure: float
    threshold: float
    answer: Answer
    sentence: str


@dataclass(frozen=True)
class Verdict:
    """The checks, and sentences on what they do not cover."""

    checks: list[Check] = field(default_factory=list)
    uncovered: list[str] = field(default_factory=list)

    @property
    def answer(self) -> str:
        answers = {check.answer for check in self.checks}
        return "doubtful" if "fail" in answers else "reliable" if answers == {"pass"} else "unknown"

    @property
    def objections(self) -> list[Check]:
        """The checks that keep it from being reliable."""
        worst = "fail" if self.answer == "doubtful" else "unknown"
        return [check for check in self.checks if check.answer == worst]


def at_most(name: str, figure: float, threshold: float, passed: str, failed: str) -> Check:
    good = bool(figure <= threshold)  # NaN fails.
    return Check(name, _tidy(figure), _tidy(threshold), *_said(good, passed, failed))


def at_least(name: str, figure: float, threshold: float, passed: str, failed: str) -> Check:
    good = bool(figure >= threshold)
    return Check(name, _tidy(figure), _tidy(threshold), *_said(good, passed, failed))


def undecided(name: str, figure: float, threshold: float, sentence: str) -> Check:
    return Check(name, _tidy(figure), _tidy(threshold), "unknown", sentence)


def _said(good: bool, passed: str, failed: str) -> tuple[Answer, str]:
    return ("pass", passed) if good else ("fail", failed)


def _tidy(figure: float) -> float:
    """Four digits, and finite, as JSON needs."""
    return float(f"{figure:.4g}") if abs(figure) < 1e30 else -1e30 if figure < 0 else 1e30
