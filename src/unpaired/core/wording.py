"""Messages name options as the command spells them. A Python caller sees keywords instead."""

import re
from contextvars import ContextVar

IN_COMMAND: ContextVar[bool] = ContextVar("in_command", default=False)

SWITCHES = {
    "balanced": "balanced=True",
    "unbalanced": "unbalanced=True",
    "paired": "paired=True",
    "clip": "clip=True",
    "detail": "detail=True",
    "flags": "model.flags",
    "reverse": "inverse_transform",
}
VALUED = "method|cost|pairs|pair-on|labels|by|keep|to|from|queries|relevance|use|seed|device|time"
_START = r"(?<![\w/.'\"-])--"
_SWITCH = re.compile(rf"{_START}({'|'.join(SWITCHES)})\b")
_SET = re.compile(rf"{_START}set(?:: |[. ](?:(\w+)=(\w[\w,]*\w|\w))?)")
_NAMES = "local|potential|matching|flow|procrustes|barycentric|pixels|regression|probe"
_METHOD = re.compile(rf"{_START}(method|cost) ({_NAMES})")
_OWN_NAME = r"(?![A-Z]{4})'?(\S+?)'?(?=[.,;](?: |$)|$)"  # A column or a key, which ends a clause.
_NAMING = re.compile(rf"(?<=add |ith | as |Use ){_START}(use|pair-on) {_OWN_NAME}")
_VALUED = re.compile(rf"{_START}({VALUED})\b(?: ([A-Z]{{4,}}\b|\d[\d.]*\d|\d))?")


def worded(message: str) -> str:
    """`message` for whoever reads it: `--set missing=skip` becomes `missing="skip"` in Python."""
    if IN_COMMAND.get():
        return message
    message = _SWITCH.sub(lambda found: SWITCHES[found[1]], message)
    message = _METHOD.sub(r'\1="\2"', message)
    message = _NAMING.sub(lambda found: f'{found[1].replace("-", "_")}="{found[2]}"', message)
    return _VALUED.sub(_keyword, _SET.sub(_setting, message))


def _setting(found: re.Match[str]) -> str:
    key, value = found.groups()
    if key is None:
        return ""
    literal = value.title() if value in ("true", "false") else f'"{value}"'
    return f"{key}={value if value.isdecimal() or value.isupper() else literal}"


def _keyword(found: re.Match[str]) -> str:
    name = {"from": "source", "pair-on": "pair_on"}.get(found[1], found[1])
    return f"{name}={found[2]}" if found[2] else f"`{name}`"
