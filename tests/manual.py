"""The manual's examples, and how their shown output is compared with the real one."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"

EXAMPLE = re.compile(
    r"^(?<!<!-- not run -->\n)```(sh|python)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.M | re.S
)
NUMBER = re.compile(r"(?<![\w@])-?\d+(?:\.\d+)?(?:e[-+]\d+)?")
TOLERANCE = 0.1


def examples(page):
    """Each block's language and code, and the output in a `text` block right after it."""
    return EXAMPLE.findall(page.read_text())


def agrees(shown, printed):
    """Whether the words are the same and the numbers near. A last `...` stands for any ending.

    In a table's row, numbers are measured against the largest, such as a figure's threshold.
    """
    words, expected = NUMBER.sub("#", shown).split(), NUMBER.findall(shown)
    found = NUMBER.sub("#", printed).split()
    if words[-1] == "...":
        words, found = words[:-1], found[: len(words) - 1]
    sizes = [abs(float(number)) for number in expected]
    in_table = "  " in shown.strip()
    return words == found and all(
        abs(float(a) - float(b)) <= TOLERANCE * (max(sizes) if in_table else size)
        for a, b, size in zip(expected, NUMBER.findall(printed), sizes)
    )


def untrue(shown, printed):
    """The shown lines that were not printed, in their order. A line of `...` stands for any."""
    rest = iter(printed.splitlines())
    lines = [line for line in shown.splitlines() if line.strip() not in ("", "...")]
    return [line for line in lines if not any(agrees(line, other) for other in rest)]
