"""The tutorials' commands, run as they are written."""

import re
import shlex
from pathlib import Path

import pytest
from projects import sh

DOCS = Path(__file__).parents[1] / "docs"


@pytest.mark.parametrize("page", sorted(DOCS.glob("tutorial-*.md")), ids=lambda page: page.stem)
def test_tutorial(page, unpaired):
    output = ""
    for language, code in re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.M | re.S):
        lines = code.replace("\\\n", "").splitlines()
        if language == "python":
            exec(code, {})
        elif all(line.startswith("unpaired ") for line in lines):  # Spares torch's imports.
            output += "".join(unpaired(*shlex.split(x, comments=True)[1:]).output for x in lines)
        else:
            Path("block").write_text(code)
            output += sh("sh -e block")
    verdicts = re.findall(r"^Verdict: (\w+)", output, re.M)
    commands = re.findall(r"^unpaired (fit|evaluate) (?!.*--json)", page.read_text(), re.M)
    assert verdicts == ["reliable"] * len(commands) and verdicts, output
    assert "warning" not in output.lower()
